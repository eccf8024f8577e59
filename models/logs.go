package models

import (
	"context"
	"database/sql"
	"fmt"

	"gorm.io/gorm"
)

// Log is the state of an account's event log. Its row is the account's lock.
type Log struct {
	AccountID int64
	// Head is the seq of the latest event.
	Head int64
	// Revision rises whenever one of the account's lanes has something to reload.
	Revision int64
	// Routing rises with each change to which events some webhook is to get.
	Routing int64 `gorm:"column:routing_revision"`
	// Erasures counts the account's erasures. Data that was read under a lower count may have been erased since.
	Erasures  int64
	ChangedAt Millis
	// Deleted is set from the account's deletion until retention has removed its rows.
	Deleted bool

	// stamp is drawn anew by each transaction that may change the log or its lanes, on a shared
	// database. It is random, since a counter could repeat after a failover or a restore.
	stamp int64
	// latestTallies is a list in the format of chunk.AppendTally. See tallies.go.
	latestTallies string
	// dirty is set if the row must be written. The lanes then hear of the change.
	dirty bool
}

const logColumns = "account_id, head, revision, routing_revision, erasures, changed_at, deleted, stamp, latest_tallies"

func (l *Log) values() []any {
	return []any{l.AccountID, l.Head, l.Revision, l.Routing, l.Erasures, int64(l.ChangedAt), l.Deleted, l.stamp, []byte(l.latestTallies)}
}

func (l *Log) scan(rows *sql.Rows) error {
	return rows.Scan(&l.AccountID, &l.Head, &l.Revision, &l.Routing, &l.Erasures, (*int64)(&l.ChangedAt), &l.Deleted, &l.stamp, &l.latestTallies)
}

// Logs returns the logs that changed at or after a time: all of them for 0.
func (s *Store) Logs(ctx context.Context, since Millis) ([]Log, error) {
	var logs []Log
	err := use(ctx, s.pulse, func(db *gorm.DB) error {
		logs = nil
		query := db.Table("logs").Select(logColumns).Where("changed_at >= ?", since)
		if s.dialect.shared && since > 0 {
			// The index is on whole seconds, so that most commits to a busy account leave it alone.
			query = query.Where("changed_second >= ?", since/1000)
		}
		return scan(query, func(rows *sql.Rows) error {
			logs = append(logs, Log{})
			return logs[len(logs)-1].scan(rows)
		})
	})
	return logs, err
}

// Log returns one account's log.
func (s *Store) Log(ctx context.Context, account int64) (Log, error) {
	return one[Log](ctx, s.read, where("account_id = ?", account))
}

// readEvents runs a read of events up to a position that is known to
// be committed. read reports whether it found all that it looked for.
//
// A missing event counts as removed, and is never sent. But a database server that lags
// would lack it too. So an incomplete read is repeated on one connection, after checking
// there that the log reaches the position. If the log is shorter, the error is ErrBehind.
func (s *Store) readEvents(ctx context.Context, account, upTo int64, read func(*gorm.DB) (complete bool, err error)) error {
	return use(ctx, s.read, func(db *gorm.DB) error {
		complete, err := read(db)
		if err != nil || complete || !s.dialect.shared {
			return err
		}
		return db.Connection(func(conn *gorm.DB) error {
			conn = conn.Session(&gorm.Session{NewDB: true})
			var log Log
			if err := conn.Select("head").Take(&log, "account_id = ?", account).Error; err != nil {
				return err
			}
			if log.Head < upTo {
				return fmt.Errorf("%w: the log of the account %d ends at %d, and not at %d", ErrBehind, account, log.Head, upTo)
			}
			_, err := read(conn)
			return err
		})
	})
}
