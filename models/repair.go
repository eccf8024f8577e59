package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

// repairStep is how many deliveries one transaction of a bulk change takes, so that publishing goes on.
const repairStep = 1000

// ErrNotABatch refuses to split a delivery that has one event, or that has arrived.
const ErrNotABatch RefusalError = "there is nothing to split"

// Retry makes a delivery due now, outside its schedule. It reports whether the
// delivery can go out again: it is not closed, and its webhook not deleted.
func (s *Store) Retry(ctx context.Context, d Delivery) (bool, error) {
	count, err := s.changeSome(ctx, DeliveryQuery{Account: d.LaneID.Account()}, []Delivery{d}, BulkRetry)
	return count > 0, err
}

// Split replaces a batch with two halves, and returns them. The caller vouches that the receiver has not processed the batch. The halves
// count as isolated, so one that is rejected twice is halved again automatically.
func (s *Store) Split(ctx context.Context, d Delivery) (halves []Delivery, err error) {
	err = s.updateLane(ctx, d.LaneID, func(t *txn, log *Log, _ *Lane, _ *Webhook) error {
		stored, err := readDeliveries(withIDs(t.db, log.AccountID, d.ID))
		if err != nil {
			return err
		}
		if len(stored) == 0 {
			return ErrNotFound
		}
		whole := stored[0]
		if !whole.Splittable() || whole.State == Delivered || whole.Closed != NotClosed {
			return ErrNotABatch
		}
		whole.Isolated = true
		halves = whole.Split()
		t.save(whole)
		t.save(halves...)
		return nil
	})
	return halves, err
}

// BulkChange is what is done to many deliveries at once.
type BulkChange int

// The changes to many deliveries.
const (
	// BulkRetry is Retry for each.
	BulkRetry BulkChange = iota
	// BulkCancel gives up the pending and failed ones.
	BulkCancel
)

// affected narrows some deliveries of some lanes to those that the change applies to.
func (c BulkChange) affected(db, rows *gorm.DB, lanes []LaneID) *gorm.DB {
	if c == BulkCancel {
		return rows.Where("state IN ?", []State{Pending, Failed})
	}
	deleted := db.Model(&Webhook{}).Select("lane_id").Where("lane_id IN ? AND deleted_at > 0", lanes)
	return rows.Where("closed = ? AND lane_id NOT IN (?)", NotClosed, deleted)
}

// ChangeAll changes the deliveries that a query picks, and returns how many that were.
// It takes the oldest first, which is the order in which retries then go out.
func (s *Store) ChangeAll(ctx context.Context, q DeliveryQuery, change BulkChange) (total int64, err error) {
	// Only the pages' bounds are kept, so memory does not grow with the count.
	var bounds []ID
	err = s.eachPage(ctx, q, func(page []Delivery) error {
		bounds = append(bounds, page[0].ID.Plus(1))
		return nil
	})
	if err != nil {
		return 0, err
	}
	// More deliveries may match between two bounds by now, so the limit is higher than the pages were.
	q.Limit = 10 * repairStep
	for _, bound := range slices.Backward(bounds) {
		q.Before = bound
		page, err := s.Deliveries(ctx, q)
		if err != nil {
			return total, err
		}
		count, err := s.changeSome(ctx, q, page, change)
		total += count
		if err != nil {
			return total, err
		}
		q.from = bound
	}
	return total, nil
}

// CountAll returns what ChangeAll would, and changes nothing.
func (s *Store) CountAll(ctx context.Context, q DeliveryQuery, change BulkChange) (total int64, err error) {
	err = s.eachPage(ctx, q, func(page []Delivery) error {
		var count int64
		err := use(ctx, s.read, func(db *gorm.DB) error {
			return change.affected(db, withIDs(db, q.Account, idsOf(page)...), lanesOf(page)).Count(&count).Error
		})
		total += count
		return err
	})
	return total, err
}

// eachPage visits all that a query picks, newest first.
func (s *Store) eachPage(ctx context.Context, q DeliveryQuery, visit func([]Delivery) error) error {
	q.Limit = repairStep
	for {
		page, err := s.Deliveries(ctx, q)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		q.Before = page[len(page)-1].ID
	}
}

func lanesOf(deliveries []Delivery) []LaneID {
	lanes := make([]LaneID, len(deliveries))
	for i, d := range deliveries {
		lanes[i] = d.LaneID
	}
	slices.Sort(lanes)
	return slices.Compact(lanes)
}

// changeSome applies a change to some deliveries in one transaction, and counts them. It skips those that have left the query's state since
// they were read.
func (s *Store) changeSome(ctx context.Context, q DeliveryQuery, deliveries []Delivery, change BulkChange) (count int64, err error) {
	lanes := lanesOf(deliveries)
	columns := dueColumns()
	if change == BulkCancel {
		columns = cancelledColumns()
	}
	err = s.update(ctx, q.Account, func(t *txn, log *Log) error {
		rows := q.inState(withIDs(t.db, q.Account, idsOf(deliveries)...))
		result := change.affected(t.db, rows, lanes).Updates(columns)
		count = result.RowsAffected
		if count == 0 {
			return result.Error
		}
		return t.reset(log, lanes...)
	})
	return count, err
}

// cancelLongQueues cancels the pending deliveries of some lanes in steps, if there are many. That leaves abandon little to do in its single
// transaction.
func (s *Store) cancelLongQueues(ctx context.Context, lanes []LaneID) error {
	q := DeliveryQuery{Account: lanes[0].Account(), Lanes: lanes, State: new(Pending), Limit: repairStep}
	first, err := s.Deliveries(ctx, q)
	if err != nil || len(first) < repairStep {
		return err
	}
	_, err = s.ChangeAll(ctx, q, BulkCancel)
	return err
}

// abandon ends the replays and the pending deliveries of some lanes.
func (t *txn) abandon(lanes []LaneID) error {
	if err := t.db.Where("lane_id IN ?", lanes).Delete(&Cursor{}).Error; err != nil {
		return err
	}
	return t.store.queueOf(t.db, lanes...).Updates(cancelledColumns()).Error
}
