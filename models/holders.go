package models

import (
	"context"

	"gorm.io/gorm/clause"
)

// Holder is a partner or system that has, or once had, a key of an account.
type Holder struct {
	AccountID int64  `gorm:"primaryKey;autoIncrement:false"`
	Name      string `gorm:"primaryKey"`
	// FirstKey is the id of the holder's first key, which may have been revoked since.
	FirstKey ID
}

// Holder returns one holder of an account.
func (s *Store) Holder(ctx context.Context, account int64, name string) (Holder, error) {
	return one[Holder](ctx, s.read, where("account_id = ? AND name = ?", account, name))
}

// HolderKeys returns the keys that a holder has now.
func (s *Store) HolderKeys(ctx context.Context, account int64, name string) ([]Key, error) {
	return all[Key](ctx, s.read, where("account_id = ? AND holder = ?", account, name))
}

// createKey stores a key, and its holder if that is new.
func (t *txn) createKey(key Key) error {
	if err := t.db.Create(&key).Error; err != nil {
		return err
	}
	holder := Holder{AccountID: key.AccountID, Name: key.Holder, FirstKey: key.ID}
	return t.db.Clauses(clause.OnConflict{DoNothing: true}).Create(&holder).Error
}
