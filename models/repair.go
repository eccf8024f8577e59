package models

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"
)

// repairStep is how many deliveries one transaction of a bulk change takes, so that publishing goes on.
const repairStep = 1000

// Retry makes a delivery due now, outside its schedule. It reports whether the
// delivery can go out again: it is not closed, and its webhook not deleted.
func (s *Store) Retry(ctx context.Context, d Delivery) (bool, error) {
	count, err := s.move(ctx, DeliveryQuery{Account: d.LaneID.Account()}, []Delivery{d}, Pending)
	return count > 0, err
}

// RetryAll is Retry for all that a query picks, and returns how many can go out.
func (s *Store) RetryAll(ctx context.Context, q DeliveryQuery) (int64, error) {
	return s.moveAll(ctx, q, Pending)
}

// CancelAll gives up the pending and failed deliveries that a query picks, and returns how many there were.
func (s *Store) CancelAll(ctx context.Context, q DeliveryQuery) (int64, error) {
	q.Undelivered = true
	return s.moveAll(ctx, q, Cancelled)
}

// moveAll changes the oldest first, which is the order in which they then go out.
func (s *Store) moveAll(ctx context.Context, q DeliveryQuery, to State) (int64, error) {
	q.Limit = repairStep
	// Only the pages' bounds are kept, so memory does not grow with the count.
	var pages []ID
	for {
		page, err := s.Deliveries(ctx, q)
		if err != nil {
			return 0, err
		}
		if len(page) == 0 {
			break
		}
		pages, q.Before = append(pages, page[0].ID.Plus(1)), page[len(page)-1].ID
	}
	var total int64
	// More may have come to match between two bounds.
	q.Limit = 10 * repairStep
	for _, q.Before = range slices.Backward(pages) {
		page, err := s.Deliveries(ctx, q)
		if err != nil {
			return total, err
		}
		count, err := s.move(ctx, q, page, to)
		if total, q.from = total+count, q.Before; err != nil {
			return total, err
		}
	}
	return total, nil
}

// move leaves out those of the deliveries that have left the query's state since they were read.
func (s *Store) move(ctx context.Context, q DeliveryQuery, deliveries []Delivery, to State) (count int64, err error) {
	lanes := make([]LaneID, len(deliveries))
	for i, d := range deliveries {
		lanes[i] = d.LaneID
	}
	slices.Sort(lanes)
	lanes = slices.Compact(lanes)
	err = s.update(ctx, q.Account, func(t *txn, log *Log) error {
		rows := q.inState(withIDs(t.db, q.Account, idsOf(deliveries)...))
		if to == Pending {
			deleted := t.db.Model(&Webhook{}).Select("lane_id").Where("lane_id IN ? AND deleted_at > 0", lanes)
			columns := stateColumns(Pending, t.now)
			// One that is due may have been sent by a node that died. GORM sorts this before due_at, as MySQL needs it.
			columns["doubtful"] = gorm.Expr("CASE WHEN due_at <= ? THEN 1 ELSE doubtful END", t.now)
			rows = rows.Where("closed = 0 AND lane_id NOT IN (?)", deleted).Updates(columns)
		} else {
			rows = rows.Where("state IN ?", []State{Pending, Failed}).Updates(stateColumns(Cancelled, 0))
		}
		if count = rows.RowsAffected; count == 0 {
			return rows.Error
		}
		return t.reset(log, lanes...)
	})
	return count, err
}

// Skip drops a webhook's backlog and replays and cancels its pending
// deliveries: all, or those from until a time. It counts events and deliveries.
func (s *Store) Skip(ctx context.Context, id LaneID, until Millis) (skipped, cancelled int64, err error) {
	early, err := s.cancelPending(ctx, []LaneID{id}, until)
	if err != nil {
		return 0, early, err
	}
	err = s.updateLane(ctx, id, func(t *txn, log *Log, lane *Lane, w *Webhook) error {
		over, err := Period{Until: until}.stretchOf(t.db, *log)
		if err != nil {
			return err
		}
		cursor := w.Cursor(*lane)
		cursor.Last = over.upTo
		var replays []Cursor
		if err := madeBy(t.db.Where("lane_id = ?", id), until).Find(&replays).Error; err != nil {
			return err
		}
		backlogs, err := countBacklogs(t.db, log.AccountID, append(replays, cursor))
		if err != nil {
			return err
		}
		skipped, lane.Cursor = 0, max(lane.Cursor, over.upTo)
		for _, backlog := range backlogs {
			skipped += backlog.Events
		}
		if cancelled, err = t.abandon(id, until); err != nil || !lane.Outage {
			return err
		}
		// The outage's end would send these again.
		failed := madeBy(s.failedOf(t.db, id), until).Where("attempted_at >= ?", lane.FailingSince).Updates(stateColumns(Cancelled, 0))
		cancelled += failed.RowsAffected
		return failed.Error
	})
	return skipped, early + cancelled, err
}

// cancelPending takes the bulk of long queues in steps, and leaves abandon little to do in its one transaction.
func (s *Store) cancelPending(ctx context.Context, lanes []LaneID, until Millis) (int64, error) {
	q := DeliveryQuery{Account: lanes[0].Account(), Period: Period{Until: until}, Lanes: lanes, State: new(Pending), Limit: repairStep}
	if first, err := s.Deliveries(ctx, q); err != nil || len(first) < repairStep {
		return 0, err
	}
	return s.CancelAll(ctx, q)
}

// madeBy narrows a query to the ids made until a time, unless that is 0.
func madeBy(db *gorm.DB, until Millis) *gorm.DB {
	if until == 0 {
		return db
	}
	return db.Where("id < ?", firstID(until+1))
}

// abandon ends a lane's replays and pending deliveries: all, or those made until a time.
func (t *txn) abandon(lane LaneID, until Millis) (cancelled int64, err error) {
	if err := errors.Join(t.unpack(lane.alone()), madeBy(t.db.Where("lane_id = ?", lane), until).Delete(&Cursor{}).Error); err != nil {
		return 0, err
	}
	result := madeBy(t.store.queueOf(t.db, lane), until).Updates(stateColumns(Cancelled, 0))
	return result.RowsAffected, result.Error
}
