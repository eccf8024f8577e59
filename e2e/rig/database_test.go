package rig_test

import (
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestDatabaseServerKeepsItsDataThroughAKill(t *testing.T) {
	t.Parallel()
	server := rig.OwnDatabaseServer(t)
	db, err := rig.OpenSQL(server.URL)
	rig.Check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE kept ENGINE=InnoDB AS SELECT 42 AS answer")
	rig.Check(t, err)

	rig.Check(t, server.Kill())
	if db.PingContext(t.Context()) == nil {
		t.Fatal("the killed server still answers")
	}
	rig.Check(t, server.Restart())

	var answer, flush int
	err = db.QueryRowContext(t.Context(), "SELECT answer, @@innodb_flush_log_at_trx_commit FROM kept").Scan(&answer, &flush)
	if err != nil || answer != 42 || flush != 1 {
		t.Fatalf("got %d with flushing set to %d (%v), want 42 and 1", answer, flush, err)
	}
}
