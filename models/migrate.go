package models

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/pressly/goose/v3"
)

// A migration is for both databases unless its name says otherwise.
//
//go:embed migrations
var migrations embed.FS

const (
	// firstVersion is the schema of waggle's first version, whose nodes do not notice a newer one.
	firstVersion = 2
	// shutOutVersion is the migration that makes those nodes fail. It runs before
	// all others after firstVersion, so that they never see a half-changed database.
	shutOutVersion = 7
)

// ErrOlderSchema is what Open returns for a database that only Upgrade may open.
var ErrOlderSchema = errors.New("the database is from an older waggle: stop all nodes and start this version's `waggle serve`, which upgrades it")

// schema brings the tables of one database up to date.
type schema struct {
	pool     *sql.DB
	provider *goose.Provider
	// shared is set for MySQL, where other nodes may be at work.
	shared bool
	// upgradeLog is nil unless a database that exists may be changed.
	upgradeLog *slog.Logger
}

func newSchema(pool *sql.DB, shared bool, upgradeLog *slog.Logger) (*schema, error) {
	dialect, foreignFiles := goose.DialectSQLite3, "*.mysql.sql"
	if shared {
		dialect, foreignFiles = goose.DialectMySQL, "*.sqlite.sql"
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	foreign, err := fs.Glob(files, foreignFiles)
	if err != nil {
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	provider, err := goose.NewProvider(dialect, pool, files,
		goose.WithExcludeNames(foreign),
		goose.WithDisableGlobalRegistry(true),
		goose.WithAllowOutofOrder(true),
		goose.WithGoMigrations(deliveriesMigration(shared)),
	)
	if err != nil {
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	return &schema{pool: pool, provider: provider, shared: shared, upgradeLog: upgradeLog}, nil
}

// latest returns the version that this waggle works with.
func (s *schema) latest() int64 {
	sources := s.provider.ListSources()
	return sources[len(sources)-1].Version
}

// schemaState is how far a database has been migrated.
type schemaState struct {
	// version is that of the highest migration that was applied, and 0 for a new database.
	version int64
	// pending are the migrations that it lacks.
	pending []int64
}

// upgradeDue reports whether an older waggle has made the database.
func (s schemaState) upgradeDue() bool { return s.version > 0 && len(s.pending) > 0 }

// state returns how far the database has been migrated. It does not ask goose, which would create its table of versions.
func (s *schema) state(ctx context.Context) (schemaState, error) {
	applied, err := s.appliedVersions(ctx)
	if err != nil {
		return schemaState{}, fmt.Errorf("read the database's version: %w", err)
	}
	state := schemaState{version: slices.Max(append(applied, 0))}
	for _, source := range s.provider.ListSources() {
		if !slices.Contains(applied, source.Version) {
			state.pending = append(state.pending, source.Version)
		}
	}
	return state, refuseNewer(state.version, s.latest())
}

func (s *schema) appliedVersions(ctx context.Context) ([]int64, error) {
	countTables := "SELECT COUNT(*) FROM sqlite_schema WHERE name = ?"
	if s.shared {
		countTables = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
	}
	var tables int
	if err := s.pool.QueryRowContext(ctx, countTables, goose.DefaultTablename).Scan(&tables); err != nil || tables == 0 {
		return nil, err
	}
	var versions []int64
	rows, err := s.pool.QueryContext(ctx, "SELECT version_id FROM goose_db_version")
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		var version int64
		err := rows.Scan(&version)
		versions = append(versions, version)
		return err
	})
	return versions, err
}

// migrate creates the tables of a new database, and upgrades an older one if it may.
func (s *schema) migrate(ctx context.Context) error {
	state, err := s.state(ctx)
	if err != nil {
		return err
	}
	if len(state.pending) == 0 {
		return s.refuseNewerBegun(ctx)
	}
	if s.shared {
		if err := s.lock(ctx); err != nil {
			return fmt.Errorf("lock the migrations: %w", err)
		}
		// The node that had the lock may have done the work.
		state, err = s.state(ctx)
		if err != nil || len(state.pending) == 0 {
			return err
		}
	}
	if state.upgradeDue() && s.upgradeLog == nil {
		return ErrOlderSchema
	}
	if err := s.apply(ctx, state); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// lock lets one node at a time migrate, until its connection ends. goose's own lockers come too
// late: it makes its version table before it locks, and that table's first row in a second step.
func (s *schema) lock(ctx context.Context) error {
	taken, err := s.tryLock(ctx, 0)
	if err == nil && !taken {
		if s.upgradeLog != nil {
			s.upgradeLog.Info("waiting for another node, which has begun to migrate the database")
		}
		taken, err = s.tryLock(ctx, 3600)
	}
	if err != nil {
		return err
	}
	if !taken {
		return errors.New("another node has been migrating for an hour: see that one's log")
	}
	// If a crash came between goose's two steps, its version table is empty and goose refuses it, so drop it. goose reports any other
	// trouble itself.
	var versions int
	if err := s.pool.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+goose.DefaultTablename).Scan(&versions); err == nil && versions == 0 {
		_, err = s.pool.ExecContext(ctx, "DROP TABLE "+goose.DefaultTablename)
		return err
	}
	return nil
}

func (s *schema) tryLock(ctx context.Context, seconds int) (taken bool, err error) {
	// A lock's name applies to the whole server, so it includes the database's name. It may have at most 64 characters.
	err = s.pool.QueryRowContext(ctx, "SELECT GET_LOCK(LEFT(CONCAT('waggle ', DATABASE()), 64), ?)", seconds).Scan(&taken)
	return taken, err
}
