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
	Text TextMatcher
	// Before, where set, is the position at which the previous page ended.
	Before int64
	Limit  int
}

// TextMatcher finds text in an event's Data.
type TextMatcher interface {
	// Literal returns bytes that every match holds, or none.
	Literal() []byte
	Match(data []byte) bool
}

// Events returns a page of events, and the Before of the next page or 0.
func (s *Store) Events(ctx context.Context, account int64, q EventQuery) (events []Event, next int64, err error) {
	log, err := s.Log(ctx, account)
	if err != nil {
		return nil, 0, err
	}
	err = use(ctx, s.read, func(db *gorm.DB) error {
		over, err := q.stretchOf(db, log)
		if err != nil {
			return err
		}
		if q.Before > 0 {
			over.upTo = min(over.upTo, q.Before-1)
		}
		search := eventSearch{EventQuery: q, db: db, account: account, deadline: time.Now().Add(searchBudget)}
		err = search.run(over)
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
		step := stretch{max(over.after, upTo-b.pageRows(searchStepBytes)), upTo}
		query := step.of(s.db, s.account).Order("seq DESC")
		if len(names) < len(b.tallies) {
			query = query.Where("name IN ?", names)
		}
		if s.Text == nil {
			query = query.Limit(s.Limit + 1 - len(s.found))
		} else if literal := s.Text.Literal(); len(literal) > 0 {
			query = query.Where("INSTR(data, ?) > 0", literal)
		}
		if err := scanEvents(query, withData, s.consider); err != nil {
			return err
		}
		upTo = step.after
	}
	return nil
}

func (s *eventSearch) consider(e Event) {
	switch {
	case s.next != 0, s.Text != nil && !s.Text.Match(e.Data):
	case len(s.found) == s.Limit, s.bytes > maxListBytes:
		s.next = e.Seq + 1
	default:
		s.found, s.bytes = append(s.found, e), s.bytes+e.Size
	}
}
