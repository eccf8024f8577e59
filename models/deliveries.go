package models

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"slices"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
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

// A pending delivery that need not wait has one of these two constants as its DueAt, instead of a real time. Each kind is then one range of
// an index, and a wrong clock cannot hold it back.
const (
	// Untried is the DueAt of a delivery that has had no attempt.
	Untried Millis = 1
	// AtOnce is for a retry that goes before all retries that have a real due time.
	AtOnce Millis = 2
)

// Closure is why a delivery must never go out again. The numbers are stored.
type Closure int

// The closures of a delivery.
const (
	NotClosed Closure = iota
	ClosedBySplit
	ClosedByErasure
	ClosedByGrant
)

// Delivery is one request to a receiver, however often it is sent.
type Delivery struct {
	ID     ID
	LaneID LaneID
	// Seqs are the positions of its events, rising. A direct send or a test has a Payload instead.
	// A skip, an erasure or a grant can take events away. Nothing adds any.
	Seqs []int64
	// Size is the approximate size of the request's body, in bytes.
	Size int
	// URLKey tells the URLs of one origin's direct sends apart. It is 0 for a webhook.
	URLKey uint32

	State  State
	Closed Closure
	// DueAt is when its lane makes the next attempt, and 0 if it makes none.
	DueAt Millis
	// ScheduledAt is when the retry schedule calls for the next attempt, and 0 once the
	// schedule is used up. An earlier attempt, such as a probe, does not advance the schedule.
	ScheduledAt Millis
	// Step counts the attempts that the schedule made, and Attempts all of them.
	Step, Attempts int
	AttemptedAt    Millis

	// LastFailure is the number of the delivery's last failed attempt. A lane numbers all its failed attempts in order.
	LastFailure int64
	// Rejections counts the attempts that the receiver itself refused.
	Rejections int
	// Isolated is set once it has failed although the receiver accepted others meanwhile.
	Isolated bool
	// Half is set on a delivery that is one of the two halves of a split batch.
	Half bool
	// Doubtful is set on a batch that the receiver may have processed. Such a batch is never halved automatically. It is stored as set
	// before each send, and only that send's result can clear it.
	Doubtful bool
	// Claim is a random number that identifies the send that last set Doubtful. Only that send may clear it. It is 0 for the first send.
	Claim int64
}

// NewDelivery returns a pending delivery that has had no attempt.
func NewDelivery(id ID, lane LaneID, seqs []int64, size int) Delivery {
	return Delivery{ID: id, LaneID: lane, DueAt: Untried, ScheduledAt: Untried, Size: size, Seqs: seqs}
}

// Splittable reports whether the delivery is a batch of several events.
func (d *Delivery) Splittable() bool { return len(d.Seqs) > 1 }

// IsTest reports whether the delivery is the test of a webhook.
func (d *Delivery) IsTest() bool { return len(d.Seqs) == 0 && !d.LaneID.Direct() }

// Cancel gives the delivery up.
func (d *Delivery) Cancel() {
	d.State = Cancelled
	d.DueAt = 0
	d.ScheduledAt = 0
}

// Split closes a batch, and returns the two deliveries that take its place. Their ids sort right
// after the batch's id, in the order of their events, however often they are halved again.
func (d *Delivery) Split() []Delivery {
	middle := len(d.Seqs) / 2
	half := func(offset int, seqs []int64) Delivery {
		h := NewDelivery(d.ID.Plus(offset), d.LaneID, seqs, d.Size*len(seqs)/len(d.Seqs))
		h.Half = true
		h.Isolated = d.Isolated
		return h
	}
	d.Cancel()
	d.Closed = ClosedBySplit
	return []Delivery{half(1, d.Seqs[:middle]), half(2*middle, d.Seqs[middle:])}
}

const (
	// formedColumns are set when a delivery is formed, and changingColumns change as it is sent.
	formedColumns   = "account_id, id, lane_id, url_key, size, reach, seqs"
	changingColumns = "state, closed, due_at, scheduled_at, step, attempts, attempted_at, last_failure, rejections, isolated, half, doubtful, claim"
	deliveryColumns = "id, lane_id, url_key, size, seqs, " + changingColumns
)

// pendingRows returns the statement that inserts new deliveries. They are about to be sent, so the column doubtful keeps its default of 1.
func pendingRows() sqlbatch.Statement {
	return sqlbatch.Into("INSERT", "deliveries", formedColumns+", due_at, state, scheduled_at, attempts").With("0", "1", "0")
}

// pendingValues returns a row of pendingRows.
func (d *Delivery) pendingValues() []any { return append(d.values(), d.DueAt.orNull()) }

// changedRows returns the statement that inserts or overwrites whole deliveries. They must be new, or have been read in the same
// transaction.
func changedRows(d dialect) sqlbatch.Statement {
	return sqlbatch.Into("INSERT", "deliveries", formedColumns+", "+changingColumns).
		Ending(d.overwrite("account_id, id", "reach, seqs, "+changingColumns))
}

