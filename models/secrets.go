package models

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Secret is a named secret that signs direct sends: those of one Module, or of all.
type Secret struct {
	AccountID int64  `gorm:"primaryKey;autoIncrement:false"`
	Name      string `gorm:"primaryKey"`
	Module    string `gorm:"primaryKey"`
	ChangedAt Millis
	Sealed    []byte
}

// PutSecret stores a named secret's value.
func (s *Store) PutSecret(ctx context.Context, secret Secret, value string) error {
	return s.update(ctx, secret.AccountID, func(t *txn, _ *Log) error {
		sealed, err := t.seal(secret.AccountID, []byte(value))
		if err != nil {
			return err
		}
		secret.Sealed = sealed
		return t.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&secret).Error
	})
}

// Secrets returns an account's named secrets, without their values.
func (s *Store) Secrets(ctx context.Context, account int64) ([]Secret, error) {
	return all[Secret](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Omit("sealed").Where("account_id = ?", account).Order("name, module")
	})
}

// SecretValue returns the secret of a name for a module, or else the one for all modules.
func (s *Store) SecretValue(ctx context.Context, account int64, name, module string) (string, error) {
	secret, err := one[Secret](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Where("account_id = ? AND name = ? AND module IN (?, '')", account, name, module).Order("module DESC")
	})
	if err != nil {
		return "", err
	}
	value, err := s.sealer.open(account, secret.Sealed)
	return string(value), err
}

// DeleteSecret removes a named secret.
func (s *Store) DeleteSecret(ctx context.Context, account int64, name, module string) error {
	return s.update(ctx, account, func(t *txn, _ *Log) error {
		return mustAffect(t.db.Delete(&Secret{}, "account_id = ? AND name = ? AND module = ?", account, name, module))
	})
}
