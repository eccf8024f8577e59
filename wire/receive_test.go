package wire_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waggle/waggle/wire"
)

func hexMAC(key, text string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil))
}

func TestVendorsFormulas(t *testing.T) {
	t.Parallel()
	const key = "ein Geheimnis mit Umlauten: äöü ß €"
	h, body := request(format(wire.Billbee), message(order), time.Now(), key)
	if !strings.EqualFold(strings.ReplaceAll(h.Get("ms-signature"), "sha256=", ""), hexMAC(key, string(body))) {
		t.Errorf("Billbee's check refuses %v", h)
	}
	for _, now := range []time.Time{time.Now(), time.Now().Add(time.Hour)} {
		h, body = request(format(wire.BpNexT), message(order), now, key)
		var seconds int64
		var v1 string
		_, err := fmt.Sscanf(h.Get("X-BpNexT-NET-Signature"), "t=%d,v1=%s", &seconds, &v1)
		if err != nil || seconds != now.Unix() || v1 != hexMAC(key, fmt.Sprintf("%d.%s", seconds, body)) {
			t.Errorf("BpNexT's check refuses %v", h)
		}
	}
}

func TestStandardWebhooksLibrary(t *testing.T) {
	t.Parallel()
	current := wire.NewSecret()
	h, body := request(format(wire.Standard), message(order), time.Now(), current, secret)
	for key, valid := range map[string]bool{current: true, secret: true, wire.NewSecret(): false} {
		official, err := standardwebhooks.NewWebhook(key)
		if err != nil {
			t.Fatal(err)
		}
		_, ours := wire.Verify(h, body, key, time.Now())
		if theirs := official.Verify(body, h); (theirs == nil) != valid || (ours == nil) != valid {
			t.Errorf("valid is %t, but the library says %v and Verify says %v", valid, theirs, ours)
		}
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	now := time.Unix(1_800_000_000, 0)
	for _, name := range append(wire.Names(), "direct") {
		f, stale := format(name), wire.ErrStale
		if name == wire.Billbee {
			stale = nil
		}
		h, body := request(f, message(order), now, secret)
		for _, tc := range []struct {
			added, secret string
			later         time.Duration
			want          error
		}{
			{"", secret, 0, nil},
			{"", secret, wire.Tolerance, nil},
			{"", secret, -wire.Tolerance, nil},
			{"", secret, wire.Tolerance + time.Second, stale},
			{"", secret, -wire.Tolerance - time.Second, stale},
			{" ", secret, 0, wire.ErrMismatch},
			{"", wire.NewSecret(), 0, wire.ErrMismatch},
		} {
			if got, err := wire.Verify(h, []byte(string(body)+tc.added), tc.secret, now.Add(tc.later)); got != f.Name || !errors.Is(err, tc.want) {
				t.Errorf("%s, %+v: got %s, %v", name, tc, got, err)
			}
		}
		h, body = request(f, message(order), now)
		if _, err := wire.Verify(h, body, secret, now); !errors.Is(err, wire.ErrUnsigned) {
			t.Errorf("%s without a signature: %v", name, err)
		}
	}
}

func header(name, value string) http.Header {
	return http.Header{http.CanonicalHeaderKey(name): {value}}
}

func TestVerifySpellings(t *testing.T) {
	t.Parallel()
	billbee, bpnext := hexMAC(secret, "{}"), hexMAC(secret, "1000.{}")
	for _, tc := range []struct{ name, value, secret, words string }{
		{"ms-signature", "sha256=" + billbee, secret, "<nil>"},
		{"ms-signature", "SHA256-" + strings.ToUpper(billbee), secret, "<nil>"},
		{"ms-signature", billbee, secret, "must be sha256="},
		{"ms-signature", "sha256=" + billbee[:62], secret, "does not match"},
		{"ms-signature", "sha256=" + hexMAC("", "{}"), "", "no secret"},
		{"X-BpNexT-NET-Signature", "v1=00, v1=" + strings.ToUpper(bpnext) + ", t=1000", secret, "<nil>"},
		{"X-BpNexT-NET-Signature", "t=1001,v1=" + bpnext, secret, "does not match"},
		{"X-BpNexT-NET-Signature", "v1=" + bpnext, secret, "must be t="},
		{"X-BpNexT-NET-Signature", "t=now,v1=" + hexMAC(secret, "now.{}"), secret, "Unix seconds"},
		{"webhook-signature", "v1,AAAA", secret, "needs webhook-id"},
	} {
		if _, err := wire.Verify(header(tc.name, tc.value), []byte("{}"), tc.secret, time.Unix(1000, 0)); !strings.Contains(fmt.Sprint(err), tc.words) {
			t.Errorf("%s: %s: got %v, want %s", tc.name, tc.value, err, tc.words)
		}
	}
}

// FuzzVerify holds that no header passes without the right signature in it.
func FuzzVerify(f *testing.F) {
	names := []string{"ms-signature", "X-BpNexT-NET-Signature", "webhook-signature"}
	now := time.Unix(1000, 0)
	for i, name := range wire.Names() {
		h, _ := request(format(name), message(order), now, secret)
		f.Add(h.Get(names[i]))
	}
	f.Add("t=,v1=,,=")
	f.Add("sha256=")
	f.Fuzz(func(t *testing.T, value string) {
		for i, name := range wire.Names() {
			h, body := request(format(name), message(order), now, secret)
			right := strings.ToLower(h.Get(names[i]))
			h.Set(names[i], value)
			if _, err := wire.Verify(h, body, secret, now); err == nil && !strings.Contains(strings.ToLower(value), right[len(right)-44:]) {
				t.Fatalf("%s accepts %q", name, value)
			}
		}
	})
}

func describe(r wire.Received) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s %d %s", r.Format, r.ID, r.Attempt, r.Properties)
	for _, e := range r.Events {
		fmt.Fprintf(&text, " | %s %s %s", e.Name, e.Module, e.Data)
		if !e.At.IsZero() {
			text.WriteString(e.At.Format(" 15:04:05.000"))
		}
	}
	return text.String()
}

