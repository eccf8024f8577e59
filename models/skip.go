package models

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
)

// Skipped counts what a skip drops.
type Skipped struct {
	// Events counts the events that waited at a cursor, or were taken out of a delivery that also has later ones.
	Events int64
	// Deliveries counts the pending and failed deliveries that were cancelled.
	Deliveries int64
}

// errDryRun rolls back the transactions of a skip that only counts.
const errDryRun RefusalError = "this was a dry run"

// Skip drops the events that a webhook has not got yet: all, or those published until a time.
// It takes them wherever they wait: in its backlog, in its replays, and in pending and failed deliveries.
func (s *Store) Skip(ctx context.Context, id LaneID, until Millis, dryRun bool) (Skipped, error) {
	// The cursors move in the first transaction, so that no new delivery with the skipped events is formed while the later ones go through
	// the deliveries.
	state := skipping{until: until, more: true}
	for first := true; state.more; first = false {
		var next skipping
		err := s.updateLane(ctx, id, func(t *txn, log *Log, lane *Lane, w *Webhook) error {
			// The transaction may run more than once.
			next = state
			if first {
				if err := next.moveCursors(t, log, lane, w); err != nil {
					return err
				}
			}
			if err := next.trimDeliveries(t, id); err != nil || !dryRun {
				return err
			}
			return errDryRun
		})
		if err != nil && !errors.Is(err, errDryRun) {
			return state.Skipped, err
		}
		state = next
	}
	return state.Skipped, nil
}

// skipping is the state that a skip carries from one of its transactions to the next.
type skipping struct {
	Skipped
	until Millis
	// upTo is the last position that is skipped.
	upTo int64
	// after is the last delivery that was looked at, and more is set while others may follow.
	after ID
	more  bool
}

func (s *skipping) moveCursors(t *txn, log *Log, lane *Lane, w *Webhook) error {
	over, err := Period{Until: s.until}.stretchOf(t.db, *log)
	if err != nil {
		return err
	}
	s.upTo = over.upTo
	var replays []Cursor
	if err := t.db.Where("lane_id = ? AND cursor_seq < ?", lane.ID, s.upTo).Find(&replays).Error; err != nil {
		return err
	}
	dropped := append([]Cursor{w.Cursor(*lane)}, replays...)
	for i := range dropped {
		dropped[i].Last = min(dropped[i].Last, s.upTo)
	}
	backlogs, err := countBacklogs(t.db, log.AccountID, dropped)
	if err != nil {
		return err
	}
	for _, backlog := range backlogs {
		s.Events += backlog.Events
	}
	for _, replay := range replays {
		if err := t.moveReplay(replay, s.upTo).Error; err != nil {
			return err
		}
	}
	lane.Cursor = max(lane.Cursor, s.upTo)
	if backlogs[0].Events == 0 {
		return nil
	}
	own := dropped[0]
	return t.createSkip(Skip{LaneID: lane.ID, After: own.Position, Last: own.Last, Spans: own.Spans.From(own.Position)})
}

// trimDeliveries takes the skipped events out of the lane's next repairStep pending and failed deliveries.
func (s *skipping) trimDeliveries(t *txn, lane LaneID) error {
	var open []Delivery
	for _, state := range []State{Pending, Failed} {
		some, err := readDeliveries(t.store.inState(t.db, lane.Account(), state).Where("lane_id = ? AND id > ?", lane, s.after).Order("id").Limit(repairStep))
		if err != nil {
			return err
		}
		open = append(open, some...)
	}
	slices.SortFunc(open, func(a, b Delivery) int { return a.ID.Compare(b.ID) })
	s.more = len(open) >= repairStep
	for _, d := range open[:min(len(open), repairStep)] {
		s.after = d.ID
		if d.IsTest() && (d.State == Failed || s.until != 0 && d.ID.CreatedAt() > s.until) {
			continue
		}
		taken := d.SkipUpTo(s.upTo)
		if d.State == Cancelled {
			s.Deliveries++
			t.save(d)
		} else if len(taken) > 0 {
			s.Events += int64(len(taken))
			t.save(d)
			// The stored answers may quote the removed events, and a later erasure of those would no longer find this delivery. So blank
			// them now.
			if err := t.blankResponses(lane.Account(), []ID{d.ID}); err != nil {
				return err
			}
			if err := t.noteSkipped(lane, taken, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// SkipUpTo takes the events up to a position out of a delivery that has later ones too, and
// returns them. One that has no later ones is cancelled, and keeps its events for a retry by hand.
func (d *Delivery) SkipUpTo(seq int64) (taken []int64) {
	count, _ := slices.BinarySearch(d.Seqs, seq+1)
	if count == len(d.Seqs) {
		d.Cancel()
		return nil
	}
	taken = d.Seqs[:count]
	d.Seqs = d.Seqs[count:]
	return taken
}

// Skip records events that a webhook was to get but that were skipped or erased, and that none of its deliveries lists.
type Skip struct {
	AccountID int64
	ID        ID
	LaneID    LaneID
	// The events are those that Spans selects among the positions after After and up to Last.
	After int64 `gorm:"column:after_seq"`
	Last  int64 `gorm:"column:last_seq"`
	Spans filter.Spans
	// Erased is set if they were left out since they were erased.
	Erased bool
}

// noteSkipped records that the events at some rising positions were taken out of a delivery.
func (t *txn) noteSkipped(lane LaneID, seqs []int64, erased bool) error {
	return t.createSkip(Skip{LaneID: lane, After: seqs[0] - 1, Last: seqs[len(seqs)-1], Spans: filter.Only(seqs), Erased: erased})
}

func (t *txn) createSkip(skip Skip) error {
	skip.AccountID = skip.LaneID.Account()
	skip.ID = t.store.NewID()
	return t.db.Create(&skip).Error
}

// SkipsOf returns the records of the webhooks that have skipped an event, oldest first.
func (s *Store) SkipsOf(ctx context.Context, account int64, event Event) ([]Skip, error) {
	skips, err := all[Skip](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Where("account_id = ? AND last_seq >= ? AND after_seq < ?", account, event.Seq, event.Seq).Order("id")
	})
	return slices.DeleteFunc(skips, func(skip Skip) bool { return !skip.Spans.Match(event.Seq, event.Name) }), err
}
