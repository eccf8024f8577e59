package models

import (
	"context"
	"crypto/rand"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Source is a URL at which an account takes Billbee's deliveries.
type Source struct {
	AccountID int64  `gorm:"primaryKey;autoIncrement:false"`
	Name      string `gorm:"primaryKey"`
	// Token is the last part of the source's URL. It stays the same when the secret is replaced.
	Token         string
	CreatedAt     Millis `gorm:"autoCreateTime:false"`
	LastSuccessAt Millis
	LastRefusalAt Millis
	LastRefusal   string
	Sealed        []byte
}

// Refusing reports whether the latest delivery was refused.
func (s Source) Refusing() bool { return s.LastRefusalAt > s.LastSuccessAt }

// AlertLane returns the id under which the source's alerts are summed up. No lane runs under it.
func (s Source) AlertLane() LaneID { return DirectLane(s.AccountID, "source "+s.Name) }

// PutSource creates a source, or replaces its secret.
func (s *Store) PutSource(ctx context.Context, account int64, name, secret string) (source Source, err error) {
	err = s.update(ctx, account, func(t *txn, _ *Log) error {
		sealed, err := t.seal(account, []byte(secret))
		if err != nil {
			return err
		}
		fresh := Source{AccountID: account, Name: name, Token: strings.ToLower(rand.Text()), CreatedAt: t.now, Sealed: sealed}
		replace := clause.OnConflict{Columns: []clause.Column{{Name: "account_id"}, {Name: "name"}}, DoUpdates: clause.AssignmentColumns([]string{"sealed"})}
		if err := t.db.Clauses(replace).Create(&fresh).Error; err != nil {
			return err
		}
		return t.db.Take(&source, "account_id = ? AND name = ?", account, name).Error
	})
	return source, err
}

// Sources returns an account's sources.
func (s *Store) Sources(ctx context.Context, account int64) ([]Source, error) {
	return all[Source](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Where("account_id = ?", account).Order("name") })
}

// SourceAt returns the source with a token, and its secret.
func (s *Store) SourceAt(ctx context.Context, token string) (Source, string, error) {
	source, err := one[Source](ctx, s.read, where("token = ?", token))
	if err != nil {
		return Source{}, "", err
	}
	secret, err := s.sealer.open(source.AccountID, source.Sealed)
	return source, string(secret), err
}

// NoteSource stores a source's latest success or refusal. Only the fields of latest that are set are written.
func (s *Store) NoteSource(ctx context.Context, token string, latest Source) error {
	return use(ctx, s.write, func(db *gorm.DB) error { return db.Model(&Source{}).Where("token = ?", token).Updates(latest).Error })
}

// DeleteSource removes a source.
func (s *Store) DeleteSource(ctx context.Context, account int64, name string) error {
	return s.update(ctx, account, func(t *txn, _ *Log) error {
		return mustAffect(t.db.Delete(&Source{}, "account_id = ? AND name = ?", account, name))
	})
}
