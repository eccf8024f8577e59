package models

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/filter"
)

const (
	// searchBudget is how long one page of a search may look.
	searchBudget = 1500 * time.Millisecond
	// searchStepBytes is how much is read between two looks at the clock.
	searchStepBytes = 8 << 20
	// maxListBytes ends a page of events early.
	maxListBytes = 4 << 20
)

// EventQuery asks for a page of an account's events, newest first.
type EventQuery struct {
	Period
	// Pattern is a filter for the events' names.
	Pattern string
	// Text, where set, must accept an event's Data.
	Text func(data []byte) bool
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
		if q.Text != nil {
			if err := s.searches.Acquire(db.Statement.Context, 1); err != nil {
				return err
			}
			defer s.searches.Release(1)
		}
		over, err := q.stretchOf(db, log)
		if err != nil {
			return err
		}
		if q.Before > 0 {
			over.upTo = min(over.upTo, q.Before-1)
		}
		search := eventSearch{EventQuery: q, db: db, account: account, step: int64(q.Limit) + 1, deadline: time.Now().Add(searchBudget)}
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
	deadline time.Time
	// step is how many positions the next query covers. It grows while the page does not fill.
	step int64

	found []Event
	bytes int
	// next is set when the page is over and the list is not.
	next int64
}

func (s *eventSearch) run(over stretch) error {
	for upTo := over.upTo; upTo > over.after && s.next == 0; {
		window := stretch{max(over.after, blockStretch(blockOf(upTo)).upTo-lookAhead), upTo}
		blocks, err := readBlocks(s.db, s.account, window)
		if err != nil {
			return err
		}
		for _, b := range slices.Backward(blocks) {
			if err := s.searchBlock(b, b.within(window)); err != nil {
				return err
			}
		}
		upTo = window.after
	}
	return nil
}

func (s *eventSearch) searchBlock(b block, over stretch) error {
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
		err := scanChunks(query, data, func(c chunk) {
			for _, e := range slices.Backward(part.trim(c.events)) {
				s.consider(e)
			}
		})
		if err != nil {
			return err
		}
		upTo, s.step = part.after, min(4*s.step, blockSize)
	}
	return nil
}

func (s *eventSearch) consider(e Event) {
	switch {
	case s.next != 0, !filter.Match(s.Pattern, e.Name), s.Text != nil && !s.Text(e.Data):
	case len(s.found) == s.Limit, s.bytes > maxListBytes:
		s.next = e.Seq + 1
	default:
		e.Data = slices.Clone(e.Data)
		s.found, s.bytes = append(s.found, e), s.bytes+e.Size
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
