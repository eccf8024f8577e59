package models

import (
	"context"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Probes can repeat one delivery for weeks, so only its first and its latest attempts are kept.
const (
	keptFirstAttempts  = 20
	keptLatestAttempts = 80
)

// Attempt is one try at a delivery.
type Attempt struct {
	Number    int
	StartedAt Millis
	// Status is 0 where no answer came.
	Status     int
	DurationMs int64
	// Error is empty for a success. It never quotes the answer.
	Error    string
	Response string
}

const attemptColumns = "account_id, delivery_id, number, started_at, status, duration_ms, error, response"

func attemptsOf(db *gorm.DB, account int64, deliveries ...ID) *gorm.DB {
	return db.Table("attempts").Where("account_id = ? AND delivery_id IN ?", account, deliveries)
}

// Attempts returns a delivery's attempts, oldest first. A first attempt that succeeded
// is stored in the delivery's own row, and all others in the table attempts.
func (s *Store) Attempts(ctx context.Context, account int64, delivery ID) ([]Attempt, error) {
	first, err := all[Attempt](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return withIDs(db, account, delivery).Where("status > 0").Select("1 AS number, started_at, status, duration_ms, response")
	})
	if err != nil {
		return nil, err
	}
	others, err := all[Attempt](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return attemptsOf(db, account, delivery).Where("number > ?", len(first)).Order("number")
	})
	return append(first, others...), err
}

func (t *txn) insertAttempt(account int64, delivery *ID, a Attempt) error {
	t.rows.attempts.Add(account, delivery[:], int64(a.Number), int64(a.StartedAt), int64(a.Status), a.DurationMs, a.Error, a.Response)
	if old := a.Number - keptLatestAttempts; old > keptFirstAttempts {
		dropped := sqlbatch.ForKeys("DELETE FROM attempts WHERE account_id = ? AND delivery_id = ? AND number = …", account, delivery[:])
		dropped.Add(int64(old))
		return t.tx.Write(&dropped)
	}
	return nil
}
