package rig_test

import (
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestDatabaseServerKeepsItsDataThroughAKill(t *testing.T) {
	t.Parallel()
	server := rig.OwnDatabaseServer(t)
	db, err := rig.OpenSQL(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), "CREATE TABLE kept ENGINE=InnoDB AS SELECT 42 AS answer"); err != nil {
		t.Fatal(err)
	}

	if err := server.Kill(); err != nil {
		t.Fatal(err)
	}
	if db.PingContext(t.Context()) == nil {
		t.Fatal("the killed server still answers")
	}
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}

	var answer, flush int
	err = db.QueryRowContext(t.Context(), "SELECT answer, @@innodb_flush_log_at_trx_commit FROM kept").Scan(&answer, &flush)
	if err != nil || answer != 42 || flush != 1 {
		t.Fatalf("got %d with flushing set to %d (%v), want 42 and 1", answer, flush, err)
	}
}
