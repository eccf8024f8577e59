package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/waggle/waggle/internal/wait"
)

// schemaSetting has the version that the database has, or that a node has begun to migrate it to.
const schemaSetting = "schema_version"

// versionQuery returns the newest version that any node has begun to migrate to.
const versionQuery = "SELECT MAX(version) FROM (SELECT version_id AS version FROM " + goose.DefaultTablename +
	" UNION ALL SELECT content + 0 FROM settings WHERE name = '" + schemaSetting + "') AS versions"

// ErrNewerSchema says that a newer waggle has migrated the database, or has begun to.
var ErrNewerSchema = errors.New("run a newer waggle")

func refuseNewer(stored, known int64) error {
	if stored > known {
		return fmt.Errorf("the database has version %d, newer than the %d that this waggle knows: %w", stored, known, ErrNewerSchema)
	}
	return nil
}

// refuseNewerBegun also notices a newer waggle's migration that is under way, or was cut short.
func (s *schema) refuseNewerBegun(ctx context.Context) error {
	var begun int64
	if err := s.pool.QueryRowContext(ctx, versionQuery).Scan(&begun); err != nil {
		return fmt.Errorf("read the database's version: %w", err)
	}
	return refuseNewer(begun, s.latest())
}

// apply runs the pending migrations, once no older node is at work or can get to work.
func (s *schema) apply(ctx context.Context, state schemaState) error {
	if state.version < firstVersion {
		if _, err := s.provider.UpTo(ctx, firstVersion); err != nil {
			return err
		}
	}
	if state.upgradeDue() {
		if err := s.awaitOlderNodes(ctx); err != nil {
			return err
		}
		s.upgradeLog.Info("upgrading the database", "from", state.version, "to", s.latest())
	}
	if err := s.shutOutOlderNodes(ctx, state); err != nil {
		return err
	}
	if state.upgradeDue() {
		// An older node may have joined just before it was shut out. It cannot renew its lease, so this wait ends.
		if err := s.awaitOlderNodes(ctx); err != nil {
			return err
		}
	}
	_, err := s.provider.Up(ctx)
	return err
}

// shutOutOlderNodes keeps older nodes from working from now on, also those that
// are frozen. All versions but the first read the setting whenever they connect,
// and the server has ended a frozen node's connections before its lease runs out.
func (s *schema) shutOutOlderNodes(ctx context.Context, state schemaState) error {
	if slices.Contains(state.pending, shutOutVersion) {
		if _, err := s.provider.ApplyVersion(ctx, shutOutVersion, true); err != nil {
			return err
		}
	}
	if err := s.refuseNewerBegun(ctx); err != nil {
		return err
	}
	_, err := s.pool.ExecContext(ctx, "REPLACE INTO settings (name, content) VALUES (?, ?)", schemaSetting, fmt.Sprint(s.latest()))
	return err
}

// awaitOlderNodes returns once no node has a lease. All that have one are older, since
// a migration is pending. On SQLite, the caller has the lock on the data folder instead.
func (s *schema) awaitOlderNodes(ctx context.Context) error {
	if !s.shared {
		return nil
	}
	var toldAt time.Time
	for {
		alive, err := s.countLivingNodes(ctx)
		if err != nil || alive == 0 {
			return err
		}
		if time.Since(toldAt) > time.Minute {
			toldAt = time.Now()
			s.upgradeLog.Warn("waiting to upgrade the database, because an older waggle still uses it: stop all older nodes", "nodes", alive)
		}
		if !wait.For(ctx, 250*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (s *schema) countLivingNodes(ctx context.Context) (alive int, err error) {
	// The columns go by position, since shutOutVersion renames the second. Later migrations add more.
	rows, err := s.pool.QueryContext(ctx, "SELECT "+databaseNow+", nodes.* FROM nodes")
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		var now, aliveUntil int64
		targets := []any{&now, new(sql.RawBytes), &aliveUntil}
		for len(targets) < len(columns) {
			targets = append(targets, new(sql.RawBytes))
		}
		err = rows.Scan(targets...)
		if aliveUntil > now {
			alive++
		}
		return err
	})
	return alive, err
}

// UpgradeDue reports whether a SQLite file is from an older waggle.
// It changes nothing, since that waggle may still be using the file.
func UpgradeDue(ctx context.Context, file string) (bool, error) {
	pool, err := openSQLiteFile(file, existingFile())
	if err != nil {
		return false, err
	}
	defer pool.Close()
	tables, err := newSchema(pool, false, nil)
	if err != nil {
		return false, err
	}
	state, err := tables.state(ctx)
	return state.upgradeDue(), err
}
