package api_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/waggle/waggle/api"
)

// registrations maps what clients send to what it means.
func registrations() map[string]api.WebhookRequest {
	return map[string]api.WebhookRequest{
		"":      {},
		" \r\n": {},
		`{"webhookuri":"https:\/\/shop.example\/","ISPAUSED":true,"id":"a","Unknown":[1]}`: {URI: "https://shop.example/", IsPaused: true, ID: "a"},
		`{"Id":null,"Secret":null,"IsPaused":null,"Filters":null,"MaxBatchSize":null}`:     {},

		`{"Filters":["a","b"]}`:                    {Filters: api.List{"a", "b"}},
		`{"Filters":{"3":"b","1":"a"}}`:            {Filters: api.List{"b", "a"}},
		`{"Headers":null}`:                         {Headers: api.Headers{}},
		`{"Headers":[ ],"Properties":[]}`:          {Headers: api.Headers{}, Properties: jsontext.Value("[]")},
		`{"Properties":{"b":1.50,"b":"\/"}}`:       {Properties: jsontext.Value(`{"b":1.50,"b":"\/"}`)},
		`{"MaxBatchSize":0,"Ordered":false}`:       {MaxBatchSize: new(0), Ordered: new(false)},
		`{"Headers":{"x-A":"ü","My Name":"b"}}`:    {Headers: api.Headers{"x-A": "ü", "My Name": "b"}},
		`{"Headers":{"a":1.50,"b":true,"c":null}}`: {Headers: api.Headers{"a": "1.50", "b": "true"}},
	}
}

func TestDecodeForeignInEveryEncoding(t *testing.T) {
	t.Parallel()
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for text, want := range registrations() {
			body, _ := saved.NewEncoder().Bytes([]byte(text))
			var got api.WebhookRequest
			if _, err := api.DecodeForeign(body, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s as %s: got %+v, %v", text, saved, got, err)
			}
		}
	}
}

// badRegistrations maps what is refused to the start of the message.
func badRegistrations() map[string]string {
	return map[string]string{
		`[]`:                                    "the body must be an object",
		`{"Secret":1}`:                          "Secret must be a string",
		`{"IsPaused":"yes"}`:                    "IsPaused must be true or false",
		`{"MaxBatchSize":1.5}`:                  "MaxBatchSize must be a whole number",
		`{"MaxBatchSize":1e99}`:                 "MaxBatchSize must be a whole number",
		`{"MaxPerSecond":"1"}`:                  "MaxPerSecond must be a number",
		`{"Filters":"*"}`:                       "Filters must be an array",
		`{"Filters":["a",1]}`:                   "Filters[1] must be a string",
		`{"Filters":{"4":[]}}`:                  "Filters[4] must be a string",
		`{"Headers":["a"]}`:                     "Headers: it must be an object",
		`{"Headers":{"a":["b"]}}`:               "Headers.a: a header's value must be a string",
		`{"Headers":{"a":}}`:                    "invalid JSON at byte 16, in Headers.a",
		`{"Secret":"a",}`:                       "invalid JSON at byte 13",
		`{"Secret":"a"`:                         "invalid JSON at byte 13",
		`{} {}`:                                 "invalid JSON at byte 3",
		`WebHookUri=a`:                          "invalid JSON at byte 0",
		"{\"Description\":\"M\xfcller\"}":       "the JSON cannot be read: it is not UTF-8 text: byte 17 is 0xFC",
		"\ufeff{\"Description\":\"M\xfcller\"}": "the JSON cannot be read: it is not UTF-8",
		"\x1f\x8b\x08\x00\x00":                  "the JSON cannot be read: it is compressed with gzip",
		"PK\x03\x04\xff":                        "the JSON cannot be read: it is application/zip",
		"{\x00}\x00":                            "the JSON cannot be read: it is UTF-32, or UTF-16 without",
		"\xff\xfe\x00\x00{\x00\x00\x00":         "the JSON cannot be read: it is UTF-32",
		`{"Filter":["a"]}`:                      "Filter is an unknown member: did you mean Filters?",
		`{"Filters":["a"],"filters":["b"]}`:     "Filters is given twice",
		`{"Headers":{"a":"1","a":"2"}}`:         "Headers.a: the header is given twice",
	}
}

