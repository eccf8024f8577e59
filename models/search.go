package models

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
	chunkformat "github.com/waggle/waggle/models/internal/chunk"
)

const (
	// searchBudget is how long one page of a search may look.
	searchBudget = 1500 * time.Millisecond
	// searchStepBytes is how much is read between two looks at the clock.
	searchStepBytes = 8 << 20
	// These are how many blocks a search for text reads at once. MySQL mostly waits for its
	// disk, a page at a time, so a search there gains from more workers than there are cores.
	searchWorkers     = 2
	wideSearchWorkers = 10
	// maxListBytes ends a page of events early.
	maxListBytes = 4 << 20
)

// EventQuery asks for a page of an account's events, newest first.
type EventQuery struct {
	Period
	// Pattern is a filter for the events' names.
	Pattern string
	// Text, if it is set, returns a function that reports whether an event's Data matches the search. Each goroutine gets a function of its
	// own.
	Text func() func(data []byte) bool
	// Before, where set, is the position at which the previous page ended.
	Before int64
	Limit  int
}

// Events returns a page of events, and the Before of the next page or 0.
func (s *Store) Events(ctx context.Context, account int64, q EventQuery) (events []Event, next int64, err error) {
	log, err := s.Log(ctx, account)
	if err != nil {
		return nil, 0, err
	}
	err = use(ctx, s.read, func(db *gorm.DB) error {
		workers := 1
		if q.Text != nil {
			if err := s.searches.Acquire(db.Statement.Context, 1); err != nil {
				return err
			}
			defer s.searches.Release(1)
			workers = searchWorkers
			// Only one search at a time may take that many connections.
			if s.dialect.shared && s.wideSearch.TryLock() {
				defer s.wideSearch.Unlock()
				workers = wideSearchWorkers
			}
		}
		over, err := q.stretchOf(db, log)
		if err != nil {
			return err
		}
		if q.Before > 0 {
			over.upTo = min(over.upTo, q.Before-1)
		}
		search := eventSearch{EventQuery: q, db: db, account: account, workers: workers, step: int64(q.Limit) + 1, deadline: time.Now().Add(searchBudget)}
		if err = search.run(over); err == nil && q.Text == nil {
			err = search.addData()
		}
		events, next = search.found, search.next
		return err
	})
	return events, next, err
}

type eventSearch struct {
	EventQuery
	db       *gorm.DB
	account  int64
	workers  int
	deadline time.Time
	accepts  func(data []byte) bool
	// step is how many positions the next query covers. It grows while the page does not fill.
	step int64

	found []Event
	bytes int
	// next is the Before of the next page. It is set once this page has ended and more events may follow.
	next int64
}

func (s *eventSearch) run(over stretch) error {
	for upTo := over.upTo; upTo > over.after && s.next == 0; {
		window := stretch{max(over.after, blockStretch(blockOf(upTo)).upTo-lookAhead), upTo}
		blocks, err := readBlocks(s.db, s.account, window)
		if err != nil {
			return err
		}
		slices.Reverse(blocks)
		for len(blocks) > 0 && s.next == 0 {
			n := min(s.workers, len(blocks))
			if err := s.searchBlocks(blocks[:n], window); err != nil {
				return err
			}
			blocks = blocks[n:]
		}
		upTo = window.after
	}
	return nil
}

// searchBlocks searches each block on a goroutine of its own, and takes what they find in their order.
func (s *eventSearch) searchBlocks(blocks []block, window stretch) error {
	parts := make([]eventSearch, len(blocks))
	var searching errgroup.Group
	for i, b := range blocks {
		part := &parts[i]
		*part = *s
		part.found = nil
		part.Limit -= len(s.found)
		if s.Text != nil {
			part.accepts = s.Text()
		}
		searching.Go(func() error { return part.searchBlock(b, b.within(window)) })
	}
	err := searching.Wait()
	for _, part := range parts {
		for _, e := range part.found {
			s.keep(e)
		}
		s.next = cmp.Or(s.next, part.next)
		s.step = part.step
	}
	return err
}

func (s *eventSearch) searchBlock(b block, over stretch) error {
	var buffer []byte
	if s.Text != nil {
		buffer = make([]byte, chunkformat.MaxBytes)
	}
	var names []string
	for _, sum := range b.tallies {
		if filter.Match(s.Pattern, sum.name) {
			names = append(names, sum.name)
		}
	}
	for upTo := over.upTo; len(names) > 0 && upTo > over.after && s.next == 0; {
		if time.Now().After(s.deadline) {
			s.next = upTo + 1
			break
		}
		part := stretch{max(over.after, upTo-min(s.step, b.pageRows(searchStepBytes))), upTo}
		query, data := part.chunks(s.db, s.account).Order("last_seq DESC"), withoutData
		if len(names) == 1 && len(b.tallies) > 1 {
			query = query.Where("INSTR(heads, ?) > 0", []byte(names[0]))
		}
		if s.Text != nil {
			data = withData
		}
		err := scanChunksInto(buffer, query, data, func(c chunk) {
			for _, e := range slices.Backward(part.trim(c.events)) {
				if s.next == 0 && filter.Match(s.Pattern, e.Name) && (s.Text == nil || s.accepts(e.Data)) {
					// Copying Data lets the rest of the chunk be garbage collected.
					e.Data = slices.Clone(e.Data)
					s.keep(e)
				}
			}
		})
		if err != nil {
			return err
		}
		upTo = part.after
		s.step = min(4*s.step, blockSize)
	}
	return nil
}

// keep adds an event to the page, or ends the page before it.
func (s *eventSearch) keep(e Event) {
	switch {
	case s.next != 0:
	case len(s.found) == s.Limit, s.bytes > maxListBytes:
		s.next = e.Seq + 1
	default:
		s.found = append(s.found, e)
		s.bytes += e.Size
	}
}

// addData reads the Data of the events that were found by name alone. One that has gone meanwhile is left out.
func (s *eventSearch) addData() error {
	seqs := make([]int64, len(s.found))
	for i, e := range s.found {
		seqs[i] = e.Seq
	}
	stored, err := eventsAt(s.db, s.account, seqs, withData)
	s.found = s.found[:0]
	for _, seq := range seqs {
		if e, found := stored[seq]; found {
			s.found = append(s.found, e)
		}
	}
	return err
}
