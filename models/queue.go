package models

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
)

// Tried narrows a lane's queue by whether its deliveries have had an attempt.
type Tried string

// The ways to narrow a queue.
const (
	TriedOrNot Tried = "attempts >= 0"
	TriedOnly  Tried = "attempts > 0"
	NeverTried Tried = "attempts = 0"
)

// QueueQuery asks for the first of a lane's pending deliveries, due or not.
type QueueQuery struct {
	Lane  LaneID
	Tried Tried
	// ByAge orders by creation, and not by DueAt.
	ByAge bool
	Limit int
}

func (s *Store) queueOf(db *gorm.DB, lanes ...LaneID) *gorm.DB {
	return s.dialect.indexed(db, "deliveries_by_due").Where("lane_id IN ? AND due_at > 0", lanes)
}

// Queue returns the first of a lane's pending deliveries.
func (s *Store) Queue(ctx context.Context, q QueueQuery) ([]Delivery, error) {
	if !q.Lane.Direct() {
		if err := s.unpacked(ctx, q.Lane.alone()); err != nil {
			return nil, err
		}
	}
	order := "due_at, id"
	if q.ByAge {
		order = "id"
	}
	return s.deliveries(ctx, func(db *gorm.DB) *gorm.DB {
		return s.queueOf(db, q.Lane).Where(string(q.Tried)).Order(order).Limit(q.Limit)
	})
}

// QueueLengths counts the pending deliveries of some lanes.
func (s *Store) QueueLengths(ctx context.Context, lanes []LaneState) (map[LaneID]int64, error) {
	var busy []LaneID
	for _, lane := range lanes {
		if lane.DueAt != 0 {
			busy = append(busy, lane.ID)
		}
	}
	lengths := map[LaneID]int64{}
	if len(busy) == 0 {
		return lengths, nil
	}
	if err := s.unpacked(ctx, spanOf(busy[0].Account(), busy)); err != nil {
		return nil, err
	}
	return lengths, use(ctx, s.read, func(db *gorm.DB) error {
		query := s.queueOf(db, busy...).Select("lane_id, COUNT(*)").Group("lane_id")
		return scan(query, func(rows *sql.Rows) error {
			var lane LaneID
			var length int64
			err := rows.Scan(&lane, &length)
			lengths[lane] = length
			return err
		})
	})
}