func wantMessage(t *testing.T, body string, err error, want string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("%s: got %v, want %s", body, err, want)
	}
}

func TestDecodeForeignMessages(t *testing.T) {
	t.Parallel()
	for body, want := range badRegistrations() {
		_, err := api.DecodeForeign([]byte(body), new(api.WebhookRequest))
		wantMessage(t, body, err, want)
	}
}

func FuzzRegistration(f *testing.F) {
	for body := range registrations() {
		f.Add([]byte(body))
	}
	for body := range badRegistrations() {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second api.WebhookRequest
		if _, err := api.DecodeForeign(body, &first); err != nil {
			if text := err.Error(); len(text) > 1000 || !utf8.ValidString(text) || strings.Contains(text, "json: ") && !strings.Contains(string(body), "json: ") {
				t.Fatalf("not fit for the caller: %q", text)
			}
			return
		}
		again, err := json.Marshal(first, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if err == nil {
			_, err = api.DecodeForeign(again, &second)
		}
		first.Properties, second.Properties = nil, nil
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestDecode(t *testing.T) {
	t.Parallel()
	var got api.ReplayRequest
	err := api.Decode([]byte(`{"since":"31.1.2027","Until":null,"eventids":{"1":"a"},"dryRun":true}`), &got)
	want := api.ReplayRequest{Period: api.Period{Since: time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)}, EventIDs: api.List{"a"}, DryRun: true}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for body, want := range map[string]string{
		`{"Sinse":"2027-01-31"}`: "Sinse is an unknown member: did you mean Since?",
		`{"Colour":1}`:           "Colour is an unknown member: the members are Since, Until, EventIds, DryRun",
		`{"Until":""}`:           "Until: it is empty",
		`{"Since":"yesterday"}`:  `Since: "yesterday" is not a time`,
		`{"Since":1800000000}`:   "Since must be a string",
	} {
		wantMessage(t, body, api.Decode([]byte(body), new(api.ReplayRequest)), want)
	}
}

func TestDecodeEvents(t *testing.T) {
	t.Parallel()
	const data = `{"b": 23.80,"b":"\ud800 \/ ü"}`
	const event = `{"event":"a","DATA":` + data + `,"IdempotencyKey":null}`
	array := func(n int) string { return "\r\n[" + strings.TrimSuffix(strings.Repeat(event+",", n), ",") + "]" }
	for body, want := range map[string]string{
		event: "1 false", "\ufeff" + event: "1 false", array(0): "0 true", array(1): "1 true", "\ufeff" + array(api.MaxPublishEvents): "1000 true",
	} {
		sent := []byte(body)
		events, isArray, err := api.DecodeEvents(sent)
		clear(sent)
		if got := fmt.Sprint(len(events), isArray); err != nil || got != want {
			t.Errorf("%.60s: got %s, %v", body, got, err)
		}
		for _, e := range events {
			if e.Event != "a" || string(e.Data) != data {
				t.Fatalf("got %+v", e)
			}
		}
	}
	if _, _, err := api.DecodeEvents([]byte(array(api.MaxPublishEvents + 1))); !errors.Is(err, api.ErrTooManyEvents) {
		t.Errorf("one too many: %v", err)
	}
	for body, want := range map[string]string{
		`{"Payload":{}}`:                               "Payload is an unknown member",
		`[{},{"Payload":{}}]`:                          "[1].Payload is an unknown member",
		`[{},{},{"Event":1}]`:                          "[2].Event must be a string",
		`{"Event":"a","Event":"b"}`:                    "Event is given twice: give it once",
		`[{},{"Data":{},"data":null}]`:                 "[1].data is given twice",
		`{"IdempotencyKey":"a","idempotency_key":"b"}`: "idempotency_key is given twice",
		`{"Event":"a","\u0045vent":"b"}`:               "Event is given twice",
		`[{},7]`:                                       "[1] must be an object",
		`[{"Data":{"a":tru}}]`:                         "invalid JSON at byte 17, in [0].Data.a",
		`[{}`:                                          "invalid JSON at byte 3",
		`[`:                                            "invalid JSON at byte 1",
		`"order.created"`:                              "the body must be an object",
		"{\"Event\":\"a\"}\n{}":                        "invalid JSON at byte 14",
	} {
		_, _, err := api.DecodeEvents([]byte(body))
		wantMessage(t, body, err, want)
	}
}
