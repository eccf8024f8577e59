package upload

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/waggle/waggle/api"
)

func scanAll(r io.Reader) ([]item, error) {
	var items []item
	for s := newScanner(r, "", ""); ; {
		it, err := s.next()
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return items, err
		}
		items = append(items, it)
	}
}

func TestEveryLayoutGivesTheSameEvents(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		asArray, pretty := rapid.Bool().Draw(t, "array"), rapid.Bool().Draw(t, "pretty")
		text, plain := map[bool]string{true: "["}[asArray], ""
		var data []string
		var lines []int
		for i, note := range rapid.SliceOfN(rapid.String(), 0, 20).Draw(t, "notes") {
			quoted, _ := json.Marshal(note)
			data = append(data, fmt.Sprintf(`{"z":23.80,"a":[%s,"\u00fc\/"]}`, quoted))
			event := jsontext.Value(`{"event":"order.created","DATA":` + data[i] + `}`)
			plain += string(event)
			if pretty {
				_ = event.Indent()
			}
			if asArray && i > 0 {
				text += ","
			}
			text += rapid.SampledFrom([]string{"", "\n", "\n\n", " \t\n "}).Draw(t, "gap")
			lines = append(lines, 1+strings.Count(text, "\n"))
			text += string(event)
		}
		text += map[bool]string{true: "]\n"}[asArray]
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		switch rapid.IntRange(0, 2).Draw(t, "encoding") {
		case 1:
			text = "\ufeff" + text
		case 2:
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}

		got, err := scanAll(iotest.HalfReader(strings.NewReader(text)))
		want, _ := scanAll(strings.NewReader(plain))
		if err != nil || len(got) != len(data) {
			t.Fatalf("got %d of %d events, and %v", len(got), len(data), err)
		}
		for i, it := range got {
			if string(it.event.Data) != data[i] || it.line != lines[i] || it.digest != want[i].digest {
				t.Fatalf("got %s on line %d, want %s on line %d with the same digest", it.event.Data, it.line, data[i], lines[i])
			}
		}
	})
}

func TestFaultsNameTheirLine(t *testing.T) {
	t.Parallel()
	const good = `{"Event":"order.created","Data":{}}`
	for text, want := range map[string]string{
		good + "\n{oops}\n" + good:                       "line 2: invalid JSON: invalid character 'o'",
		good + "\n\n" + good[:len(good)-1] + "\n" + good: "line 3 (event 2): invalid JSON, noticed on line 4",
		good + "\n" + good[:20]:                          "line 2: the input ends in the middle",
		"[\n" + good + ",\n" + good + "\n":               "the input ends in the middle",
		"[\n" + good + ",\n" + good + ",\n]":             "line 4 (event 3): invalid JSON",
		"[\n" + good + "\n" + good + "]":                 "line 3 (event 2): invalid JSON",
		good + ",\n" + good:                              "line 1 (event 2): invalid JSON: invalid character ','",
		good + "\n]":                                     "line 2: invalid JSON",
		"[" + good + ",7]":                               "line 1 (event 2): an event must be a JSON object, not 7",
		"[[" + good + "]]":                               "line 1: an event must be a JSON object",
		`{"Event":"a","Data":{"City":"K` + "\xf6ln\"}}":  "line 1: it is not UTF-8 text",
		`{"Event":"a","Dta":{}}`:                         "line 1: Dta is an unknown member",
		`{"Event":"a"}`:                                  "line 1: the event has no Data",
		`{"OrderNumber":"10001"}`:                        "give --event NAME",

		`{"Event":"a","Data":{"a":"` + strings.Repeat("x", api.MaxDataBytes) + `"}}`: "line 1: the event is too large",
	} {
		if _, err := scanAll(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %s", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestAnEndlessEventIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := scanAll(io.MultiReader(strings.NewReader(`{"Event":"`), endless{})); !errors.Is(err, errTooLarge) {
		t.Fatal(err)
	}
}
