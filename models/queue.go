package models

import (
	"context"

	"gorm.io/gorm"
)

// QueueOrder says which of a lane's pending deliveries come first.
type QueueOrder int

// The orders of a queue.
const (
	// UntriedFirst has those without an attempt, oldest first, and then the retries by their time.
	UntriedFirst QueueOrder = iota
	// RetriesByTime has only the retries.
	RetriesByTime
	// OldestFailed has the retries by age. Those that failed while others were accepted come last.
	OldestFailed
	// ByAge has all, by their ids.
	ByAge
)

// QueueQuery asks for the first of a lane's pending deliveries, due or not.
type QueueQuery struct {
	Lane  LaneID
	Order QueueOrder
	Limit int
	// After is the id after which ByAge begins.
	After ID
	// ExceptURLs leaves out the direct sends with these URLKeys.
	ExceptURLs []uint32
}

// shortQueue is the most pending deliveries that a ByAge query sorts. A longer queue is read from an index that has it in order.
const shortQueue = 256

func (s *Store) queueOf(db *gorm.DB, lanes ...LaneID) *gorm.DB {
	return s.dialect.indexed(db, "deliveries_by_due").Where("lane_id IN ? AND due_at > 0", lanes)
}

// Queue returns the first of a lane's pending deliveries.
func (s *Store) Queue(ctx context.Context, q QueueQuery) (queue []Delivery, err error) {
	err = s.useDeliveries(ctx, onlyLane(q.Lane), func(db *gorm.DB) error {
		query, err := s.queueQuery(db, q)
		if err != nil {
			return err
		}
		if len(q.ExceptURLs) > 0 {
			query = query.Where("url_key NOT IN ?", q.ExceptURLs)
		}
		queue, err = readDeliveries(query.Limit(q.Limit))
		return err
	})
	return queue, err
}

func (s *Store) queueQuery(db *gorm.DB, q QueueQuery) (*gorm.DB, error) {
	retries := s.dialect.indexed(db, "deliveries_by_due").Where("lane_id = ? AND due_at >= ?", q.Lane, AtOnce)
	switch q.Order {
	case UntriedFirst:
		return s.queueOf(db, q.Lane).Order("due_at, id"), nil
	case RetriesByTime:
		return retries.Order("due_at, id"), nil
	case OldestFailed:
		return retries.Order("isolated, id"), nil
	default:
		// A long queue is walked through the account's index of states, which has it in order.
		var beyond []LaneID
		err := s.queueOf(db, q.Lane).Select("lane_id").Offset(shortQueue).Limit(1).Find(&beyond).Error
		query := s.queueOf(db, q.Lane)
		if len(beyond) > 0 {
			query = s.inState(db, q.Lane.Account(), Pending).Where("lane_id = ?", q.Lane)
		}
		return query.Where("id > ?", q.After).Order("id"), err
	}
}
