package wire_test

import (
	"bytes"
	stdjson "encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/wire"
)

// actionCases maps Data to the members that follow a Notification's own Action.
func actionCases() map[string]string {
	return map[string]string{
		`{"Action":"order.updated"}`:                  ``,
		`{"a":1,"ACTION":"Order\u002eUpdated","b":2}`: `,"a":1,"b":2`,
		`{"action":"ship","Action":null}`:             `,"DataAction":"ship","DataAction":null`,
		`{"\u0041cti\u006Fn":["order.updated"]}`:      `,"DataAction":["order.updated"]`,
		`{"a":{"Action":1},"b":"Action"}`:             `,"a":{"Action":1},"b":"Action"`,
		`{"\\u0041ction":1,"x\"Action":2}`:            `,"\\u0041ction":1,"x\"Action":2`,
		`{"\ud800":"\udc00","a":1,"a":2,"Action":1}`:  `,"\ud800":"\udc00","a":1,"a":2,"DataAction":1`,
		`{"Transaction":1,"Actions":2,"Act_ion":3}`:   `,"Transaction":1,"Actions":2,"Act_ion":3`,
	}
}

func notification(data string) string {
	_, rest, _ := strings.Cut(string(format(wire.Billbee).AppendBody(nil, message(data))), `"Notifications":[`)
	return strings.TrimSuffix(rest, "]}")
}

func TestActionRule(t *testing.T) {
	t.Parallel()
	for data, rest := range actionCases() {
		if got, want := notification(data), `{"Action":"order.updated"`+rest+"}"; got != want {
			t.Errorf("%s:\n got %s\nwant %s", data, got, want)
		}
		// Data is sampled at a stride, so the rule must hold at every offset.
		for n := range 12 {
			pad := `"` + strings.Repeat("x", n) + `":0`
			if got, want := notification("{"+pad+","+data[1:]), `{"Action":"order.updated",`+pad+rest+"}"; got != want {
				t.Errorf("%s:\n got %s\nwant %s", data, got, want)
			}
		}
	}
}

// modelNotification states the rule plainly, with another JSON reader.
func modelNotification(data string) string {
	var want strings.Builder
	want.WriteString(`{"Action":"order.updated"`)
	dec := stdjson.NewDecoder(strings.NewReader(data))
	_, _ = dec.Token()
	for dec.More() {
		start := dec.InputOffset()
		name, _ := dec.Token()
		var value stdjson.RawMessage
		_ = dec.Decode(&value)
		var text string
		_ = stdjson.Unmarshal(value, &text)
		switch {
		case !strings.EqualFold(name.(string), "action"):
			want.WriteString("," + strings.TrimPrefix(data[start:dec.InputOffset()], ","))
		case !strings.EqualFold(text, "order.updated"):
			want.WriteString(`,"DataAction":` + string(value))
		}
	}
	return want.String() + "}"
}

func sizeBound(m wire.Message) int {
	bound := wire.EnvelopeSize(m.Properties)
	for _, e := range m.Events {
		bound += wire.NotificationSize(e)
	}
	return bound
}

func FuzzNotification(f *testing.F) {
	for data := range actionCases() {
		f.Add(data, "order.updated")
	}
	f.Add(order, "\"\x00\xff")
	f.Fuzz(func(t *testing.T, data, name string) {
		var compact bytes.Buffer
		if !utf8.ValidString(data) || !strings.HasPrefix(data, "{") || len(data) > 9000 || stdjson.Compact(&compact, []byte(data)) != nil {
			return
		}
		data = compact.String()
		if got, want := notification(data), modelNotification(data); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
		m := message(data)
		m.Attempt, m.Events[0].Name = 9_999_999, name
		if body := format(wire.Billbee).AppendBody(nil, m); !stdjson.Valid(body) || len(body) > sizeBound(m) {
			t.Fatalf("invalid, or over %d bytes: %s", sizeBound(m), body)
		}
	})
}

// object draws compact JSON objects as text, in spellings that re-encoding would change.
func object(depth int, names *rapid.Generator[string]) *rapid.Generator[string] {
	value := rapid.OneOf(text(), actionName(), rapid.SampledFrom([]string{"null", "true", "[]", `"order.updated"`}),
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,3}0)?([eE][+-]?[0-9]{1,3})?`))
	if depth > 0 {
		inner := object(depth-1, rapid.OneOf(text(), actionName()))
		value = rapid.OneOf(value, inner, rapid.Map(inner, func(o string) string { return "[" + o + ",1.0]" }))
	}
	member := rapid.Custom(func(t *rapid.T) string { return names.Draw(t, "name") + ":" + value.Draw(t, "value") })
	return rapid.Map(rapid.SliceOfN(member, 0, 5), func(members []string) string { return "{" + strings.Join(members, ",") + "}" })
}

func text() *rapid.Generator[string] {
	return rapid.StringMatching(`"([a-c <>&ü€😀\x{2028},:{}]|\\["\\/nt]|\\u(00fc|0041|0000|d800|DC00)){0,6}"`)
}

func actionName() *rapid.Generator[string] {
	return rapid.StringMatching(`"([aA]|\\u0041)[cC][tT][iI][oO]([nN]|\\u006[eE])"`)
}

func TestDataAndPropertiesArriveUnchanged(t *testing.T) {
	t.Parallel()
	objects := object(2, text())
	rapid.Check(t, func(t *rapid.T) {
		data, properties := objects.Draw(t, "data"), objects.Draw(t, "properties")
		m := message(data)
		m.Properties = []byte(properties)
		for _, name := range append(wire.Names(), "direct") {
			h, body := request(format(name), m, time.Now(), secret)
			got, err := wire.Parse(h, body)
			if err != nil || string(got.Events[0].Data) != data || !strings.Contains(string(body), data[1:]) {
				t.Fatalf("%s changed the data: %v, %s", name, err, body)
			}
			if name == wire.Billbee && string(got.Properties) != properties {
				t.Fatalf("the properties arrived as %s", got.Properties)
			}
		}
	})
}

func TestBatchesFollowTheRuleWithinTheirBound(t *testing.T) {
	t.Parallel()
	objects := object(1, rapid.OneOf(text(), actionName()))
	rapid.Check(t, func(t *rapid.T) {
		batch := rapid.SliceOfN(objects, 0, 8).Draw(t, "batch")
		m := message(batch...)
		m.Attempt, m.Properties = 9_999_999, []byte(objects.Draw(t, "properties"))
		var want []string
		for _, data := range batch {
			want = append(want, modelNotification(data))
		}
		body := string(format(wire.Billbee).AppendBody(nil, m))
		if !strings.HasSuffix(body, `"Notifications":[`+strings.Join(want, ",")+"]}") || len(body) > sizeBound(m) {
			t.Fatalf("got %s\nwant %s within %d bytes", body, want, sizeBound(m))
		}
	})
}

func TestBoundIsTightForOrdinaryData(t *testing.T) {
	t.Parallel()
	m := message(order, order, order)
	m.Attempt = 9_999_999
	if size := len(format(wire.Billbee).AppendBody(nil, m)); sizeBound(m) != size+len(",") {
		t.Errorf("the bound is %d for %d bytes", sizeBound(m), size)
	}
}
