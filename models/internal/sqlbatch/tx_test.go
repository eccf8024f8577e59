package sqlbatch_test

import (
	"bytes"
	"database/sql"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "modernc.org/sqlite"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// database has the table items, and one connection, so that a transaction left open would show.
type database struct {
	*sql.DB
	t        *testing.T
	onSQLite bool
	prepared sqlbatch.Prepared
}

func open(t *testing.T) *database {
	t.Parallel()
	driver, source := "sqlite", filepath.Join(t.TempDir(), "test.db")
	if server := rig.Database(t); server != "" {
		location, err := url.Parse(server)
		rig.Check(t, err)
		config := mysql.NewConfig()
		config.Net, config.Addr, config.DBName = "tcp", location.Host, strings.TrimPrefix(location.Path, "/")
		config.User = location.User.Username()
		config.Passwd, _ = location.User.Password()
		config.MultiStatements, config.InterpolateParams = true, true
		driver, source = "mysql", config.FormatDSN()
	}
	pool, err := sql.Open(driver, source)
	rig.Check(t, err)
	t.Cleanup(func() { pool.Close() })
	pool.SetMaxOpenConns(1)
	_, err = pool.ExecContext(t.Context(), "CREATE TABLE items (id BIGINT PRIMARY KEY, data MEDIUMBLOB, kind INT)")
	rig.Check(t, err)
	return &database{DB: pool, t: t, onSQLite: driver == "sqlite"}
}

func (d *database) begin() *sqlbatch.Tx {
	if d.onSQLite {
		tx, err := sqlbatch.BeginSQLite(d.t.Context(), d.DB, &d.prepared)
		rig.Check(d.t, err)
		return tx
	}
	tx, err := sqlbatch.BeginMySQL(d.t.Context(), d.DB)
	rig.Check(d.t, err)
	return tx
}

func (d *database) count() (count int) {
	rig.Check(d.t, d.QueryRowContext(d.t.Context(), "SELECT COUNT(*) FROM items").Scan(&count))
	return count
}

func items(ids ...int64) *sqlbatch.Statement {
	rows := sqlbatch.Into("INSERT", "items", "id")
	for _, id := range ids {
		rows.Add(id)
	}
	return &rows
}

func TestListsOfAnyLengthAndSizeAreWrittenAndRead(t *testing.T) {
	d := open(t)
	random := rand.NewChaCha8([32]byte{1})
	for kind, list := range []struct{ rows, size int }{{0, 0}, {1, 1}, {77, 10}, {2500, 10}, {900, 5000}, {7, 700_000}} {
		want := map[int64][]byte{}
		rows := sqlbatch.Into("REPLACE", "items", "id, data, kind").With(string(rune('0' + kind)))
		got := map[int64][]byte{}
		query := sqlbatch.Query{
			Statement: sqlbatch.ForKeys("SELECT id, data FROM items WHERE kind = ? AND id IN (…)", kind),
			Row: func(rows *sql.Rows) error {
				var id int64
				var data []byte
				err := rows.Scan(&id, &data)
				got[id] = data
				return err
			},
		}
		for id := range int64(list.rows) {
			want[id] = make([]byte, list.size)
			_, _ = random.Read(want[id])
			rows.Add(id, want[id])
			query.Add(id)
		}
		nothing := sqlbatch.Query{Statement: sqlbatch.ForKeys("SELECT 1 FROM items WHERE id IN (…)")}
		nothing.Add(-1)

		tx := d.begin()
		rig.Check(t, tx.Write(&rows))
		rig.Check(t, tx.Read(nothing, query, nothing))
		rig.Check(t, tx.Commit())
		tx.Close()
		if len(got) != len(want) {
			t.Fatalf("%+v: read %d rows", list, len(got))
		}
		for id := range want {
			if !bytes.Equal(got[id], want[id]) {
				t.Fatalf("%+v: the row %d has other data", list, id)
			}
		}
	}
}

func TestNothingRunsAfterAnError(t *testing.T) {
	d := open(t)
	ctx := t.Context()
	// The absolute value of the least integer overflows, and does so only in the second row.
	const failsLate = "SELECT ABS(-9223372036854775806 - id) FROM items WHERE id IN (1, 2) ORDER BY id"
	failures := map[string]func(*sqlbatch.Tx){
		"a write": func(tx *sqlbatch.Tx) { _ = tx.Write(items(1)) },
		"an exec": func(tx *sqlbatch.Tx) { _, _ = tx.ExecContext(ctx, "DELETE FROM missing") },
		"a Row":   func(tx *sqlbatch.Tx) { _ = tx.QueryRowContext(ctx, "SELECT 1").Scan(new(int)) },
		"a query whose rows fail": func(tx *sqlbatch.Tx) {
			rows, err := tx.QueryContext(ctx, failsLate) //nolint:rowserrcheck // The transaction must notice by itself.
			if err != nil {
				return
			}
			defer rows.Close()
			for rows.Next() {
				continue
			}
		},
	}
	if d.onSQLite {
		// This ends the transaction, after which each statement would commit alone.
		failures["a full disk"] = func(tx *sqlbatch.Tx) {
			_, err := tx.ExecContext(ctx, "PRAGMA max_page_count = 20")
			rig.Check(t, err)
			_, _ = tx.ExecContext(ctx, "INSERT INTO items (id, data) VALUES (9, ZEROBLOB(1000000))")
		}
	}
	for name, fail := range failures {
		tx := d.begin()
		rig.Check(t, tx.Write(items(1, 2)))
		fail(tx)
		_, execErr := tx.ExecContext(ctx, "INSERT INTO items (id) VALUES (3)")
		writeErr := tx.Write(items(4))
		commitErr := tx.Commit()
		tx.Close()
		if execErr == nil || writeErr == nil || commitErr == nil || d.count() != 0 {
			t.Fatalf("after %s: got %v, %v, %v and %d rows", name, execErr, writeErr, commitErr, d.count())
		}
	}
}
