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
	"gorm.io/gorm"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// pageSize is a compromise. Large commits prefer large pages, since each page is a system call, and small commits prefer small ones.
const pageSize = 8192

func sqliteDialect() dialect {
	return dialect{
		indexHint:     "INDEXED BY %s",
		onConflict:    func(key string) string { return "ON CONFLICT (" + key + ") DO UPDATE SET" },
		deliveriesKey: "sqlite_autoindex_deliveries_1",
		finishedIndex: "deliveries_finished",
		incoming:      "excluded.%s",
		transient:     func(error) bool { return false },
		rejected: func(err error) bool {
			e, ok := errors.AsType[*sqlite.Error](err)
			return ok && (e.Code()&0xff == sqlitelib.SQLITE_CONSTRAINT || e.Code() == sqlitelib.SQLITE_TOOBIG)
		},
	}
}

// The sizes of the pools, and how much of them the accounts' calls may hold.
const (
	sqliteReaders      = 8
	sqliteReadingCalls = 5
	sqliteLaneReads    = 5
	sqliteReserve      = 2
	// With one call at a time, the group commit has every other turn on the one connection that writes.
	sqliteWritingCalls = 1
)

func (s *Store) openSQLite(ctx context.Context, at Location) error {
	s.dialect = sqliteDialect()
	if err := createPrivately(at.File); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	writing, err := s.sqlitePool(at.File, 1, url.Values{"_txlock": {"immediate"}, "_pragma": {
		"cache_size(-8192)",
		"temp_store(MEMORY)",
		"journal_size_limit(67108864)",
		// What is deleted is overwritten with zeros, so that erased data leaves no older copy behind.
		"secure_delete(1)",
		// SQLite makes a checkpoint of its own only at this length, which the WAL reaches only if the checkpointer falls behind.
		fmt.Sprintf("wal_autocheckpoint(%d)", 112<<20/pageSize),
	}})
	if err != nil {
		return err
	}
	// Both settings are stored in the file. They are not given as options, since the driver would sort them and apply page_size too late.
	if _, err := writing.ExecContext(ctx, fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL", pageSize)); err != nil {
		return fmt.Errorf("open %s: %w", at.File, err)
	}
	tables, err := newSchema(writing, false, at.Upgrade)
	if err != nil {
		return err
	}
	s.version = tables.latest()
	if err := tables.migrate(ctx); err != nil {
		return err
	}

	if s.write, err = sqliteGorm(writing); err != nil {
		return err
	}
	s.commits = s.write
	if s.read, err = s.sqliteReadPool(at.File, sqliteReaders); err != nil {
		return err
	}
	if s.reserve, err = s.sqliteReadPool(at.File, sqliteReserve); err != nil {
		return err
	}
	if s.pulse, err = s.sqliteReadPool(at.File, 1); err != nil {
		return err
	}
	checkpointing, err := s.sqlitePool(at.File, 1, url.Values{"_busy_timeout": {fmt.Sprint(readersGet.Milliseconds())}})
	if err != nil {
		return err
	}
	readers := newShares(callShares, readsPerAccount, sqliteReadingCalls)
	s.checkpointer = newCheckpointer(at.File, checkpointing, writing, readers)
	return errors.Join(
		s.read.Use(readers),
		s.read.Use(newShares(laneShares, readsPerAccount, sqliteLaneReads)),
		s.write.Use(newWriteShares(sqliteWritingCalls)),
	)
}

// createPrivately makes the file unless it exists. SQLite would make it readable by all, and its WAL takes its mode.
func createPrivately(path string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) sqliteReadPool(path string, size int) (*gorm.DB, error) {
	pool, err := s.sqlitePool(path, size, url.Values{"_pragma": {"query_only(1)"}})
	if err != nil {
		return nil, err
	}
	return sqliteGorm(pool)
}

// sqlitePool opens a pool that is closed with the Store.
func (s *Store) sqlitePool(path string, size int, options url.Values) (*sql.DB, error) {
	pool, err := openSQLiteFile(path, options)
	if err != nil {
		return nil, err
	}
	s.pools = append(s.pools, pool)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool, nil
}

func sqliteGorm(pool *sql.DB) (*gorm.DB, error) {
	return newGorm(gormsqlite.New(gormsqlite.Config{Conn: pool}))
}

// existingFile returns the options with which SQLite does not create a file that is missing.
func existingFile() url.Values { return url.Values{"mode": {"rw"}} }

func openSQLiteFile(path string, options url.Values) (*sql.DB, error) {
	options = maps.Clone(options)
	// FULL syncs the WAL at every commit. On macOS, a sync reaches the disk only with fullfsync.
	options["_pragma"] = append([]string{"synchronous(FULL)", "fullfsync(1)"}, options["_pragma"]...)
	if !options.Has("_busy_timeout") {
		options.Set("_busy_timeout", fmt.Sprint(patience.Milliseconds()))
	}
	file := &url.URL{Path: filepath.ToSlash(path)}
	pool, err := sql.Open(gormsqlite.DriverName, "file:"+file.EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return pool, nil
}
