package models

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// StatKey names a minute of one holder's attempts. The empty holder is the whole account.
type StatKey struct {
	Account int64
	Holder  string
	Minute  Millis
}

// Stat sums up attempts.
type Stat struct {
	Delivered, Failed, DurationMs int64
	// Events counts those that the delivered requests carried.
	Events int64
}

// Add adds other to s.
func (s *Stat) Add(other Stat) {
	s.Delivered += other.Delivered
	s.Failed += other.Failed
	s.DurationMs += other.DurationMs
	s.Events += other.Events
}

// AddStats adds to the roll-up that charts are drawn from.
func (s *Store) AddStats(ctx context.Context, stats map[StatKey]Stat) error {
	accounts := make([]int64, 0, len(stats))
	for key := range stats {
		accounts = append(accounts, key.Account)
	}
	_, err := s.runTxn(ctx, s.write, func(t *txn) error {
		// The locks only keep the rows of a deleted account from coming back.
		t.keepsStamps = true
		if err := t.lock(accounts); err != nil {
			return err
		}
		rows := sqlbatch.Into("INSERT", "stats", "account_id, holder, minute, delivered, failed, duration_ms, events").
			Ending(s.dialect.accumulate("account_id, holder, minute", []string{"delivered", "failed", "duration_ms", "events"}, nil))
		for key, stat := range stats {
			if _, err := t.log(key.Account); err == nil {
				rows.Add(key.Account, key.Holder, int64(key.Minute), stat.Delivered, stat.Failed, stat.DurationMs, stat.Events)
			}
		}
		return t.tx.Write(&rows)
	})
	return err
}

// Bucket is the attempts of one step of a chart.
type Bucket struct {
	StartAt Millis
	Stat
}

// Stats returns the buckets since a time that have attempts, oldest first. They
// start at multiples of step, which is whole minutes.
func (s *Store) Stats(ctx context.Context, account int64, holder string, since Millis, step time.Duration) ([]Bucket, error) {
	return all[Bucket](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("stats").
			Select("minute - minute % ? AS start_at, SUM(delivered) AS delivered, SUM(failed) AS failed, SUM(duration_ms) AS duration_ms, SUM(events) AS events", step.Milliseconds()).
			Where("account_id = ? AND holder = ? AND minute >= ?", account, holder, since).Group("start_at").Order("start_at")
	})
}
