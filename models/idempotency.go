package models

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
)

// Idempotency makes a call safe to repeat. The zero value is a call without a key.
type Idempotency struct {
	// Key is unique within the account. Its first letter keeps the kinds of call apart.
	Key string
	// Content tells a repeat from another call with the same key.
	Content [16]byte
}

// NewIdempotency returns the Idempotency of a call of one kind with this content.
func NewIdempotency(kind, key string, payload []byte, fields ...string) Idempotency {
	if key == "" {
		return Idempotency{}
	}
	hash := sha256.New()
	for _, field := range fields {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(field), field)
	}
	hash.Write(payload)
	return Idempotency{Key: kind + key, Content: [16]byte(hash.Sum(nil))}
}

// KeyConflictError says that the item at Index has a key that was used for other content.
type KeyConflictError struct{ Index int }

func (e KeyConflictError) Error() string {
	return fmt.Sprintf("the idempotency key of item %d was used for other content", e.Index)
}

func (KeyConflictError) Unwrap() error { return ErrExists }

// usedKey is what is remembered of a call with a key. It is stored in the same
// transaction as what it names, so a call that fails does not use its key up.
type usedKey struct {
	content [16]byte
	id      ID
}

type keyName struct {
	account int64
	name    string
}

const usedKeyColumns = "account_id, name, content, id, created_at"

func (t *txn) readUsedKeys(names map[int64][]string) error {
	for account, keys := range names {
		query := forKeys("SELECT name, content, id FROM receipts WHERE account_id = ? AND name IN (…)", account)
		for _, key := range keys {
			query.add(key)
		}
		err := t.query(&query, func(rows *sql.Rows) error {
			var name string
			var r usedKey
			err := rows.Scan(&name, (*ID)(&r.content), &r.id)
			t.usedKeys[keyName{account, name}] = r
			return err
		})
		if err != nil {
			return fmt.Errorf("read idempotency keys: %w", err)
		}
	}
	return nil
}

// usedKey returns what an earlier call with the same key left.
func (t *txn) usedKey(account int64, call Idempotency) (usedKey, bool) {
	r, found := t.usedKeys[keyName{account, call.Key}]
	return r, found
}

func (t *txn) useKey(account int64, call Idempotency, id ID) {
	if call.Key == "" {
		return
	}
	t.usedKeys[keyName{account, call.Key}] = usedKey{call.Content, id}
	t.rows.usedKeys.add(account, call.Key, call.Content[:], id[:], int64(id.CreatedAt()))
}
