package models

import (
	"context"
	"math"

	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
)

// Endless is the Last of a webhook's own cursor.
const Endless = math.MaxInt64 - blockSize

// Cursor is a position in a log and the events after it that no delivery carries yet:
// a webhook's backlog, or what is left of a replay.
type Cursor struct {
	LaneID LaneID
	// ID names a replay. It is zero for the webhook's own cursor.
	ID       ID
	Position int64 `gorm:"column:cursor_seq"`
	Last     int64 `gorm:"column:last_seq"`
	Spans    filter.Spans
}

// TableName implements GORM's Tabler. Only replays are stored as cursors.
func (Cursor) TableName() string { return "replays" }

// Wants reports whether the event still waits at the cursor, as far as its name can tell.
func (f Cursor) Wants(e *Event) bool {
	return e.Seq > f.Position && e.Seq <= f.Last && !e.Erased() && f.Spans.Match(e.Seq, e.Name)
}

// Selects reports whether the cursor Wants the event, and the event also passes
// the cursor's condition and the grant. Those two may need the event's Data.
func (f Cursor) Selects(e *Event, grant *Grant, parse Parser) bool {
	return f.Wants(e) && grant.Selects(f.Spans.At(e.Seq), e, parse)
}

// wantsOf reports whether the cursor may want some of the events that a tally counts, and whether it surely wants every one.
func (f Cursor) wantsOf(b block, sum tally) (some, every bool) {
	part := b.within(stretch{f.Position, f.Last})
	if part.after >= part.upTo || sum.events == 0 {
		return false, false
	}
	some, every = f.Spans.Over(part.after, part.upTo, sum.name)
	return some, every && part == b.stretch
}

// survey counts the block's events that the cursor surely wants, and reports
// whether there may be more, which only the events themselves can tell.
func (f Cursor) survey(b block) (sure int64, unsure bool) {
	for _, sum := range b.tallies {
		switch some, every := f.wantsOf(b, sum); {
		case every:
			sure += sum.events
		case some:
			unsure = true
		}
	}
	return sure, unsure
}

// Backlog is the events that a cursor still wants.
type Backlog struct {
	Events   int64
	OldestAt Millis
	// Replaying counts the events left in a webhook's replays. They are counted separately, since their age is no sign of trouble.
	Replaying int64
	// OldestReplayingAt is when the oldest of those events was published.
	OldestReplayingAt Millis
}

// Backlogs counts the events that each of some webhooks of one account waits for.
func (s *Store) Backlogs(ctx context.Context, account int64, webhooks []LaneState) (backlogs []Backlog, err error) {
	var cursors []Cursor
	for _, state := range webhooks {
		cursors = append(cursors, state.Cursors()...)
	}
	var counted []Backlog
	err = use(ctx, s.read, func(db *gorm.DB) error {
		counted, err = countBacklogs(db, account, cursors)
		return err
	})
	for i, backlog := range counted {
		if cursors[i].ID == (ID{}) {
			backlogs = append(backlogs, backlog)
		} else {
			backlogs[len(backlogs)-1].addReplay(backlog)
		}
	}
	return backlogs, err
}

// countBacklogs counts each cursor's events from the tallies. It reads the events of a block only where the tallies cannot tell, as when a
// cursor starts, ends or changes its filters there, or to find the time of a cursor's oldest event.
func countBacklogs(db *gorm.DB, account int64, cursors []Cursor) ([]Backlog, error) {
	over := stretch{after: Endless}
	for _, cursor := range cursors {
		over = stretch{min(over.after, cursor.Position), max(over.upTo, cursor.Last)}
	}
	blocks, err := readBlocks(db, account, over)
	if err != nil {
		return nil, err
	}
	backlogs := make([]Backlog, len(cursors))
	for _, b := range blocks {
		var events []Event
		for i, cursor := range cursors {
			sure, unsure := cursor.survey(b)
			if !unsure && (sure == 0 || backlogs[i].Events > 0) {
				backlogs[i].Events += sure
				continue
			}
			if events == nil {
				if events, err = readEvents(db, account, b.within(over), withoutData); err != nil {
					return nil, err
				}
			}
			backlogs[i].add(cursor, events)
		}
	}
	return backlogs, nil
}

func (b *Backlog) addReplay(replay Backlog) {
	if replay.Events > 0 && (b.Replaying == 0 || replay.OldestAt < b.OldestReplayingAt) {
		b.OldestReplayingAt = replay.OldestAt
	}
	b.Replaying += replay.Events
}

func (b *Backlog) add(cursor Cursor, events []Event) {
	for i := range events {
		if cursor.Wants(&events[i]) {
			if b.Events++; b.Events == 1 {
				b.OldestAt = events[i].CreatedAt
			}
		}
	}
}

// Page is all events of a log after one position and up to another.
type Page struct {
	After, UpTo int64
	Events      []Event
}

// lookAhead is how far one query looks for a block worth reading.
const lookAhead = 16 * blockSize

// NextPage reads about the given number of bytes of events after a cursor's position, but not beyond upTo, which must be committed. It
// skips blocks in which the cursor wants nothing, so the page may begin later than the cursor.
func (s *Store) NextPage(ctx context.Context, cursor Cursor, upTo, bytes int64) (Page, error) {
	over := stretch{cursor.Position, min(upTo, cursor.Position+lookAhead)}
	var page Page
	err := s.readEvents(ctx, cursor.LaneID.Account(), over.upTo, func(db *gorm.DB) (complete bool, err error) {
		page, err = readPage(db, cursor, over, bytes)
		return int64(len(page.Events)) == page.UpTo-over.after, err
	})
	return page, err
}

// readPage reads from the first block of a stretch in which the cursor may want something.
func readPage(db *gorm.DB, cursor Cursor, over stretch, bytes int64) (Page, error) {
	blocks, err := readBlocks(db, cursor.LaneID.Account(), over)
	for _, b := range blocks {
		if sure, unsure := cursor.survey(b); sure == 0 && !unsure {
			continue
		}
		part := b.within(over)
		part.upTo = min(part.upTo, part.after+b.pageRows(bytes))
		page := Page{After: part.after, UpTo: part.upTo}
		// The page goes on to the end of its last chunk, so that the next page need not read that chunk again.
		err := scanChunks(part.inOrder(db, cursor.LaneID.Account()), withData, func(c chunk) {
			page.UpTo = max(page.UpTo, min(c.last, over.upTo))
			page.Events = append(page.Events, stretch{page.After, page.UpTo}.trim(c.events)...)
		})
		return page, err
	}
	return Page{After: over.upTo, UpTo: over.upTo}, err
}
