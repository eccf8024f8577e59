package models

import (
	"crypto/sha256"
	"database/sql"
	"fmt"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Idempotency makes a call safe to repeat. The zero value is a call without a key.
type Idempotency struct {
	// Key is unique within the account. Its first letter keeps the kinds of call apart.
	Key string
	// Content is a hash of the call's content. It tells a repeat from a different call with the same key.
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
	// stored is set if an earlier transaction wrote it.
	stored bool
}

type keyName struct {
	account int64
	name    string
}

const usedKeyColumns = "account_id, name, content, id, created_at"

// keyQueries read what earlier calls have left under a group's idempotency keys.
func (t *txn) keyQueries(g *group) []sqlbatch.Query {
	const selectKeys = "SELECT account_id, name, content, id FROM receipts WHERE "
	if t.store.dialect.shared {
		query := sqlbatch.Query{Statement: sqlbatch.ForPairs(selectKeys + "(account_id, name) IN (…)"), Row: t.addStoredKey}
		for _, j := range g.jobs {
			for _, key := range j.keys {
				query.Add(j.account, key)
			}
		}
		return []sqlbatch.Query{query}
	}
	// SQLite would scan the table for a list of pairs. An account's jobs are neighbours in a group.
	var queries []sqlbatch.Query
	var account int64
	for _, j := range g.jobs {
		for _, key := range j.keys {
			if j.account != account {
				account = j.account
				queries = append(queries, sqlbatch.Query{Statement: sqlbatch.ForKeys(selectKeys+"account_id = ? AND name IN (…)", account), Row: t.addStoredKey})
			}
			queries[len(queries)-1].Add(key)
		}
	}
	return queries
}

func (t *txn) addStoredKey(rows *sql.Rows) error {
	var key keyName
	used := usedKey{stored: true}
	err := rows.Scan(&key.account, &key.name, (*ID)(&used.content), &used.id)
	t.usedKeys[key] = used
	return err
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
	t.usedKeys[keyName{account, call.Key}] = usedKey{content: call.Content, id: id}
	t.rows.usedKeys.Add(account, call.Key, call.Content[:], id[:], int64(id.CreatedAt()))
}
