package leftovers_test

import (
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // The driver.

	"github.com/waggle/waggle/models/internal/leftovers"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// churn inserts, changes and deletes rows at random, and returns how many old values the file still has.
// It fails if the rows that should be there are not, or the database is damaged.
func churn(t *testing.T, seed uint64, sweeps bool) (oldValues int) {
	ctx := t.Context()
	file := filepath.Join(t.TempDir(), "test.db")
	db, err := sql.Open("sqlite", file+"?_pragma=journal_mode(WAL)&_pragma=secure_delete(1)&_pragma=synchronous(OFF)&_pragma=wal_autocheckpoint(0)")
	check(t, err)
	defer db.Close()
	conn, err := db.Conn(ctx)
	check(t, err)
	defer conn.Close()
	run := func(statement string, args ...any) {
		_, err := conn.ExecContext(ctx, statement, args...)
		check(t, err)
	}
	run("CREATE TABLE a (id INTEGER PRIMARY KEY, v TEXT); CREATE TABLE b (id INTEGER PRIMARY KEY, v TEXT) WITHOUT ROWID")

	random := rand.New(rand.NewPCG(seed, 0))
	sweeper := leftovers.New(file)
	sweep := func() {
		if sweeps {
			check(t, sweeper.Look())
			check(t, sweeper.Sweep(ctx, conn))
		}
	}
	want := map[int]string{}
	for step := range 2000 {
		id := random.IntN(600)
		table := []string{"a", "b"}[id%2]
		if random.IntN(5) == 0 {
			delete(want, id)
			run("DELETE FROM "+table+" WHERE id = ?", id)
		} else {
			want[id] = fmt.Sprintf("<%06d>", step) + strings.Repeat(".", random.IntN(1<<random.IntN(14)))
			run("REPLACE INTO "+table+" VALUES (?, ?)", id, want[id])
		}
		// The Sweeper's second look comes when the next round has begun, as it may in a node.
		switch step % 200 {
		case 190, 1:
			sweep()
		case 199:
			run("PRAGMA wal_checkpoint(PASSIVE)")
		}
	}
	sweep()
	run("PRAGMA wal_checkpoint(TRUNCATE)")

	var verdict string
	check(t, conn.QueryRowContext(ctx, "PRAGMA integrity_check").Scan(&verdict))
	if got := readRows(t, conn); verdict != "ok" || !maps.Equal(got, want) {
		t.Fatalf("the database is %s, and has %d rows of %d", verdict, len(got), len(want))
	}
	present := map[string]bool{}
	for _, value := range want {
		present[value[:8]] = true
	}
	content, err := os.ReadFile(file)
	check(t, err)
	for _, marker := range regexp.MustCompile(`<\d{6}>`).FindAll(content, -1) {
		if !present[string(marker)] {
			oldValues++
		}
	}
	return oldValues
}

func readRows(t *testing.T, conn *sql.Conn) map[int]string {
	rows, err := conn.QueryContext(t.Context(), "SELECT * FROM a UNION ALL SELECT * FROM b")
	check(t, err)
	defer rows.Close()
	got := map[int]string{}
	for rows.Next() {
		var id int
		var value string
		check(t, rows.Scan(&id, &value))
		got[id] = value
	}
	check(t, rows.Err())
	return got
}

func TestNoOldValueIsLeftAndNoRowIsHarmed(t *testing.T) {
	unswept := 0
	for seed := range uint64(4) {
		unswept += churn(t, seed, false)
		if left := churn(t, seed, true); left > 0 {
			t.Errorf("seed %d: %d old values are in the file", seed, left)
		}
	}
	t.Logf("with secure_delete alone, %d old values are left", unswept)
	if unswept == 0 {
		t.Error("SQLite left nothing behind by itself: if that holds for all seeds, this package can go")
	}
}
