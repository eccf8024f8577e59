package models

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
)

// maxReplays bounds the replays that one webhook has under way.
const maxReplays = 100

// Replay picks retained events to send again: those of a period, or those with these ids.
type Replay struct {
	Period
	Events []ID
}

// Replay counts the events that a replay picks for a webhook and, unless it is
// a dry run, gives the webhook a second cursor with them.
func (s *Store) Replay(ctx context.Context, state LaneState, r Replay, dryRun bool) (count int64, err error) {
	log, err := s.Log(ctx, state.ID.Account())
	if err != nil {
		return 0, err
	}
	// This may take long, and needs no lock: what is not waiting now never will be.
	var cursor Cursor
	err = use(ctx, s.read, func(db *gorm.DB) error {
		cursor, count, err = r.cursor(db, log, state.Webhook.Cursor(state.Lane))
		return err
	})
	if err != nil || dryRun || count == 0 {
		return count, err
	}
	return count, s.updateLane(ctx, state.ID, func(t *txn, log *Log, _ *Lane, _ *Webhook) error {
		var running int64
		if err := t.db.Model(&Cursor{}).Where("lane_id = ?", state.ID).Count(&running).Error; err != nil {
			return err
		}
		if running >= maxReplays {
			return ErrFull
		}
		cursor.ID = s.NewID()
		log.Routing++
		return t.db.Create(&cursor).Error
	})
}

// cursor selects what matches the webhook's filters and is not waiting in its own cursor.
func (r Replay) cursor(db *gorm.DB, log Log, own Cursor) (Cursor, int64, error) {
	over, err := r.stretchOf(db, log)
	if err != nil {
		return Cursor{}, 0, err
	}
	cursor := Cursor{LaneID: own.LaneID, Position: over.after, Last: over.upTo, Spans: own.Spans.Except(own.Position, own.Spans.Latest())}
	if len(r.Events) > 0 {
		return r.pick(db, cursor)
	}
	backlogs, err := countBacklogs(db, log.AccountID, []Cursor{cursor})
	if err != nil {
		return Cursor{}, 0, err
	}
	return cursor, backlogs[0].Events, nil
}

// pick narrows a cursor to the replay's ids.
func (r Replay) pick(db *gorm.DB, cursor Cursor) (Cursor, int64, error) {
	account := cursor.LaneID.Account()
	seqs := make([]int64, len(r.Events))
	for i, id := range r.Events {
		seqs[i] = id.seq()
	}
	events, err := eventsAt(db, account, seqs, withoutData)
	picked := map[int64]bool{}
	for _, id := range r.Events {
		if e, found := events[id.seq()]; found && e.ID(account) == id && cursor.Wants(&e) {
			picked[e.Seq] = true
		}
	}
	if seqs = slices.Sorted(maps.Keys(picked)); len(seqs) > 0 {
		cursor.Position, cursor.Last, cursor.Spans = seqs[0]-1, seqs[len(seqs)-1], filter.Only(seqs)
	}
	return cursor, int64(len(seqs)), err
}
