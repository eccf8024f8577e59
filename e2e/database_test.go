package e2e_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // The driver for openDatabase.

	"github.com/waggle/waggle/e2e/rig"
)

// openDatabase looks behind a node's back.
func openDatabase(t testing.TB, node *rig.Node) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(node.Config.Data, "waggle.db")+"?_pragma=busy_timeout(60000)")
	if node.Config.Database != "" {
		db, err = rig.OpenSQL(node.Config.Database)
	}
	rig.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// cells returns every value that a query yields.
func cells(t testing.TB, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	rig.Check(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	rig.Check(t, err)
	row := make([]any, len(columns))
	for i := range row {
		row[i] = new(sql.NullString)
	}
	for rows.Next() {
		rig.Check(t, rows.Scan(row...))
		for _, cell := range row {
			values = append(values, cell.(*sql.NullString).String)
		}
	}
	rig.Check(t, rows.Err())
	return values
}

func tables(t testing.TB, node *rig.Node, db *sql.DB) []string {
	t.Helper()
	if node.Config.Database != "" {
		return cells(t, db, "SHOW TABLES")
	}
	return cells(t, db, "SELECT name FROM sqlite_schema WHERE type = 'table'")
}

// atRest returns what a thief of the database would have: SQLite's files, or the values in MySQL's tables.
func atRest(t testing.TB, node *rig.Node) string {
	t.Helper()
	var all []string
	if node.Config.Database != "" {
		db := openDatabase(t, node)
		for _, table := range tables(t, node, db) {
			all = append(all, cells(t, db, "SELECT * FROM "+table)...)
		}
	}
	files, err := filepath.Glob(filepath.Join(node.Config.Data, "waggle.db*"))
	rig.Check(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		rig.Check(t, err)
		all = append(all, string(content))
	}
	return strings.Join(all, "\n")
}
