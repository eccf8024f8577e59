package models

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/filter"
)

// maxReplays bounds the replays that one webhook has under way.
const maxReplays = 100

// Replay picks retained events to send again: those of a period, or those with these ids.
type Replay struct {
	Period
	Events []ID
}

// Replay counts the events that a replay picks for a webhook and, unless it is
// a dry run, gives the webhook a second feed with them.
func (s *Store) Replay(ctx context.Context, state LaneState, r Replay, dryRun bool) (count int64, err error) {
	log, err := s.Log(ctx, state.ID.Account())
	if err != nil {
		return 0, err
	}
	// This may take long, and needs no lock: what is not waiting now never will be.
	var feed Feed
	err = use(ctx, s.read, func(db *gorm.DB) error {
		feed, count, err = r.feed(db, log, state.Webhook.Feed(state.Lane))
		return err
	})
	if err != nil || dryRun || count == 0 {
		return count, err
	}
	return count, s.updateLane(ctx, state.ID, func(t *txn, log *Log, _ *Lane, _ *Webhook) error {
		var running int64
		if err := t.db.Model(&Feed{}).Where("lane_id = ?", state.ID).Count(&running).Error; err != nil {
			return err
		}
		if running >= maxReplays {
			return ErrFull
		}
		feed.ID = s.NewID()
		log.Routing++
		return t.db.Create(&feed).Error
	})
}

// feed selects what matches the webhook's filters and is not waiting in its own feed.
func (r Replay) feed(db *gorm.DB, log Log, own Feed) (Feed, int64, error) {
	over, err := r.stretchOf(db, log)
	if err != nil {
		return Feed{}, 0, err
	}
	feed := Feed{LaneID: own.LaneID, Cursor: over.after, Last: over.upTo, Spans: own.Spans.Except(own.Cursor, own.Spans.Latest())}
	if len(r.Events) > 0 {
		return r.pick(db, feed)
	}
	backlogs, err := countBacklogs(db, log.AccountID, []Feed{feed})
	if err != nil {
		return Feed{}, 0, err
	}
	return feed, backlogs[0].Events, nil
}

// pick narrows a feed to the replay's ids.
func (r Replay) pick(db *gorm.DB, feed Feed) (Feed, int64, error) {
	account := feed.LaneID.Account()
	seqs := make([]int64, len(r.Events))
	for i, id := range r.Events {
		seqs[i] = id.seq()
	}
	events, err := eventsAt(db, account, seqs, withoutData)
	picked := map[int64]bool{}
	for _, id := range r.Events {
		if e, found := events[id.seq()]; found && e.ID(account) == id && feed.Wants(&e) {
			picked[e.Seq] = true
		}
	}
	if seqs = slices.Sorted(maps.Keys(picked)); len(seqs) > 0 {
		feed.Cursor, feed.Last, feed.Spans = seqs[0]-1, seqs[len(seqs)-1], filter.Only(seqs)
	}
	return feed, int64(len(seqs)), err
}
