package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

const (
	// fewLanes is how many lanes are listed by asking each for its newest.
	fewLanes = 32
	// fewPending is how many pending deliveries are listed by sorting them.
	fewPending = 5000
)

// DeliveryQuery picks deliveries of an account. Fields that are empty pick all.
type DeliveryQuery struct {
	Account int64
	Period
	// Lanes picks none if it is empty but not nil.
	Lanes []LaneID
	State *State
	// Open picks only pending and failed ones.
	Open bool
	// NoTests leaves out the tests of webhooks.
	NoTests bool
	Label   string
	// Before is the last id of the previous page.
	Before ID
	Limit  int
	// from is the least id.
	from ID
}

// Deliveries returns the newest deliveries that a query picks.
func (s *Store) Deliveries(ctx context.Context, q DeliveryQuery) ([]Delivery, error) {
	shortQueue, err := s.hasShortQueue(ctx, q)
	if err != nil {
		return nil, err
	}
	var found []Delivery
	for _, part := range s.listParts(q, shortQueue) {
		deliveries, err := s.deliveries(ctx, part)
		if err != nil {
			return nil, err
		}
		found = append(deliveries, found...)
	}
	// Of one that was found twice, the later state stays.
	slices.SortStableFunc(found, newestFirst)
	found = slices.CompactFunc(found, func(a, b Delivery) bool { return a.ID == b.ID })
	return found[:min(len(found), q.Limit)], nil
}

// hasShortQueue reports whether sorting the pending deliveries of the query's
// lanes is quicker than looking for them among all those of the account.
func (s *Store) hasShortQueue(ctx context.Context, q DeliveryQuery) (bool, error) {
	if len(q.Lanes) == 0 {
		return false, nil
	}
	beyond, err := all[LaneID](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return s.queueOf(db, q.Lanes...).Select("lane_id").Offset(fewPending).Limit(1)
	})
	return len(beyond) == 0, err
}

// listParts returns queries that each need little of one index, and together hold the page.
func (s *Store) listParts(q DeliveryQuery, shortQueue bool) []func(*gorm.DB) *gorm.DB {
	var parts []func(*gorm.DB) *gorm.DB
	add := func(id string, from func(*gorm.DB) *gorm.DB) {
		parts = append(parts, func(db *gorm.DB) *gorm.DB { return q.narrow(from(db), id) })
	}
	addState := func(state State) {
		add("id", func(db *gorm.DB) *gorm.DB {
			if state == Pending && shortQueue {
				return s.queueOf(db, q.Lanes...)
			}
			return s.inState(db, q.Account, state)
		})
	}
	switch {
	case q.Lanes != nil && len(q.Lanes) == 0:
	case q.Label != "":
		add("delivery_id", func(db *gorm.DB) *gorm.DB {
			return db.Table("payloads").Joins("CROSS JOIN deliveries").
				Where("payloads.account_id = ? AND label = ? AND deliveries.account_id = payloads.account_id AND id = delivery_id", q.Account, q.Label)
		})
	case q.Open || q.State != nil && *q.State != Delivered:
		for _, state := range []State{Pending, Failed, Cancelled} {
			if q.State == nil && state != Cancelled || q.State != nil && *q.State == state {
				addState(state)
			}
		}
	case q.Lanes != nil && len(q.Lanes) <= fewLanes:
		// The pending ones come first, so that one which finishes meanwhile is found twice, and not never.
		if q.State == nil {
			addState(Pending)
		}
		for _, lane := range q.Lanes {
			add("id", func(db *gorm.DB) *gorm.DB { return s.finishedOf(db).Where("lane_id = ?", lane) })
		}
	default:
		add("id", func(db *gorm.DB) *gorm.DB { return s.inOrder(db, q.Account) })
	}
	return parts
}

func (s *Store) inState(db *gorm.DB, account int64, state State) *gorm.DB {
	return s.dialect.indexed(db, "deliveries_by_state").Where("account_id = ? AND state = ? AND "+notDelivered, account, state)
}

func (s *Store) finishedOf(db *gorm.DB) *gorm.DB {
	return s.dialect.indexed(db, s.dialect.finishedIndex).Where("due_at IS NULL")
}

func (s *Store) inOrder(db *gorm.DB, account int64) *gorm.DB {
	return s.dialect.indexed(db, s.dialect.deliveriesKey).Where("account_id = ?", account)
}

// narrow adds the query's conditions. id is the column of ids in the index being walked.
func (q DeliveryQuery) narrow(db *gorm.DB, id string) *gorm.DB {
	before := q.Before
	if end := firstID(q.Until + 1); q.Until != 0 && (before == ID{} || end.Compare(before) < 0) {
		before = end
	}
	if before != (ID{}) {
		db = db.Where(id+" < ?", before)
	}
	if q.Since != 0 {
		db = db.Where(id+" >= ?", firstID(q.Since))
	}
	if q.from != (ID{}) {
		db = db.Where(id+" >= ?", q.from)
	}
	if q.Lanes != nil {
		db = db.Where("lane_id IN ?", q.Lanes)
	}
	return q.inState(db).Order(id + " DESC").Limit(q.Limit)
}

func (q DeliveryQuery) inState(db *gorm.DB) *gorm.DB {
	if q.State != nil {
		db = db.Where("state = ?", *q.State)
	}
	if q.Open {
		db = db.Where("state IN ?", []State{Pending, Failed})
	}
	if q.NoTests {
		db = db.Where("(reach > 0 OR lane_id & ? <> 0)", directBit)
	}
	return db
}
