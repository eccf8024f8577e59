package models

import (
	"context"

	"gorm.io/gorm"
)

// Horizon is the latest event that retention has removed from a log. After it the log has no
// holes. Before it, some events may be left, because a webhook waits for them. It is zero until the first removal.
type Horizon struct {
	Seq         int64
	PublishedAt Millis
}

// moveHorizon notes that an event is removed in this transaction.
func (t *txn) moveHorizon(account int64, removed Event) error {
	onlyForward := t.store.dialect.accumulate("account_id", nil, []string{"seq", "published_at"})
	return t.db.Exec("INSERT INTO horizons (account_id, seq, published_at) VALUES (?, ?, ?)"+onlyForward, account, removed.Seq, removed.CreatedAt).Error
}

// Extent is both ends of a log at one moment.
type Extent struct {
	Log     Log     `gorm:"embedded"`
	Horizon Horizon `gorm:"embedded"`
}

// Extent returns the ends of an account's log.
func (s *Store) Extent(ctx context.Context, account int64) (Extent, error) {
	return one[Extent](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("logs").Joins("LEFT JOIN horizons h ON h.account_id = logs.account_id").
			Select("logs.*, COALESCE(h.seq, 0) AS seq, COALESCE(h.published_at, 0) AS published_at").
			Where("logs.account_id = ? AND NOT deleted", account)
	})
}

// PositionBefore returns the position just before the first retained event that was published at or after a time.
func (s *Store) PositionBefore(ctx context.Context, log Log, since Millis) (position int64, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		position, err = seqAt(db, log, since-1)
		return err
	})
	return position, err
}
