package models

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"
)

// purgeStepBytes bounds the Data that one transaction removes.
const purgeStepBytes = 8 << 20

// purgeEvents removes the old events that no cursor wants and no delivery names.
// It decides without the lock: an event moves from a cursor to a delivery in one
// commit, so reading the cursors first and the deliveries after cannot miss it.
func (s *Store) purgeEvents(ctx context.Context, log Log, before Millis) error {
	var old stretch
	var blocks []block
	err := use(ctx, s.read, func(db *gorm.DB) (err error) {
		if old.upTo, err = seqAt(db, log, before); err == nil && old.upTo > 0 {
			blocks, err = readBlocks(db, log.AccountID, old)
		}
		return err
	})
	if err != nil || len(blocks) == 0 {
		return err
	}
	lanes, err := s.WebhookStates(ctx, log.AccountID)
	if err != nil {
		return err
	}
	var cursors []Cursor
	var selective []selectiveCursor
	for _, lane := range lanes {
		for _, cursor := range lane.Cursors() {
			// What a damaged webhook wants cannot be known, so it keeps all that its names match.
			if lane.Damage == "" && (lane.Webhook.Grant.Limits() || cursor.Spans.Conditional()) {
				selective = append(selective, selectiveCursor{cursor, &lane.Webhook.Grant})
			} else {
				cursors = append(cursors, cursor)
			}
		}
	}
	for _, b := range blocks {
		if err := s.purgeBlock(ctx, log, b, b.within(old), cursors, selective); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) purgeBlock(ctx context.Context, log Log, b block, old stretch, cursors []Cursor, selective []selectiveCursor) error {
	if b.wantedBy(cursors) {
		return nil
	}
	var events []Event
	err := use(ctx, s.read, func(db *gorm.DB) (err error) {
		events, err = readEvents(db, log.AccountID, old, withoutData)
		return err
	})
	if err != nil {
		return err
	}
	// Each webhook may have a delivery for each event, and unnamed reads
	// all of those. So the steps shrink as the number of cursors grows.
	rows := min(purgeStep, int(b.pageRows(purgeStepBytes)), max(10*purgeStep/max(len(cursors)+len(selective), 1), 1))
	for step := range slices.Chunk(events, rows) {
		step = slices.DeleteFunc(step, func(e Event) bool {
			return slices.ContainsFunc(cursors, func(f Cursor) bool { return f.Wants(&e) })
		})
		if step, err = s.unselected(ctx, log.AccountID, step, selective); err != nil {
			return err
		}
		if len(step) == 0 {
			continue
		}
		if step, err = s.unnamed(ctx, log.AccountID, step); err == nil && len(step) > 0 {
			err = s.removeEvents(ctx, log, step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// selectiveCursor is a cursor whose condition or grant may refuse events that its names match.
type selectiveCursor struct {
	Cursor
	grant *Grant
}

// unselected returns those of the events that none of the cursors selects. It reads the Data of those whose names match.
func (s *Store) unselected(ctx context.Context, account int64, events []Event, cursors []selectiveCursor) ([]Event, error) {
	var doubtful []int64
	for i := range events {
		if slices.ContainsFunc(cursors, func(c selectiveCursor) bool { return c.Wants(&events[i]) }) {
			doubtful = append(doubtful, events[i].Seq)
		}
	}
	if len(doubtful) == 0 {
		return events, nil
	}
	stored, err := s.EventsAt(ctx, account, doubtful)
	if err != nil {
		return nil, err
	}
	selected := map[int64]bool{}
	for i := range stored {
		e := &stored[i]
		parse := ParserOf(e)
		selected[e.Seq] = slices.ContainsFunc(cursors, func(c selectiveCursor) bool { return c.Selects(e, c.grant, parse) })
	}
	return slices.DeleteFunc(events, func(e Event) bool { return selected[e.Seq] }), nil
}

// wantedBy reports whether the tallies alone show that some cursor
// waits for each of the block's events, so that none can be removed.
func (b block) wantedBy(cursors []Cursor) bool {
	wanted := false
	for _, sum := range b.tallies {
		if sum.events == 0 {
			continue
		}
		if wanted = slices.ContainsFunc(cursors, func(f Cursor) bool { _, every := f.wantsOf(b, sum); return every }); !wanted {
			break
		}
	}
	return wanted
}

// unnamed returns those of the events, sorted by position, that no delivery names.
func (s *Store) unnamed(ctx context.Context, account int64, events []Event) ([]Event, error) {
	named := map[int64]bool{}
	err := s.useDeliveries(ctx, webhookLanes(account), func(db *gorm.DB) error {
		deliveries, err := s.carrying(db, account, stretch{events[0].Seq - 1, events[len(events)-1].Seq})
		for _, d := range deliveries {
			for _, seq := range d.Seqs {
				named[seq] = true
			}
		}
		return err
	})
	return slices.DeleteFunc(events, func(e Event) bool { return named[e.Seq] }), err
}

// removeEvents removes events, which must all be of one block. It returns ErrStale if the log's Routing has changed since seen, because a
// new replay or grant may want them.
func (s *Store) removeEvents(ctx context.Context, seen Log, events []Event) error {
	seqs := make([]int64, len(events))
	for i, e := range events {
		seqs[i] = e.Seq
	}
	return s.update(ctx, seen.AccountID, func(t *txn, log *Log) error {
		if log.Routing != seen.Routing {
			return ErrStale
		}
		if err := t.moveHorizon(log.AccountID, events[len(events)-1]); err != nil {
			return err
		}
		// The events are read again under the lock, since an erasure or another node may already have subtracted some from their tallies.
		err := t.rewrite(log.AccountID, stretch{seqs[0] - 1, seqs[len(seqs)-1]}, func(stored []Event) []Event {
			return slices.DeleteFunc(stored, func(e Event) bool {
				_, goes := slices.BinarySearch(seqs, e.Seq)
				if goes && !e.Erased() {
					t.count(log, e, -1)
				}
				return goes
			})
		})
		if err != nil {
			return err
		}
		// The block's tallies go once it has no events left. A chunk that overlaps from a neighbouring block may have no event in this one,
		// so two chunks are read.
		whole, left := blockStretch(blockOf(seqs[0])), 0
		err = scanChunks(whole.inOrder(t.db, log.AccountID).Limit(2), withoutData, func(c chunk) { left += len(whole.trim(c.events)) })
		if err != nil || left > 0 {
			return err
		}
		maps.DeleteFunc(t.tallies, func(key tallyKey, _ tally) bool { return key.block == blockOf(seqs[0]) })
		return t.db.Exec("DELETE FROM tallies WHERE account_id = ? AND block = ?", log.AccountID, blockOf(seqs[0])).Error
	})
}
