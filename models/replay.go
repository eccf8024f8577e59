package models

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models/internal/sqlbatch"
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
	// This may take long, and needs no lock: an event that does not wait at the webhook's own cursor now never will.
	var cursor Cursor
	err = use(ctx, s.read, func(db *gorm.DB) error {
		cursor, count, err = r.cursor(db, log, state.Webhook.Cursor(state.Lane), &state.Webhook.Grant)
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
		log.Routing++
		row := sqlbatch.Into("INSERT", "replays", "lane_id, id, cursor_seq, last_seq, spans")
		row.Add(int64(cursor.LaneID), s.NewID(), cursor.Position, cursor.Last, cursor.Spans)
		return t.tx.Write(&row)
	})
}

// cursor returns the replay's cursor and the number of its events: those that match the webhook's filters and do not still wait at its own
// cursor. For a period, the count goes by the events' names alone, and ignores conditions and the grant.
func (r Replay) cursor(db *gorm.DB, log Log, own Cursor, grant *Grant) (Cursor, int64, error) {
	over, err := r.stretchOf(db, log)
	if err != nil {
		return Cursor{}, 0, err
	}
	cursor := Cursor{LaneID: own.LaneID, Position: over.after, Last: over.upTo, Spans: own.Spans.Except(own.Position, own.Spans.Latest())}
	if len(r.Events) > 0 {
		return r.pick(db, cursor, grant)
	}
	backlogs, err := countBacklogs(db, log.AccountID, []Cursor{cursor})
	if err != nil {
		return Cursor{}, 0, err
	}
	return cursor, backlogs[0].Events, nil
}

// pickStep is how many events pick holds in memory at a time.
const pickStep = 100

// pick narrows a cursor to those of the replay's ids that it selects.
func (r Replay) pick(db *gorm.DB, cursor Cursor, grant *Grant) (Cursor, int64, error) {
	account := cursor.LaneID.Account()
	data := withoutData
	if grant.Where != nil || cursor.Spans.Conditional() {
		data = withData
	}
	picked := map[int64]bool{}
	for ids := range slices.Chunk(r.Events, pickStep) {
		seqs := make([]int64, len(ids))
		for i, id := range ids {
			seqs[i] = id.seq()
		}
		events, err := eventsAt(db, account, seqs, data)
		if err != nil {
			return Cursor{}, 0, err
		}
		for _, id := range ids {
			e, found := events[id.seq()]
			if found && e.ID(account) == id && cursor.Selects(&e, grant, ParseEvent) {
				picked[e.Seq] = true
			}
		}
	}
	seqs := slices.Sorted(maps.Keys(picked))
	if len(seqs) > 0 {
		cursor.Position = seqs[0] - 1
		cursor.Last = seqs[len(seqs)-1]
		cursor.Spans = filter.Only(seqs)
	}
	return cursor, int64(len(seqs)), nil
}