func TestParseOwnDeliveries(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		wire.Billbee:  "billbee " + uuid + " 2 {} | order.updated  " + order,
		wire.BpNexT:   "bpnext " + hexID + " 0  | order.updated shop " + order + " 12:34:56.070",
		wire.Standard: "standard " + hexID + " 0  | order.updated  " + order + " 12:34:56.070",
		"direct":      "bpnext " + hexID + " 0  |  shop " + order,
	} {
		h, body := request(format(name), message(order), time.Now(), secret)
		h.Set("Idempotency-Key", "not signed")
		if name == wire.BpNexT {
			h.Set("X-BpNexT-NET-Webhook-Id", "not signed")
		}
		got, err := wire.Parse(h, body)
		clear(body)
		if err != nil || describe(got) != want {
			t.Errorf("got %s, %v\nwant %s", describe(got), err, want)
		}
	}
}

// billbeeBodies maps a body to what Parse makes of it, or to words of its error.
func billbeeBodies() map[string]string {
	return map[string]string{
		"\ufeff{\r\n \"ID\": \"a\", \"attempt\": 3, \"properties\": {\"b\": 1.0}, \"More\": 1, \"notifications\": [\r\n" +
			`{"z": 23.80, "action": "Order.Created", "a": "\u00fc \/", "a": [ 1 ]}]}`: `billbee a 3 {"b":1.0} | order.created  {"z":23.80,"a":"\u00fc \/","a":[1]}`,
		`{"Id":"a","Properties":null,"Notifications":[{"Action":"x"},{"Action":"y","Action":1}]}`: `billbee a 0  | x  {} | y  {"Action":1}`,

		`{"Notifications":[]}`:                             "no Id",
		`{"Id":"a","Notifications":[{"Action":"x"},null]}`: "Notifications[1] must be an object",
		`{"Id":"a","Notifications":[{"Action":7}]}`:        "Notifications[0] must have an Action",
		`{"Id":"a","Notifications":{}}`:                    "not a billbee delivery",
		`[]`:                                               "must be a JSON object",
		`{"Id":`:                                           "not JSON",
		``:                                                 "not JSON",
		"{\"Id\":\"\xfc\"}":                                "not UTF-8",
	}
}

func TestParseBillbee(t *testing.T) {
	t.Parallel()
	for body, want := range billbeeBodies() {
		sent := []byte(body)
		got, err := wire.Parse(header("ms-signature", "x"), sent)
		if err == nil && describe(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %s, %v\nwant %s", body, describe(got), err, want)
		}
		if string(sent) != body {
			t.Errorf("Parse changed the body to %s", sent)
		}
	}
}

func FuzzParse(f *testing.F) {
	for body := range billbeeBodies() {
		f.Add([]byte(body))
	}
	for _, name := range wire.Names() {
		f.Add(format(name).AppendBody(nil, message(order)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, name := range wire.Names() {
			h, _ := request(format(name), message(order), time.Now(), secret)
			got, err := wire.Parse(h, body)
			if err != nil || got.Format == wire.Template {
				continue
			}
			for _, e := range got.Events {
				data := jsontext.Value(e.Data).Clone()
				if got.ID == "" || e.Name == "" || data.Compact() != nil || data.Kind() != '{' || string(data) != string(e.Data) {
					t.Fatalf("%s: not a named, compact object: %s", name, describe(got))
				}
			}
		}
	})
}
