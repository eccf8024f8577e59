package models

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// EraseEvent removes an event's Data, and the answers to the requests that carried it.
func (s *Store) EraseEvent(ctx context.Context, account int64, id ID) error {
	return s.update(ctx, account, func(t *txn, log *Log) error {
		event, err := eventByID(t.db, account, id, withoutData)
		if err != nil || event.Erased() {
			return err
		}
		place := stretch{event.Seq - 1, event.Seq}
		err = t.rewrite(account, place, func(events []Event) []Event {
			erased := &place.trim(events)[0]
			erased.Size, erased.Data = 0, nil
			return events
		})
		if err != nil {
			return err
		}
		t.count(account, event, -1)
		deliveries, err := s.carrying(t.db, account, place)
		if err != nil {
			return err
		}
		if err := t.leaveOutErased(log, deliveries, event.Seq); err != nil {
			return err
		}
		return t.eraseResponses(log, idsOf(deliveries))
	})
}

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

// leaveOutErased takes an erased event out of the deliveries that have not brought it to their receiver.
func (t *txn) leaveOutErased(log *Log, deliveries []Delivery, seq int64) error {
	var lanes []LaneID
	for _, d := range deliveries {
		wasPending := d.State == Pending
		wasBatch := d.Splittable()
		if !d.Erase(seq) {
			continue
		}
		t.save(d)
		if wasPending {
			lanes = append(lanes, d.LaneID)
		}
		if wasBatch {
			if err := t.noteSkipped(d.LaneID, []int64{seq}, true); err != nil {
				return err
			}
		}
	}
	return t.reset(log, lanes...)
}

// Erase takes an erased event out of the delivery, and reports whether that changes it. One
// that has arrived keeps its list of events. One that has no other event is closed.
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
