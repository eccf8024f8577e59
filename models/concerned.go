package models

import (
	"database/sql"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// deliveryKey is the primary key of a delivery.
type deliveryKey struct {
	account int64
	id      ID
}

// deliveryQuery reads those of an account's deliveries that the transaction has not asked for yet.
func (t *txn) deliveryQuery(account int64, ids []ID) sqlbatch.Query {
	query := sqlbatch.Query{
		Statement: sqlbatch.ForKeys("SELECT "+deliveryColumns+" FROM deliveries WHERE account_id = ? AND id IN (…)", account),
		Row: func(rows *sql.Rows) error {
			d, err := scanDelivery(rows)
			t.concerned[deliveryKey{account, d.ID}] = &d
			return err
		},
	}
	for _, id := range ids {
		key := deliveryKey{account, id}
		if _, asked := t.concerned[key]; !asked {
			t.concerned[key] = nil
			query.Add(id[:])
		}
	}
	return query
}

// readConcerned returns the stored deliveries with these ids, each once. In a group commit they have been read already, so it makes no
// query.
func (t *txn) readConcerned(account int64, ids []ID) ([]Delivery, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if err := t.tx.Read(t.deliveryQuery(account, ids)); err != nil {
		return nil, err
	}
	var stored []Delivery
	seen := make(map[ID]bool, len(ids))
	for _, id := range ids {
		if d := t.concerned[deliveryKey{account, id}]; d != nil && !seen[id] {
			seen[id] = true
			stored = append(stored, *d)
		}
	}
	return stored, nil
}
