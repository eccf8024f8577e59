package console

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func anyJSON(t *rapid.T, depth int) string {
	text := func() string {
		return rapid.SampledFrom([]string{`""`, `"a"`, `"M\u00fcller"`, `"ü <b>&"`, `"\"}: [\\"`, `"\/"`}).Draw(t, "string")
	}
	kind := rapid.IntRange(0, min(depth+1, 3)).Draw(t, "kind")
	switch kind {
	case 0:
		return text()
	case 1:
		return rapid.SampledFrom([]string{"23.80", "12345678901234567890123", "-0", "1E+2", "true", "null"}).Draw(t, "literal")
	}
	parts := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
	for i := range parts {
		if parts[i] = anyJSON(t, depth-1); kind == 3 {
			parts[i] = text() + ":" + parts[i]
		}
	}
	if kind == 3 {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func TestHighlightChangesOnlyWhiteSpace(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		published := anyJSON(t, 4)
		var shown jsontext.Value
		for _, piece := range highlight(published) {
			shown = append(shown, piece.Text...)
		}
		if err := shown.Compact(); err != nil || string(shown) != published {
			t.Fatalf("%s is shown as %s (%v)", published, shown, err)
		}
	})
}

func TestGistPutsTheMatchFirst(t *testing.T) {
	t.Parallel()
	data := jsontext.Value(`{"Id":7,"Note":null,"Total":23.80,"Paid":true,"Buyer":{"Names":["Anna","M\u00fcller"]}}`)
	first := []member{{"Id", "7", false}, {"Total", "23.80", false}, {"Paid", "true", false}}
	for search, want := range map[string][]member{
		"":       first,
		"absent": first,
		"MÜLL":   append([]member{{"Names", "Müller", true}}, first...),
		"23.8":   {{"Total", "23.80", true}, first[0], first[2]},
	} {
		if got := gist(data, search); !slices.Equal(got, want) {
			t.Errorf("the gist for %q is %v, want %v", search, got, want)
		}
	}
}
