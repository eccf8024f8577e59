package models

import (
	"context"
	"fmt"

	"gorm.io/gorm"
)

// Payload is the contents of a delivery that has no events in the log: a direct send, or a test.
type Payload struct {
	DeliveryID ID
	Label      string
	// Event is the name under which a test goes out.
	Event  string
	Module string
	// Sender is the holder whose key made a direct send. It is empty for those that the first version stored.
	Sender string
	// SecretName and URL are set only for a direct send.
	SecretName string
	URL        string `gorm:"-"`
	SealedURL  []byte
	// Data is nil once it is erased.
	Data []byte
}

const payloadColumns = "account_id, delivery_id, label, event, module, sender, secret_name, sealed_url, data"

// AddDelivery stores a delivery with its payload, and returns its id. If the call repeats an idempotency
// key, it stores nothing and returns the earlier delivery's id. A delivery with a DueAt is sent by its lane.
func (s *Store) AddDelivery(ctx context.Context, d Delivery, p Payload, call Idempotency) (ID, error) {
	account := d.LaneID.Account()
	if p.URL != "" {
		d.URLKey = URLKey(p.URL)
	}
	var id ID
	j := &job{account: account, needs: needs{lane: d.LaneID}, size: len(p.Data) + 2*rowBytes, apply: func(t *txn, log *Log) error {
		if earlier, found := t.usedKey(account, call); found {
			if id = earlier.id; earlier.content != call.Content {
				return KeyConflictError{}
			}
			return nil
		}
		if p.URL != "" {
			sealed, err := t.seal(account, []byte(p.URL))
			if err != nil {
				return err
			}
			p.SealedURL = sealed
		}
		if t.lanes[d.LaneID] == nil {
			t.lanes[d.LaneID] = &Lane{ID: d.LaneID}
		}
		id = d.ID
		t.rows.deliveries.Add(d.pendingValues()...)
		t.rows.payloads.Add(account, d.ID[:], p.Label, p.Event, p.Module, p.Sender, p.SecretName, p.SealedURL, p.Data)
		t.useKey(account, call, id)
		if d.DueAt != 0 {
			t.announce(log, t.lanes[d.LaneID])
		}
		return nil
	}}
	if call.Key != "" {
		j.keys = []string{call.Key}
	}
	if err := s.writer.await(ctx, j); err != nil {
		return ID{}, err
	}
	return id, nil
}

func payloadsOf(db *gorm.DB, account int64, deliveries ...ID) *gorm.DB {
	return db.Table("payloads").Where("account_id = ? AND delivery_id IN ?", account, deliveries)
}

func (s *Store) readPayloads(db *gorm.DB, account int64, deliveries []ID, data string) (map[ID]*Payload, error) {
	if len(deliveries) == 0 {
		return map[ID]*Payload{}, nil
	}
	var rows []Payload
	err := payloadsOf(db, account, deliveries...).Select("delivery_id, label, event, module, sender, secret_name, sealed_url, " + data + " AS data").Find(&rows).Error
	if err != nil {
		return nil, fmt.Errorf("read payloads: %w", err)
	}
	payloads := make(map[ID]*Payload, len(rows))
	for i := range rows {
		p := &rows[i]
		if len(p.SealedURL) > 0 {
			url, err := s.sealer.open(account, p.SealedURL)
			if err != nil {
				return nil, err
			}
			p.URL, p.SealedURL = string(url), nil
		}
		payloads[p.DeliveryID] = p
	}
	return payloads, nil
}
