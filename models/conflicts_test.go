package models_test

import (
	"fmt"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

// A single server never has Group Replication's conflicts, so a trigger raises
// them with that server's numbers and texts: twice on each connection.
func TestConflictsInAGroupAreRetried(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		number  int
		text    string
		retried bool
	}{
		{3101, "Plugin instructed the server to rollback the current transaction.", true},
		{1180, "Got error 149 - 'Lock deadlock; Retry transaction' during COMMIT", true},
		{1180, "Got error 28 - 'No space left on device' during COMMIT", false},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			database := rig.MySQL(t)
			store, err := models.Open(t.Context(), models.Location{URL: database})
			rig.Check(t, err)
			defer store.Close()
			rig.Check(t, store.Unlock(t.Context(), models.MasterKey{7}))
			account := newAccount(t, store)
			for _, table := range []string{"events", "settings"} {
				rig.Execute(t, database, fmt.Sprintf(`CREATE TRIGGER conflict_%[1]s BEFORE INSERT ON %[1]s FOR EACH ROW BEGIN
					SET @%[1]s_tries = COALESCE(@%[1]s_tries, 0) + 1;
					IF @%[1]s_tries <= 2 THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = %[2]d, MESSAGE_TEXT = %[3]q; END IF;
				END`, table, c.number, c.text))
			}

			if err := store.Probe(t.Context()); (err == nil) != c.retried {
				t.Errorf("a single statement: %v", err)
			}
			if _, err := store.Append(t.Context(), account, named("order.created")); (err == nil) != c.retried {
				t.Errorf("a group commit: %v", err)
			}
			log, err := store.Log(t.Context(), account)
			rig.Check(t, err)
			if (log.Head == 1) != c.retried {
				t.Errorf("the log has %d events", log.Head)
			}
		})
	}
}
