package models

import (
	"context"
	"errors"
)

// spentToken is a token that is no longer good although it has not expired.
type spentToken struct {
	ID        string
	ExpiresAt Millis
}

// SpendToken ends a token of an account on all nodes. Only the first call for an id succeeds; the others get ErrExists.
func (s *Store) SpendToken(ctx context.Context, account int64, id string, expiresAt Millis) error {
	return s.change(ctx, account, nil, func(t *txn) error {
		// Spent tokens are removed a day after they expire, so that a node whose clock is behind does not accept one again.
		const day = 24 * 60 * 60 * 1000
		if err := t.db.Delete(&spentToken{}, "expires_at < ?", Now()-day).Error; err != nil {
			return err
		}
		return t.db.Create(&spentToken{id, expiresAt}).Error
	})
}

// TokenSpent reports whether SpendToken was called for an id.
func (s *Store) TokenSpent(ctx context.Context, id string) (bool, error) {
	_, err := one[spentToken](ctx, s.reserve, where("id = ?", id))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