// save writes deliveries when the transaction ends.
func (t *txn) save(deliveries ...Delivery) {
	for i := range deliveries {
		d := &deliveries[i]
		t.rows.changed.Add(append(d.values(), int64(d.State), int64(d.Closed), d.DueAt.orNull(), int64(d.ScheduledAt), int64(d.Step), int64(d.Attempts),
			int64(d.AttemptedAt), d.LastFailure, int64(d.Rejections), d.Isolated, d.Half, d.Doubtful, d.Claim)...)
	}
}

// values returns the delivery's values in the order of formedColumns.
func (d *Delivery) values() []any {
	seqs := chunkformat.AppendPositions(nil, d.Seqs)
	return append(make([]any, 0, 12), d.LaneID.Account(), d.ID[:], int64(d.LaneID), int64(d.URLKey), int64(d.Size), d.reach(), seqs)
}

func readDeliveries(query *gorm.DB) ([]Delivery, error) {
	return scanDeliveries(query.Select(deliveryColumns))
}

// readUnion returns the deliveries of several queries, in one round trip and in any order.
func readUnion(db *gorm.DB, parts []*gorm.DB) ([]Delivery, error) {
	selecting := make([]*gorm.DB, len(parts))
	for i, part := range parts {
		selecting[i] = part.Select(deliveryColumns)
	}
	return scanDeliveries(union(db, selecting))
}

func scanDeliveries(query *gorm.DB) ([]Delivery, error) {
	var deliveries []Delivery
	err := scan(query, func(rows *sql.Rows) error {
		d, err := scanDelivery(rows)
		deliveries = append(deliveries, d)
		return err
	})
	return deliveries, err
}

// scanDelivery reads a row of deliveryColumns.
func scanDelivery(rows *sql.Rows) (d Delivery, err error) {
	var seqs sql.RawBytes
	var dueAt sql.NullInt64
	err = rows.Scan(&d.ID, (*int64)(&d.LaneID), &d.URLKey, &d.Size, &seqs, (*int)(&d.State), (*int)(&d.Closed), &dueAt, (*int64)(&d.ScheduledAt),
		&d.Step, &d.Attempts, (*int64)(&d.AttemptedAt), &d.LastFailure, &d.Rejections, &d.Isolated, &d.Half, &d.Doubtful, &d.Claim)
	if err != nil {
		return d, err
	}
	d.DueAt = Millis(dueAt.Int64)
	d.Seqs, err = chunkformat.ReadPositions(seqs)
	if err != nil {
		return d, fmt.Errorf("%w: the delivery %s: %w", ErrDamaged, d.ID, err)
	}
	return d, nil
}

func (s *Store) deliveries(ctx context.Context, account int64, query func(*gorm.DB) *gorm.DB) (deliveries []Delivery, err error) {
	err = s.useDeliveries(ctx, webhookLanes(account), func(db *gorm.DB) error {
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
	found, err := s.deliveries(ctx, account, func(db *gorm.DB) *gorm.DB { return withIDs(db, account, id) })
	if err != nil {
		return Delivery{}, err
	}
	if len(found) == 0 {
		return Delivery{}, ErrNotFound
	}
	return found[0], nil
}

// The column reach lets the deliveries that carry an event be found with one index entry for each delivery, and none for its events. Its
// low 48 bits are the position of the delivery's last event. The bits above are a level: the first event is less than 16^level positions
// before the last. So the deliveries that may carry an event are one short range of reaches for each level.
const levels = 12

func levelOf(distance int64) int { return (bits.Len64(uint64(distance)) + 3) / 4 }

func reachOf(level int, seq int64) int64 { return int64(level)<<48 | seq }

func (d *Delivery) reach() int64 {
	if len(d.Seqs) == 0 {
		return 0
	}
	first, last := d.Seqs[0], d.Seqs[len(d.Seqs)-1]
	return reachOf(levelOf(last-first), last)
}

// carrying returns the deliveries that name an event in a stretch of the log.
func (s *Store) carrying(db *gorm.DB, account int64, part stretch) ([]Delivery, error) {
	parts := make([]*gorm.DB, levels)
	for level := range parts {
		parts[level] = s.dialect.indexed(db, "deliveries_by_reach").
			Where("account_id = ? AND reach > ? AND reach < ?", account, reachOf(level, part.after), reachOf(level, part.upTo+1<<(4*level)))
	}
	candidates, err := readUnion(db, parts)
	return slices.DeleteFunc(candidates, func(d Delivery) bool {
		i, _ := slices.BinarySearch(d.Seqs, part.after+1)
		return i == len(d.Seqs) || d.Seqs[i] > part.upTo
	}), err
}

// DeliveriesOf returns the deliveries that name an event, newest first.
func (s *Store) DeliveriesOf(ctx context.Context, account, seq int64) (deliveries []Delivery, err error) {
	err = s.useDeliveries(ctx, webhookLanes(account), func(db *gorm.DB) error {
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
