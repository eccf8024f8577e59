package models

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// ErasePayload removes a direct send's payload and the answers to it. One that is pending is cancelled.
func (s *Store) ErasePayload(ctx context.Context, d Delivery) error {
	account := d.LaneID.Account()
	return s.update(ctx, account, func(t *txn, log *Log) error {
		if err := payloadsOf(t.db, account, d.ID).Update("data", nil).Error; err != nil {
			return err
		}
		if err := withIDs(t.db, account, d.ID).Where("state = ?", Pending).Updates(cancelledColumns()).Error; err != nil {
			return err
		}
		if err := withIDs(t.db, account, d.ID).Update("closed", ClosedByErasure).Error; err != nil {
			return err
		}
		return t.eraseResponses(log, []ID{d.ID})
	})
}

// Erase takes an erased event out of the delivery, and reports whether that changed it. A batch that was delivered keeps its list of
// events. A delivery that has no other event is closed.
func (d *Delivery) Erase(seq int64) bool {
	switch {
	case d.Closed != NotClosed || d.Splittable() && d.State == Delivered:
		return false
	case d.Splittable():
		d.Seqs = slices.DeleteFunc(slices.Clone(d.Seqs), func(other int64) bool { return other == seq })
	default:
		d.Closed = ClosedByErasure
		if d.State != Delivered {
			d.Cancel()
		}
	}
	return true
}

func (t *txn) eraseResponses(log *Log, deliveries []ID) error {
	t.touch(log)
	log.Erasures++
	return t.blankResponses(log.AccountID, deliveries)
}

func (t *txn) blankResponses(account int64, deliveries []ID) error {
	for ids := range slices.Chunk(deliveries, sqlbatch.MaxElements) {
		for _, rows := range []*gorm.DB{attemptsOf(t.db, account, ids...), withIDs(t.db, account, ids...)} {
			if err := rows.Update("response", "").Error; err != nil {
				return err
			}
		}
	}
	return nil
}
