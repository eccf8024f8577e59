package gateway

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

func TestSearchFindsTextHoweverItIsSpelt(t *testing.T) {
	const data = `{"Name":"M\u00fcller \u0026 S\u00F6hne","City":"KÖLN","Url":"https:\/\/shop.example\/10001","Note":"say \"hi\"","Total":23.80}`
	for text, want := range map[string]bool{
		"10001": true, "müller & söhne": true, "köln": true, "shop.example/10001": true, `say "hi"`: true, `"total":23.80`: true, "ö": true,
		"10002": false, "muller": false, "23.8,": false, "%": false, "_": false,
	} {
		if got := newSearch(text).match([]byte(data)); got != want {
			t.Errorf("%q: found is %v", text, got)
		}
	}
}

func FuzzMeasureAgreesWithTheParser(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a b" :1}`, `[1,  2]`, `["a b"  ]`, ` 1`, `{"a":"[{ \" \\"}`, "[ [\n[]] ]", `"\\"`, strings.Repeat("[", 70) + strings.Repeat("]", 70)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		compacted := jsontext.Value(text).Clone()
		if compacted.Compact() != nil {
			return
		}
		deepest := 0
		decoder := jsontext.NewDecoder(bytes.NewReader(text), api.Verbatim())
		for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() {
			deepest = max(deepest, decoder.StackDepth())
		}
		if depth, spaced := measure(text); depth != deepest || spaced != (len(compacted) < len(text)) {
			t.Errorf("%q measures %d levels and spaced %v, and has %d", text, depth, spaced, deepest)
		}
	})
}

func FuzzPageCursors(f *testing.F) {
	for _, seed := range []string{"42", "-1", "0", "99999999999999999999", "01a2d4f2-1035-7000-9ce7-9a71ba860057", "01a2d4f2103570009ce79a71ba860057", "' OR 1"} {
		f.Add(seed, 50)
	}
	f.Fuzz(func(t *testing.T, after string, limit int) {
		paging := api.Paging{After: api.Cursor(after), Limit: limit}
		if id, size, err := pageAfterID(paging); err != nil && Explain(err).Kind != Invalid {
			t.Errorf("%q gives %v", after, err)
		} else if err == nil && (size < 1 || size > api.MaxPageSize || after != "" && !strings.EqualFold(id.String(), strings.ReplaceAll(after, "-", ""))) {
			t.Errorf("%q and %d read as %s and %d", after, limit, id, size)
		}
		if query, err := eventQuery(api.EventFilter{}, paging); err != nil && Explain(err).Kind != Invalid {
			t.Errorf("%q gives %v", after, err)
		} else if err == nil && (query.Before > 0) != (after != "") {
			t.Errorf("%q reads as %d", after, query.Before)
		}
	})
}
