package models

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Key is an API key of an account.
type Key struct {
	ID        ID
	AccountID int64
	Hash      []byte
	Holder    string
	Scopes    []string `gorm:"serializer:json"`
	// ExpiresAt is 0 for a key that never expires, and LastUsedAt for one that was never used.
	ExpiresAt  Millis
	LastUsedAt Millis
}

// TableName implements GORM's Tabler, since KEYS is a reserved word in MySQL.
func (Key) TableName() string { return "api_keys" }

// CreateKey stores a key, or returns ErrExists if its account has that value already.
func (s *Store) CreateKey(ctx context.Context, key Key) error {
	return s.update(ctx, key.AccountID, func(t *txn, _ *Log) error { return t.createKey(key) })
}

// Keys returns an account's keys, newest first.
func (s *Store) Keys(ctx context.Context, account int64) ([]Key, error) {
	return all[Key](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Where("account_id = ?", account).Order("id DESC") })
}

// Login is a key with its account.
type Login struct {
	Key
	AccountName  string
	PasswordHash string
}

func logins(db *gorm.DB) *gorm.DB {
	return db.Table("api_keys").Select("api_keys.*, accounts.username AS account_name, password_hash").
		Joins("JOIN accounts ON accounts.id = account_id")
}

// Login returns the key with a hash, in the account with a username.
func (s *Store) Login(ctx context.Context, username string, hash []byte) (Login, error) {
	return one[Login](ctx, s.reserve, func(db *gorm.DB) *gorm.DB {
		return logins(db).Where("folded_name = ? AND hash = ?", FoldName(username), hash)
	})
}

// LoginOf returns the key with an id. Callers at the same time share one query, since thousands of accounts have their keys checked again
// every few seconds.
func (s *Store) LoginOf(ctx context.Context, key ID) (Login, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	login, found, err := s.logins.Get(key, func(keys []ID) (map[ID]Login, error) {
		byID := make(map[ID]Login, len(keys))
		for some := range slices.Chunk(keys, sqlbatch.MaxElements) {
			rows, err := all[Login](ctx, s.reserve, func(db *gorm.DB) *gorm.DB { return logins(db).Where("api_keys.id IN ?", some) })
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				byID[row.ID] = row
			}
		}
		return byID, nil
	})
	if err == nil && !found {
		return Login{}, ErrNotFound
	}
	return login, err
}

// NoteKeysUsed moves the LastUsedAt of some keys forward to a time.
func (s *Store) NoteKeysUsed(ctx context.Context, keys []ID, at Millis) error {
	for some := range slices.Chunk(keys, sqlbatch.MaxElements) {
		err := use(ctx, s.write, func(db *gorm.DB) error {
			return db.Model(&Key{}).Where("id IN ? AND last_used_at < ?", some, at).Update("last_used_at", at).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RevokeKey deletes a key. If its holder has no other that still works, the holder's
// webhooks are paused. The last admin key that never expires gets ErrLastAdmin.
func (s *Store) RevokeKey(ctx context.Context, account int64, id ID) error {
	return s.removeKeys(ctx, account, func(t *txn, log *Log) error {
		var key Key
		if err := t.db.Take(&key, "account_id = ? AND id = ?", account, id).Error; err != nil {
			return err
		}
		if err := t.db.Delete(&Key{}, "id = ?", id).Error; err != nil {
			return err
		}
		// Touching the log wakes the calls that wait on the feed, which then check their credentials again.
		t.touch(log)
		var left int64
		working := t.db.Model(&Key{}).Where("account_id = ? AND holder = ? AND (expires_at = 0 OR expires_at > ?)", account, key.Holder, t.now)
		if err := working.Count(&left).Error; err != nil || left > 0 {
			return err
		}
		return t.pause(log, WebhookQuery{Account: account, Holder: key.Holder}, api.PausedByRevocation)
	})
}

// checkKey returns ErrRevoked if a key no longer exists. Accepted credentials are cached for a few seconds.
// Without this check, a partner could use that time to resume the webhooks that the revocation has paused.
func (t *txn) checkKey(key ID) error {
	var found int64
	if err := t.db.Model(&Key{}).Where("id = ?", key).Count(&found).Error; err != nil || found > 0 {
		return err
	}
	return ErrRevoked
}
