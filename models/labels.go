package models

import (
	"slices"

	"gorm.io/gorm"
)

// firstLabelStep is how many deliveries listLabelled looks at in its first step. Each later step is twice as long.
const firstLabelStep = 1000

// listLabelled lists the direct sends with the query's Label or Sender. No index has those
// together with the state. So it walks the matching payloads in steps, and after each step jumps
// to the next send in the wanted state. That skips a long run of sends in other states at once.
func (s *Store) listLabelled(db *gorm.DB, q DeliveryQuery) ([]Delivery, error) {
	labelled := func() *gorm.DB {
		return db.Table("payloads").Where("payloads.account_id = ?", q.Account).Where(&Payload{Label: q.Label, Sender: q.Sender})
	}
	read := func(q DeliveryQuery) ([]Delivery, error) {
		joined := labelled().Joins("CROSS JOIN deliveries").Where("deliveries.account_id = payloads.account_id AND id = delivery_id")
		return readDeliveries(q.narrow(joined, "delivery_id"))
	}
	if q.State == nil && !q.Open {
		return read(q)
	}
	var found []Delivery
	for length := max(firstLabelStep, q.Limit); ; length *= 2 {
		var ends []idRow
		err := q.within(labelled(), "delivery_id").Select("delivery_id AS id").Order("delivery_id DESC").Offset(length).Limit(1).Find(&ends).Error
		if err != nil {
			return nil, err
		}
		step := q
		step.Limit -= len(found)
		if len(ends) > 0 {
			step.from = ends[0].ID
		}
		some, err := read(step)
		found = append(found, some...)
		if err != nil || len(ends) == 0 || len(found) == q.Limit {
			return found, err
		}
		q.Before = ends[0].ID
		next, err := s.newestInState(db, q)
		if err != nil || next == (ID{}) {
			return found, err
		}
		q.Before = next.Plus(1)
	}
}

type idRow struct{ ID ID }

// newestInState returns an id above which no direct send within the query's bounds has
// the query's state, or the zero id if none has.
func (s *Store) newestInState(db *gorm.DB, q DeliveryQuery) (ID, error) {
	newest := func(from *gorm.DB) *gorm.DB {
		return q.within(from, "deliveries.id").Select("deliveries.id").Order("deliveries.id DESC").Limit(1)
	}
	var parts []*gorm.DB
	for _, state := range q.openStates() {
		parts = append(parts, newest(s.inState(db, q.Account, state)))
	}
	if parts == nil {
		// Delivered ones are indexed only by their lanes.
		var lanes []LaneID
		err := ofAccount(db.Table("lanes"), "id", q.Account).Where("id >= ?", FirstLane(q.Account)|directBit).Limit(maxUnionParts+1).Pluck("id", &lanes).Error
		if err != nil || len(lanes) == 0 {
			return ID{}, err
		}
		for _, lane := range lanes {
			parts = append(parts, newest(s.finishedOf(db).Where("lane_id = ?", lane)))
		}
		if len(lanes) > maxUnionParts {
			// A query for each of that many lanes would take longer than just walking on through the account's deliveries.
			parts = []*gorm.DB{newest(s.inOrder(db, q.Account))}
		}
	}
	var rows []idRow
	if err := union(db, parts).Scan(&rows).Error; err != nil || len(rows) == 0 {
		return ID{}, err
	}
	return slices.MaxFunc(rows, func(a, b idRow) int { return a.ID.Compare(b.ID) }).ID, nil
}
