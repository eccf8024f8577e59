package models

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"slices"

	"gorm.io/gorm"
)

// State is where a delivery stands. The numbers are stored.
type State int

// The states of a delivery.
const (
	Pending State = iota
	Delivered
	Failed
	Cancelled
)

// notDelivered repeats the condition of the partial index deliveries_by_state,
// which SQLite uses only for a query that has it literally.
const notDelivered = "state <> 1"

// Delivery is one request to a receiver, however often it is sent.
type Delivery struct {
	ID     ID
	LaneID LaneID
	State  State
	// DueAt is when its lane makes the next attempt, and 0 if it makes none.
	DueAt Millis
	// ScheduledAt is when the schedule has its next attempt, and 0 once that is
	// used up. An attempt before that time is outside the schedule.
	ScheduledAt Millis
	// Step counts the attempts that the schedule made, and Attempts all of them.
	Step, Attempts int
	AttemptedAt    Millis
	// Doubtful is set once the receiver may have processed it.
	Doubtful bool
	// Closed is set on one that must never go out again: it was split, or erased.
	Closed bool
	// Size is about that of its body.
	Size int
	// Seqs are the positions of its events, rising. A direct send or a test has a Payload instead.
	Seqs []int64
}

const (
	fixedColumns    = "account_id, id, lane_id, size, reach, seqs"
	deliveryColumns = "id, lane_id, state, COALESCE(due_at, 0), scheduled_at, step, attempts, attempted_at, doubtful, closed, size, seqs"
)

// NewDelivery returns a pending delivery that is due from the time of its id.
func NewDelivery(id ID, lane LaneID, seqs []int64, size int) Delivery {
	return Delivery{ID: id, LaneID: lane, DueAt: id.CreatedAt(), ScheduledAt: LongAgo, Size: size, Seqs: seqs}
}

// pendingRows is for deliveries that have had no attempt.
func pendingRows() bulk {
	return into("INSERT", "deliveries", fixedColumns+", due_at, state, scheduled_at, doubtful, attempts").with("0", "1", "0", "0")
}

// pendingValues returns a row of pendingRows.
func (d *Delivery) pendingValues() []any { return append(d.values(), d.DueAt.orNull()) }

// values returns those of fixedColumns, which never change.
func (d *Delivery) values() []any {
	var reach int64
	if n := len(d.Seqs); n > 0 {
		reach = reachOf(levelOf(d.Seqs[n-1]-d.Seqs[0]), d.Seqs[n-1])
	}
	return append(make([]any, 0, 11), d.LaneID.Account(), d.ID[:], int64(d.LaneID), int64(d.Size), reach, appendSeqs(nil, d.Seqs))
}

func readDeliveries(query *gorm.DB) ([]Delivery, error) {
	var deliveries []Delivery
	err := scan(query.Select(deliveryColumns), func(rows *sql.Rows) error {
		var d Delivery
		var seqs sql.RawBytes
		err := rows.Scan(&d.ID, (*int64)(&d.LaneID), (*int)(&d.State), (*int64)(&d.DueAt), (*int64)(&d.ScheduledAt),
			&d.Step, &d.Attempts, (*int64)(&d.AttemptedAt), &d.Doubtful, &d.Closed, &d.Size, &seqs)
		list := reader{rest: seqs}
		if d.Seqs = list.seqs(); list.damaged {
			return fmt.Errorf("the delivery %s has a damaged list of events", d.ID)
		}
		deliveries = append(deliveries, d)
		return err
	})
	return deliveries, err
}

func (s *Store) deliveries(ctx context.Context, query func(*gorm.DB) *gorm.DB) (deliveries []Delivery, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		deliveries, err = readDeliveries(query(db))
		return err
	})
	return deliveries, err
}

// withIDs queries deliveries by their key.
func withIDs(db *gorm.DB, account int64, ids ...ID) *gorm.DB {
	return db.Table("deliveries").Where("account_id = ? AND id IN ?", account, ids)
}

// Delivery returns one delivery of an account.
func (s *Store) Delivery(ctx context.Context, account int64, id ID) (Delivery, error) {
	if err := s.unpacked(ctx, lanesOf(account)); err != nil {
		return Delivery{}, err
	}
	found, err := s.deliveries(ctx, func(db *gorm.DB) *gorm.DB { return withIDs(db, account, id) })
	if err != nil {
		return Delivery{}, err
	}
	if len(found) == 0 {
		return Delivery{}, ErrNotFound
	}
	return found[0], nil
}

// A delivery's reach is the position of its last event, under a level that
// bounds how far back its first one is: less than 16 to the power of the level.
// So the deliveries that name an event are one short range of reaches for each
// level, with one index entry for a delivery and none for its events.
const levels = 12

func levelOf(distance int64) int { return (bits.Len64(uint64(distance)) + 3) / 4 }

func reachOf(level int, seq int64) int64 { return int64(level)<<48 | seq }

// carrying returns the deliveries that name an event in a stretch of the log.
func (s *Store) carrying(db *gorm.DB, account int64, part stretch) ([]Delivery, error) {
	var found []Delivery
	for level := range levels {
		candidates, err := readDeliveries(s.dialect.indexed(db, "deliveries_by_reach").
			Where("account_id = ? AND reach > ? AND reach < ?", account, reachOf(level, part.after), reachOf(level, part.upTo+1<<(4*level))))
		if err != nil {
			return nil, err
		}
		for _, d := range candidates {
			if i, _ := slices.BinarySearch(d.Seqs, part.after+1); i < len(d.Seqs) && d.Seqs[i] <= part.upTo {
				found = append(found, d)
			}
		}
	}
	return found, nil
}

// DeliveriesOf returns the deliveries that name an event, newest first.
func (s *Store) DeliveriesOf(ctx context.Context, account, seq int64) (deliveries []Delivery, err error) {
	if err := s.unpacked(ctx, lanesOf(account)); err != nil {
		return nil, err
	}
	err = use(ctx, s.read, func(db *gorm.DB) error {
		deliveries, err = s.carrying(db, account, stretch{seq - 1, seq})
		return err
	})
	slices.SortFunc(deliveries, newestFirst)
	return deliveries, err
}

func newestFirst(a, b Delivery) int { return b.ID.Compare(a.ID) }

func idsOf(deliveries []Delivery) []ID {
	ids := make([]ID, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.ID
	}
	return ids
}
