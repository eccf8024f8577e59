package filter

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"slices"
	"sort"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/internal/shape"
)

// Span is the filters that hold for the events of a log after one position.
type Span struct {
	After   int64
	Filters Set `json:",omitempty"`
	// Where is a condition on the events that Filters match.
	Where *shape.Where `json:",omitzero"`
	// Unless excludes events that Filters match: all events with these names or, if UnlessWhere is set, only those that meet it.
	Unless      Set          `json:",omitempty"`
	UnlessWhere *shape.Where `json:",omitzero"`
}

// Match reports whether the span takes events of this name, as far as the name can tell.
func (s Span) Match(name string) bool {
	return s.Filters.Match(name) && (s.UnlessWhere != nil || !s.Unless.Match(name))
}

// Conditional reports whether an event that matches must pass Holds as well.
func (s Span) Conditional() bool { return s.Where != nil || s.UnlessWhere != nil }

// Holds reports whether the span takes an event whose name matches.
func (s Span) Holds(name string, data *shape.Document) bool {
	takenOut := s.Unless.Match(name) && s.UnlessWhere.Holds(data)
	return !takenOut && s.Where.Holds(data)
}

// Spans selects events by position and name. They are sorted by After, and each
// holds up to and including the next one's After. This is how a webhook's
// backlog keeps the filters it was published under.
type Spans []Span

// Value implements driver.Valuer: spans are stored as JSON.
func (s Spans) Value() (driver.Value, error) {
	text, err := json.Marshal([]Span(s), shape.AsPublished())
	return string(text), err
}

// Scan implements sql.Scanner. What cannot be read leaves the spans nil, and
// is no error, so that one damaged row does not fail a query for many.
func (s *Spans) Scan(stored any) error {
	var text sql.Null[[]byte]
	if text.Scan(stored) != nil || json.Unmarshal(text.V, (*[]Span)(s), shape.AsPublished()) != nil {
		*s = nil
	}
	return nil
}

// at returns the index of the span that holds at seq, or -1 before the first.
func (s Spans) at(seq int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].After >= seq }) - 1
}

// At returns the span that holds at seq. Before the first, that is one which takes nothing.
func (s Spans) At(seq int64) Span {
	if i := s.at(seq); i >= 0 {
		return s[i]
	}
	return Span{}
}

// Conditional reports whether any span has a condition.
func (s Spans) Conditional() bool { return slices.ContainsFunc(s, Span.Conditional) }

// Match reports whether the event at seq is selected by its name.
func (s Spans) Match(seq int64, name string) bool {
	i := s.at(seq)
	return i >= 0 && s[i].Match(name)
}

// Over reports whether events of this name are selected at some, and at all, of the positions greater than after and up to upTo.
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
func (s Spans) Then(after int64, filters Set) Spans { return s.ThenWhere(after, filters, nil) }

// ThenWhere is Then with a condition.
func (s Spans) ThenWhere(after int64, filters Set, where *shape.Where) Spans {
	keep := s.at(after) + 1
	return append(s[:keep:keep], Span{After: after, Filters: filters, Where: where})
}

// Latest returns the filters that hold for new events.
func (s Spans) Latest() Set { return s.At(math.MaxInt64).Filters }

// LatestWhere returns the condition that holds for new events.
func (s Spans) LatestWhere() *shape.Where { return s.At(math.MaxInt64).Where }

// Except returns spans that select the events matching filters and the latest condition of s, leaving out those that s itself selects after
// the given position.
func (s Spans) Except(after int64, filters Set) Spans {
	where := s.LatestWhere()
	rest := Spans{}.ThenWhere(0, filters, where)
	for _, span := range s.From(after) {
		rest = rest.ThenWhere(max(span.After, after), filters, where)
		added := &rest[len(rest)-1]
		added.Unless = span.Filters
		if !span.Where.Equal(where) {
			added.UnlessWhere = span.Where
		}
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
