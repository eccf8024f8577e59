package rig

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// Database returns the value of --database for one test: "" for SQLite, or the
// URL of a new database on the server in WAGGLE_TEST_DATABASE.
func Database(t testing.TB) string {
	t.Helper()
	if onSQLite() {
		return ""
	}
	database, drop, err := CreateDatabase(os.Getenv("WAGGLE_TEST_DATABASE"))
	Check(t, err)
	t.Cleanup(func() { Check(t, drop()) })
	return database
}

// MySQL is [Database] for a test that needs MySQL or MariaDB. Such a test is no
// part of a run on SQLite.
func MySQL(t testing.TB) string {
	t.Helper()
	switch os.Getenv("WAGGLE_TEST_DATABASE") {
	case "":
		lacks(t, "needs a database server: set WAGGLE_TEST_DATABASE=$(scripts/database start mysql)")
	case "sqlite":
		t.Skip("belongs to the runs on MySQL and MariaDB")
	}
	return Database(t)
}

// SQLiteOnly leaves a test out of the runs on MySQL and MariaDB: it is about
// SQLite, or it is slow and the database makes no difference to it.
func SQLiteOnly(t testing.TB) {
	t.Helper()
	if !onSQLite() {
		t.Skip("belongs to the run on SQLite")
	}
}

func onSQLite() bool {
	server := os.Getenv("WAGGLE_TEST_DATABASE")
	return server == "" || server == "sqlite"
}

// CreateDatabase makes an empty database on the server that a mysql:// URL
// names, and returns its URL and a function that drops it.
func CreateDatabase(server string) (database string, drop func() error, err error) {
	name := "waggle_test_" + strings.ToLower(rand.Text())
	if err := execute(server, "CREATE DATABASE "+name); err != nil {
		return "", nil, err
	}
	location, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	location.Path = "/" + name
	return location.String(), func() error { return execute(server, "DROP DATABASE "+name) }, nil
}

// OpenSQL connects to a mysql:// URL, so that a test can read or change the database directly.
func OpenSQL(database string) (*sql.DB, error) {
	location, err := url.Parse(database)
	if err != nil || location.Scheme != "mysql" {
		return nil, errors.New("a database's URL must be mysql://user:password@host:port/name")
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", location.Host, strings.TrimPrefix(location.Path, "/")
	config.User = location.User.Username()
	config.Passwd, _ = location.User.Password()
	return sql.Open("mysql", config.FormatDSN())
}

// Connect is [OpenSQL] for a test.
func Connect(t testing.TB, database string) *sql.DB {
	t.Helper()
	db, err := OpenSQL(database)
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	return db
}

// Execute runs statements one after the other, on one connection to a mysql:// URL.
func Execute(t testing.TB, database string, statements ...string) {
	t.Helper()
	Check(t, execute(database, statements...))
}

func execute(database string, statements ...string) error {
	db, err := OpenSQL(database)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := patiently()
	defer cancel()
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// DatabaseServer is a MySQL or MariaDB of the caller's own, run by scripts/database.
type DatabaseServer struct {
	// URL names an empty database, and a user who may create more.
	URL string
	// Kind is "mysql" or "mariadb".
	Kind string
}

// StartDatabaseServer starts a server of the kind "mysql" or "mariadb",
// with any flags of its own. It installs it if need be. The caller must stop it.
func StartDatabaseServer(kind string, flags ...string) (DatabaseServer, error) {
	database, err := databaseScript(append([]string{"start", kind}, flags...)...)
	return DatabaseServer{URL: database, Kind: kind}, err
}

// OwnDatabaseServer starts a server that the test may kill, of the same kind as
// the one in WAGGLE_TEST_DATABASE. It skips as [MySQL] does.
func OwnDatabaseServer(t testing.TB, flags ...string) DatabaseServer {
	t.Helper()
	db, err := OpenSQL(MySQL(t))
	Check(t, err)
	defer db.Close()
	var version string
	Check(t, db.QueryRowContext(t.Context(), "SELECT VERSION()").Scan(&version))
	kind, program := "mysql", "mysqld"
	if strings.Contains(version, "MariaDB") {
		kind, program = "mariadb", "mariadbd"
	}
	Program(t, program)
	server, err := StartDatabaseServer(kind, flags...)
	Check(t, err)
	t.Cleanup(func() { Check(t, server.Stop()) })
	return server
}

// Kill ends the server with SIGKILL and keeps its data.
func (s DatabaseServer) Kill() error { return s.do("kill") }

// Restart starts the server again on the same data and port, killing it first if it runs.
// The flags hold for this start alone.
func (s DatabaseServer) Restart(flags ...string) error { return s.do("restart", flags...) }

// Stop ends the server and removes its data.
func (s DatabaseServer) Stop() error { return s.do("stop") }

func (s DatabaseServer) do(verb string, flags ...string) error {
	_, err := databaseScript(append([]string{verb, s.URL}, flags...)...)
	return err
}

func databaseScript(args ...string) (string, error) {
	root, err := rootOnce()
	if err != nil {
		return "", err
	}
	return output(exec.Command(filepath.Join(root, "scripts", "database"), args...))
}
