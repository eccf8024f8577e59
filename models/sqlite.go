package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"

	gormsqlite "github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// pageSize weighs the writes of large commits, which are a system call for each page, against those of small ones.
const pageSize = 8192

func sqliteDialect() dialect {
	return dialect{
		indexHint:     "INDEXED BY %s",
		onConflict:    func(key string) string { return "ON CONFLICT (" + key + ") DO UPDATE SET" },
		deliveriesKey: "sqlite_autoindex_deliveries_1",
		finishedIndex: "deliveries_finished",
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
		"cache_size(-8192)", "temp_store(MEMORY)", "journal_size_limit(134217728)",
		// This is for when the checkpointer falls behind.
		fmt.Sprintf("wal_autocheckpoint(%d)", 8*checkpointPages),
	}})
	if err != nil {
		return err
	}
	// Both stay with the file. The driver would sort them into the wrong order.
	if err := s.write.WithContext(ctx).Exec(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL", pageSize)).Error; err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if err := migrate(ctx, goose.DialectSQLite3, s.pools[0], "mysql"); err != nil {
		return err
	}
	readOnly := url.Values{"_pragma": {"query_only(1)"}}
	if s.read, err = s.sqlitePool(path, 6, readOnly); err != nil {
		return err
	}
	if s.pulse, err = s.sqlitePool(path, 1, readOnly); err != nil {
		return err
	}
	if _, err = s.sqlitePool(path, 1, url.Values{}); err != nil {
		return err
	}
	s.checkpointer = &checkpointer{own: s.pools[len(s.pools)-1], writing: s.pools[0], committed: make(chan struct{}, 1)}
	return nil
}

func (s *Store) sqlitePool(path string, size int, options url.Values) (*gorm.DB, error) {
	options = maps.Clone(options)
	// FULL syncs the WAL at every commit; fullfsync makes macOS mean it.
	options["_pragma"] = append([]string{"synchronous(FULL)", "fullfsync(1)"}, options["_pragma"]...)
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
