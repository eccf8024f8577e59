package filter_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/waggle/waggle/internal/filter"
)

func TestMatch(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ pattern, matched, missed string }{
		{"*", "order.created ping", ""},
		{" Order.Created\r\n", "order.created", "order.created.late order order.updated"},
		{"ORDER.*", "order.created order.item.added", "order orders.created reorder.created"},
		{"*.created", "order.created order.item.created", "created order.recreated order.created.late"},
		{"order*", "", "order order.created"},
	} {
		set := filter.Set{"other", filter.Normal(tc.pattern)}
		for names, want := range map[string]bool{tc.matched: true, tc.missed: false} {
			for name := range strings.FieldsSeq(names) {
				if set.Match(name) != want {
					t.Errorf("%q matches %s: want %t", tc.pattern, name, want)
				}
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	for _, pattern := range []string{"*", "order.*", "*.created", "order.created", "*.*", ".*", "*.", "", "a*b"} {
		f.Add(pattern, "order.created")
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(name) {
			return
		}
		// One star counts, and only as the whole first or last part.
		expression := regexp.QuoteMeta(pattern)
		if before, ok := strings.CutSuffix("."+pattern, ".*"); ok {
			expression = regexp.QuoteMeta((before + ".")[1:]) + ".*"
		} else if after, ok := strings.CutPrefix(pattern, "*."); ok {
			expression = `.*\.` + regexp.QuoteMeta(after)
		}
		if want := regexp.MustCompile("(?s)^" + expression + "$").MatchString(name); filter.Match(pattern, name) != want {
			t.Fatalf("%q matches %q: want %t", pattern, name, want)
		}
	})
}
