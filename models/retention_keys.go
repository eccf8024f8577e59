package models

import (
	"context"

	"gorm.io/gorm"
)

type oldKey struct {
	Name      string
	ID        ID
	CreatedAt Millis
}

// purgeUsedKeys removes the keys from before a time whose event or direct send is gone.
func (s *Store) purgeUsedKeys(ctx context.Context, account int64, before Millis) error {
	for after := (oldKey{}); ctx.Err() == nil; {
		old, err := all[oldKey](ctx, s.read, func(db *gorm.DB) *gorm.DB {
			return db.Table("receipts").Where("account_id = ? AND created_at >= ? AND created_at < ?", account, after.CreatedAt, before).
				Where("created_at > ? OR name > ?", after.CreatedAt, after.Name).
				Where("NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.account_id = receipts.account_id AND d.id = receipts.id)").
				Select("name, id, created_at").Order("created_at, name").Limit(purgeStep)
		})
		if err != nil || len(old) == 0 {
			return err
		}
		after = old[len(old)-1]
		names, err := s.withoutEvent(ctx, account, old)
		if err == nil && len(names) > 0 {
			err = s.update(ctx, account, func(t *txn, _ *Log) error {
				return remove(t, "DELETE FROM receipts WHERE account_id = ? AND name IN (…)", account, names)
			})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// withoutEvent returns the names of the keys that name no retained event.
func (s *Store) withoutEvent(ctx context.Context, account int64, keys []oldKey) (names []string, err error) {
	over := stretch{after: Endless}
	for _, r := range keys {
		if seq := r.ID.seq(); r.ID == eventID(account, seq, r.CreatedAt) {
			over = stretch{min(over.after, seq-1), max(over.upTo, seq)}
		}
	}
	retained := map[ID]bool{}
	if over.upTo > 0 {
		err = use(ctx, s.read, func(db *gorm.DB) error {
			return scanChunks(over.inOrder(db, account), withoutData, func(c chunk) {
				for _, e := range c.events {
					retained[e.ID(account)] = true
				}
			})
		})
	}
	for _, r := range keys {
		if !retained[r.ID] {
			names = append(names, r.Name)
		}
	}
	return names, err
}
