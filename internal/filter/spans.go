package filter

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"sort"

	"github.com/go-json-experiment/json"
)

// Span is the filters that hold for the events of a log after one position.
type Span struct {
	After   int64
	Filters Set `json:",omitempty"`
	// Unless takes names out of Filters again.
	Unless Set `json:",omitempty"`
}

// Match reports whether the span takes events of this name.
func (s Span) Match(name string) bool {
	return s.Filters.Match(name) && !s.Unless.Match(name)
}

// Spans selects events by position and name. They are sorted by After, and each
// holds up to and including the next one's After. This is how a webhook's
// backlog keeps the filters it was published under.
type Spans []Span

// Value implements driver.Valuer: spans are stored as JSON.
func (s Spans) Value() (driver.Value, error) {
	text, err := json.Marshal([]Span(s))
	return string(text), err
}

// Scan implements sql.Scanner. What cannot be read leaves the spans nil, and
// is no error, so that one damaged row does not fail a query for many.
func (s *Spans) Scan(stored any) error {
	var text sql.Null[[]byte]
	if text.Scan(stored) != nil || json.Unmarshal(text.V, (*[]Span)(s)) != nil {
		*s = nil
	}
	return nil
}

// at returns the index of the span that holds at seq, or -1 before the first.
func (s Spans) at(seq int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].After >= seq }) - 1
}

// Match reports whether the event at seq is selected.
func (s Spans) Match(seq int64, name string) bool {
	i := s.at(seq)
	return i >= 0 && s[i].Match(name)
}

// Over reports whether events of this name are selected at some, and at all,
// positions after one and up to another.
func (s Spans) Over(after, upTo int64, name string) (some, all bool) {
	first := s.at(after + 1)
	all = first >= 0
	for i := max(first, 0); i < len(s) && s[i].After < upTo; i++ {
		match := s[i].Match(name)
		some, all = some || match, all && match
	}
	return some, all
}

// From returns the spans that matter after a position.
func (s Spans) From(after int64) Spans {
	return s[max(s.at(after+1), 0):]
}

// Then returns s with other filters from a position on.
func (s Spans) Then(after int64, filters Set) Spans {
	keep := s.at(after) + 1
	return append(s[:keep:keep], Span{After: after, Filters: filters})
}

// Latest returns the filters that hold for new events.
func (s Spans) Latest() Set {
	if i := s.at(math.MaxInt64); i >= 0 {
		return s[i].Filters
	}
	return nil
}

// Except returns the spans that select what filters match, but for what s
// selects after a position.
func (s Spans) Except(after int64, filters Set) Spans {
	rest := Spans{}.Then(0, filters)
	for _, span := range s.From(after) {
		rest = rest.Then(max(span.After, after), filters)
		rest[len(rest)-1].Unless = span.Filters
	}
	return rest
}

// Only returns the spans that select the events at these rising positions.
func Only(seqs []int64) Spans {
	var spans Spans
	for i, seq := range seqs {
		if i == 0 || seqs[i-1] != seq-1 {
			spans = append(spans, Span{After: seq - 1, Filters: Set{All}})
		}
		if i == len(seqs)-1 || seqs[i+1] != seq+1 {
			spans = append(spans, Span{After: seq})
		}
	}
	return spans
}
