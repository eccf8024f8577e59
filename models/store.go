// Package models is waggle's storage: the tables, every query, the migrations,
// the group commit and the encryption at rest, for SQLite and MySQL alike.
//
// Events, lanes and deliveries are written under a lock on their account's row in
// logs, and accounts are locked in the order of their ids. That one rule orders
// the event log, makes compare-and-set of cursors safe, and excludes deadlocks.
package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/waggle/waggle/internal/fresh"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// patience is how long a caller waits for the database.
const patience = 10 * time.Second

// RefusalError is the error for a request that the store turns down, such as one for a row that does not exist. The database has not
// failed.
type RefusalError string

func (r RefusalError) Error() string { return string(r) }

// The refusals that callers tell apart.
const (
	ErrNotFound RefusalError = "not found"
	ErrExists   RefusalError = "exists already"
	ErrFull     RefusalError = "the limit is reached"
	ErrInUse    RefusalError = "still in use"
	ErrRevoked  RefusalError = "the key was revoked"
	// ErrStale says that a lane acted on a state that has changed, and must reload.
	ErrStale RefusalError = "the lane has changed"
)

// Location says where the database is.
type Location struct {
	// URL is a mysql:// URL, or empty for SQLite.
	URL string
	// File is the SQLite file.
	File string
	// Upgrade, where set, allows Open to migrate a database that exists, and is told how that
	// goes. On SQLite the caller must first have made sure that no node serves from the file.
	Upgrade *slog.Logger
}

// Store is an open database. Its methods may be called concurrently.
type Store struct {
	dialect dialect
	read    *gorm.DB
	write   *gorm.DB
	// commits is the pool that only the group commit uses. On SQLite, which has one connection that writes, it is the same as write.
	commits *gorm.DB
	// reserve is a small pool for the reads that every call needs first, such as
	// credentials. It is separate, so that an account's other reads cannot use it up.
	reserve *gorm.DB
	// pulse is the pool for polls and leases, which must not queue behind other work.
	pulse *gorm.DB
	pools []*sql.DB
	// sockets and servers matter only on MySQL.
	sockets sockets
	servers servers
	// version is that of the schema.
	version int64
	// serves is set for a node, and not for a command that works beside one.
	serves bool

	// searches limits how many searches of events' Data run at once, which leaves connections for the lanes and for credentials.
	searches *semaphore.Weighted
	// wideSearch is held by the one search that reads with wideSearchWorkers.
	wideSearch sync.Mutex

	logins     fresh.Lookup[ID, Login]
	statements sqlbatch.Prepared
	writer     *writer
	// checkpointer is nil on MySQL.
	checkpointer   *checkpointer
	background     sync.WaitGroup
	stopBackground context.CancelFunc
	ids            IDSource
	sealer         *sealer
	observer       atomic.Pointer[func(Change)]
}

// Open connects to the database and creates the tables of a new one. Whatever is
// encrypted at rest can be used only after Unlock.
func Open(ctx context.Context, at Location) (*Store, error) {
	s := &Store{searches: semaphore.NewWeighted(2), serves: at.Upgrade != nil}
	var err error
	if at.URL == "" {
		err = s.openSQLite(ctx, at)
	} else {
		err = s.openMySQL(ctx, at)
	}
	if err != nil {
		return nil, errors.Join(err, s.closePools())
	}
	s.writer = startWriter(s)
	ctx, s.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	if s.checkpointer != nil {
		s.background.Go(func() { s.checkpointer.run(ctx) })
	}
	return s, nil
}

// Close commits what is waiting and disconnects.
func (s *Store) Close() error {
	s.writer.stop()
	s.stopBackground()
	s.background.Wait()
	// Sweep and empty the WAL here. SQLite would remove it without sweeping erased data, or keep it whole if a command has the database
	// open.
	if s.checkpointer != nil && s.serves {
		s.checkpointer.startOver("TRUNCATE")
	}
	return s.closePools()
}

func (s *Store) closePools() error {
	var errs []error
	for _, pool := range s.pools {
		errs = append(errs, pool.Close())
	}
	return errors.Join(errs...)
}

// Shared reports whether other nodes may use the same database.
func (s *Store) Shared() bool { return s.dialect.shared }

// Observe has f called after each commit of this Store, once for every account
// in it and before its callers are answered. f must not block.
func (s *Store) Observe(f func(Change)) { s.observer.Store(&f) }

func newGorm(dialector gorm.Dialector) (*gorm.DB, error) {
	// GORM's logger would print bound values, secrets among them.
	db, err := gorm.Open(dialector, &gorm.Config{SkipDefaultTransaction: true, TranslateError: true, Logger: logger.Discard})
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return db, nil
}

// use runs queries on one of the pools, for a limited time and within the caller's share of it. The checkpointer may interrupt
// a read, which then runs again. So queries must not add to what an earlier run has left.
func use(ctx context.Context, pool *gorm.DB, queries func(*gorm.DB) error) error {
	if isForWriting(pool) {
		if err := refuseCall(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := withinShare(ctx, pool, func(ctx context.Context) error { return queries(pool.WithContext(ctx)) })
	return asRefusal(err)
}

// all returns the rows of one query.
func all[T any](ctx context.Context, pool *gorm.DB, query func(*gorm.DB) *gorm.DB) ([]T, error) {
	var rows []T
	err := use(ctx, pool, func(db *gorm.DB) error { return query(db).Find(&rows).Error })
	return rows, err
}

// one returns the first row of one query, or ErrNotFound.
func one[T any](ctx context.Context, pool *gorm.DB, query func(*gorm.DB) *gorm.DB) (T, error) {
	var row T
	err := use(ctx, pool, func(db *gorm.DB) error { return query(db).Take(&row).Error })
	return row, err
}

// where returns a query with a single condition, to pass to the functions all and one.
func where(condition string, args ...any) func(*gorm.DB) *gorm.DB {
	return func(db *gorm.DB) *gorm.DB { return db.Where(condition, args...) }
}

// mustAffect turns a statement that touched no row into ErrNotFound.
func mustAffect(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrNotFound
	}
	return result.Error
}

func asRefusal(err error) error {
	switch {
	case errors.Is(err, gorm.ErrRecordNotFound):
		return ErrNotFound
	case errors.Is(err, gorm.ErrDuplicatedKey):
		return ErrExists
	default:
		return err
	}
}

// scan calls row for each row of a query. It is for large results, for which GORM's reflection would be too slow.
func scan(query *gorm.DB, row func(*sql.Rows) error) error {
	rows, err := query.Rows()
	return eachRow(rows, err, row)
}

func eachRow(rows *sql.Rows, err error, row func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
