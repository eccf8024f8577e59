package filter_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/internal/filter"
)

const logLength = 12

// model holds the filters of every position of a log, one by one.
type model [logLength + 1]filter.Set

func drawSet(t *rapid.T) filter.Set {
	return rapid.SliceOfN(rapid.SampledFrom([]string{"*", "a.*", "*.x", "a.y", "b.y"}), 0, 2).Draw(t, "filters")
}

func drawPosition(t *rapid.T) int64 {
	return rapid.Int64Range(0, logLength-1).Draw(t, "position")
}

// drawSpans changes a webhook's filters a few times.
func drawSpans(t *rapid.T) (spans filter.Spans, m model) {
	for range rapid.IntRange(0, 5).Draw(t, "changes") {
		after, filters := drawPosition(t), drawSet(t)
		before, old := spans, m
		spans = spans.Then(after, filters)
		for seq := after + 1; seq <= logLength; seq++ {
			m[seq] = filters
		}
		// Lanes still read the earlier value.
		wantSelection(t, before, 0, old.match)
	}
	return spans, m
}

func (m model) match(seq int64, name string) bool {
	return m[seq].Match(name)
}

// wantSelection compares Match at every position after one, and Over for every range there.
func wantSelection(t *rapid.T, spans filter.Spans, from int64, want func(seq int64, name string) bool) {
	for _, name := range []string{"a.x", "a.y", "b.x", "b.y"} {
		for after := from; after < logLength; after++ {
			wantSome, wantAll := false, true
			for seq := after + 1; seq <= logLength; seq++ {
				match := want(seq, name)
				wantSome, wantAll = wantSome || match, wantAll && match
				if spans.Match(seq, name) != match {
					t.Fatalf("%v: Match(%d, %s) is not %t", spans, seq, name, match)
				}
				if some, all := spans.Over(after, seq, name); some != wantSome || all != wantAll {
					t.Fatalf("%v: Over(%d, %d, %s) = %t, %t", spans, after, seq, name, some, all)
				}
			}
		}
	}
}

func TestSpansAgreeWithTheModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spans, m := drawSpans(t)
		wantSelection(t, spans, 0, m.match)
		if !slices.Equal(spans.Latest(), m[logLength]) {
			t.Fatalf("%v: Latest is %v", spans, spans.Latest())
		}
		cursor, filters := drawPosition(t), drawSet(t)
		wantSelection(t, spans.From(cursor), cursor, m.match)
		wantSelection(t, spans.Except(cursor, filters), 0, func(seq int64, name string) bool {
			waiting := seq > cursor && m.match(seq, name)
			return filters.Match(name) && !waiting
		})
	})
}

func TestOnly(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		seqs := rapid.SliceOfDistinct(rapid.Int64Range(1, logLength), rapid.ID).Draw(t, "seqs")
		slices.Sort(seqs)
		wantSelection(t, filter.Only(seqs), 0, func(seq int64, _ string) bool { return slices.Contains(seqs, seq) })
	})
}
