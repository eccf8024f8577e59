package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	gormsqlite "github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

func sqliteDialect() dialect {
	return dialect{
		indexHint:     "INDEXED BY %s",
		onConflict:    func(key string) string { return "ON CONFLICT (" + key + ") DO UPDATE SET" },
		deliveriesKey: "sqlite_autoindex_deliveries_1",
		incoming:      "excluded.%s",
		prepares:      true,
		transient:     func(error) bool { return false },
		rejected: func(err error) bool {
			e, ok := errors.AsType[*sqlite.Error](err)
			return ok && (e.Code()&0xff == sqlitelib.SQLITE_CONSTRAINT || e.Code() == sqlitelib.SQLITE_TOOBIG)
		},
	}
}

func (s *Store) openSQLite(ctx context.Context, path string) error {
	s.dialect = sqliteDialect()
	// SQLite would create the file readable by all; its WAL takes this file's mode.
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create the database: %w", err)
	}

	s.write, err = s.sqlitePool(path, 1, url.Values{"_txlock": {"immediate"}, "_pragma": {
		"journal_mode(WAL)",
		// FULL syncs the WAL at every commit; fullfsync makes macOS mean it.
		"synchronous(FULL)", "fullfsync(1)",
		"cache_size(-8192)", "temp_store(MEMORY)",
		"wal_autocheckpoint(8000)", "journal_size_limit(67108864)",
	}})
	if err != nil {
		return err
	}
	if err := migrate(ctx, goose.DialectSQLite3, s.pools[0], "mysql"); err != nil {
		return err
	}
	readOnly := url.Values{"_pragma": {"query_only(1)"}}
	if s.read, err = s.sqlitePool(path, 4, readOnly); err != nil {
		return err
	}
	s.pulse, err = s.sqlitePool(path, 1, readOnly)
	return err
}

func (s *Store) sqlitePool(path string, size int, options url.Values) (*gorm.DB, error) {
	options.Set("_busy_timeout", fmt.Sprint(patience.Milliseconds()))
	file := &url.URL{Path: filepath.ToSlash(path)}
	pool, err := sql.Open(gormsqlite.DriverName, "file:"+file.EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s.pools = append(s.pools, pool)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return newGorm(gormsqlite.New(gormsqlite.Config{Conn: pool}))
}
