package models

import (
	"context"

	"gorm.io/gorm"
)

// CountAccounts returns how many accounts there are.
func (s *Store) CountAccounts(ctx context.Context) (count int64, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error { return db.Model(&Account{}).Count(&count).Error })
	return count, err
}

// FailingDirectLanes returns the ID and FailingSince of the lanes of direct sends whose latest attempt failed.
func (s *Store) FailingDirectLanes(ctx context.Context) ([]Lane, error) {
	return all[Lane](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Select("id, failing_since").Where("failing_since > 0 AND id & ? <> 0", directBit)
	})
}

// RefusingSources returns the AccountID, Name and LastRefusal of the sources that refused their latest delivery, the latest first.
func (s *Store) RefusingSources(ctx context.Context, limit int) ([]Source, error) {
	return all[Source](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Select("account_id, name, last_refusal").Where("last_refusal_at > last_success_at").Order("last_refusal_at DESC").Limit(limit)
	})
}

// AccountStat sums up an account's attempts.
type AccountStat struct {
	AccountID int64
	Stat
}

// BusiestAccounts returns the accounts that have had the most events delivered since a minute.
func (s *Store) BusiestAccounts(ctx context.Context, since Millis, limit int) ([]AccountStat, error) {
	return all[AccountStat](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("stats "+s.dialect.using("stats_by_minute")).
			Select("account_id, SUM(events) AS events, SUM(delivered) AS delivered, SUM(failed) AS failed").
			Where("holder = '' AND minute >= ?", since).Group("account_id").
			Order("SUM(events) DESC, SUM(delivered + failed) DESC, account_id").Limit(limit)
	})
}

// Node is a node of a shared database that is alive.
type Node struct {
	ID     ID
	Host   string
	Shards int
}

// Nodes returns the nodes that are alive, oldest first. Only MySQL has any.
func (s *Store) Nodes(ctx context.Context) ([]Node, error) {
	return all[Node](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("nodes").Select("id, host, (SELECT COUNT(*) FROM leases WHERE node_id = nodes.id) AS shards").
			Where("alive_until > " + databaseNow).Order("id")
	})
}
