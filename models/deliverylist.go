package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

const (
	// fewLanes is the most lanes for which a list makes one query for each lane. With more, it walks all of the account's deliveries.
	fewLanes = 32
	// fewPending is the most pending deliveries that a list reads from the lanes' queues and sorts. With more, it walks the index of
	// states.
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
	// Sender picks the direct sends of one holder.
	Sender string
	// Before is the last id of the previous page.
	Before ID
	Limit  int
	// from, if it is set, is the lowest id that the query picks.
	from ID
}

// Deliveries returns the newest deliveries that a query picks.
func (s *Store) Deliveries(ctx context.Context, q DeliveryQuery) (found []Delivery, err error) {
	if q.Lanes != nil && len(q.Lanes) == 0 {
		return nil, nil
	}
	err = s.useDeliveries(ctx, webhookLanes(q.Account), func(db *gorm.DB) error {
		if q.Label != "" || q.Sender != "" {
			found, err = s.listLabelled(db, q)
			return err
		}
		parts, err := s.listParts(db, q)
		if err != nil {
			return err
		}
		found, err = readUnion(db, parts)
		return err
	})
	slices.SortFunc(found, newestFirst)
	// A test that is under way is pending but has no due time, so two of the queries may return it.
	found = slices.CompactFunc(found, func(a, b Delivery) bool { return a.ID == b.ID })
	return found[:min(len(found), q.Limit)], err
}

// openStates returns the states that the query picks, if Delivered is not among them.
func (q DeliveryQuery) openStates() []State {
	switch {
	case q.State != nil && *q.State != Delivered:
		return []State{*q.State}
	case q.Open:
		return []State{Pending, Failed}
	default:
		return nil
	}
}

// listParts returns queries that each read a short range of one index. Their results together contain the page.
func (s *Store) listParts(db *gorm.DB, q DeliveryQuery) (parts []*gorm.DB, err error) {
	states := q.openStates()
	if states == nil {
		if q.Lanes == nil || len(q.Lanes) > fewLanes {
			from := s.inOrder(db, q.Account)
			if q.State != nil && s.dialect.shared {
				// Only on MySQL does the index of states have the delivered ones too.
				from = s.dialect.indexed(db, "deliveries_by_state").Where("account_id = ?", q.Account)
			}
			return []*gorm.DB{q.narrow(from, "id")}, nil
		}
		for _, lane := range q.Lanes {
			parts = append(parts, q.narrow(s.finishedOf(db).Where("lane_id = ?", lane), "id"))
		}
		if q.State == nil {
			states = []State{Pending}
		}
	}
	for _, state := range states {
		from := s.inState(db, q.Account, state)
		if state == Pending && q.Lanes != nil {
			// Sorting a short queue is quicker than looking for it among all of the account's pending deliveries.
			var beyond []LaneID
			if err := s.queueOf(db, q.Lanes...).Select("lane_id").Offset(fewPending).Limit(1).Find(&beyond).Error; err != nil {
				return nil, err
			}
			if len(beyond) == 0 {
				from = s.queueOf(db, q.Lanes...)
			}
		}
		parts = append(parts, q.narrow(from, "id"))
	}
	return parts, nil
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

// within adds the query's bounds on a column of ids.
func (q DeliveryQuery) within(db *gorm.DB, id string) *gorm.DB {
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
	return db
}

// narrow adds the query's order, its limit, and all its conditions but
// Label and Sender. id is the column of ids in the index being walked.
func (q DeliveryQuery) narrow(db *gorm.DB, id string) *gorm.DB {
	db = q.within(db, id)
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
