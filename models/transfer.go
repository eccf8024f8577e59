package models

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Backup writes a consistent copy of a SQLite database to a file that is empty or does not
// exist. Others may write meanwhile. It takes any version, so that it can precede an upgrade.
func Backup(ctx context.Context, database, file string) error {
	pool, err := openSQLiteFile(database, existingFile())
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = pool.ExecContext(ctx, "VACUUM INTO ?", file)
	return err
}

// copyStep is how many values CopyTo writes in one transaction, at most.
const copyStep = 20000

// CopyTo copies all that the Store holds into a MySQL database. It returns ErrInUse if the target has any account.
// Nobody else may use either database meanwhile. Accounts come last, so a copy that was interrupted can be made again.
func (s *Store) CopyTo(ctx context.Context, target *Store, by Actor, progress func(table string, rows int64)) error {
	if used, err := target.HasAccounts(ctx); err != nil || used {
		return cmp.Or(err, error(ErrInUse))
	}
	for _, table := range []string{
		"settings", "event_types", "api_keys", "holders", "spent_tokens", "secrets", "sources", "logs", "events", "tallies", "horizons", "erasures", "receipts",
		"lanes", "webhooks", "replays", "skips", "deliveries", "attempts", "payloads", "alerts", "stats", "audit", "accounts",
	} {
		step := ctx
		if table == "accounts" {
			step = Audited(ctx, Entry{Actor: by, Action: api.ActionDatabaseCopy})
		}
		rows, err := s.copyTable(step, target, table)
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
		progress(table, rows)
	}
	// A deleted account's id must not come back while its rows wait for retention, or its audit trail is kept.
	var last int64
	if err := s.read.WithContext(ctx).Raw("SELECT COALESCE(MAX(account_id), 0) FROM (SELECT account_id FROM logs UNION ALL SELECT account_id FROM audit)").Scan(&last).Error; err != nil {
		return err
	}
	return target.write.WithContext(ctx).Exec(fmt.Sprintf("ALTER TABLE accounts AUTO_INCREMENT = %d", last+1)).Error
}

func (s *Store) copyTable(ctx context.Context, target *Store, table string) (count int64, err error) {
	if err := use(ctx, target.write, func(db *gorm.DB) error { return db.Exec("TRUNCATE TABLE " + table).Error }); err != nil {
		return 0, err
	}
	var insert sqlbatch.Statement
	var width, size int
	flush := func() error {
		err := target.change(ctx, WholeGateway, nil, func(t *txn) error { return t.tx.Write(&insert) })
		insert.Clear()
		size = 0
		return err
	}
	err = scan(s.read.WithContext(ctx).Table(table), func(rows *sql.Rows) error {
		if count++; count == 1 {
			columns, err := rows.Columns()
			if err != nil {
				return err
			}
			width = len(columns)
			insert = sqlbatch.Into("INSERT", table, strings.Join(columns, ", "))
		}
		values, targets := make([]any, width), make([]any, width)
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range values {
			// SQLite's driver gives a nil slice for an empty blob, and MySQL's would store that as NULL.
			if blob, isBlob := value.([]byte); isBlob && blob == nil {
				values[i] = []byte{}
			}
		}
		insert.Add(values...)
		// The accounts go in one transaction: all or none.
		if size += sqlbatch.SizeOf(values); table == "accounts" || size < maxCommitBytes && insert.Len()*width < copyStep {
			return nil
		}
		return flush()
	})
	if err != nil {
		return 0, err
	}
	return count, flush()
}
