package wire_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/wire"
)

const (
	secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	hexID  = "000102030405060708090a0b0c0d0eff"
	uuid   = "00010203-0405-0607-0809-0a0b0c0d0eff"
	order  = `{"Total":23.80,"Id":12345678901234567890,"Name":"<Müller & \u00fc>"}`
)

func format(name string) wire.Format {
	if f, ok := wire.Lookup(name); ok {
		return f
	}
	return wire.Direct()
}

// message has an event for each data. The empty one is erased.
func message(data ...string) wire.Message {
	m := wire.Message{ID: [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 255}, Attempt: 2}
	at := time.Date(2026, 7, 27, 14, 34, 56, 70_999_999, time.FixedZone("CEST", 7200))
	for _, d := range data {
		e := wire.Event{Name: "order.updated", Module: "shop", At: at}
		if d != "" {
			e.Data = []byte(d)
		}
		m.Events = append(m.Events, e)
	}
	return m
}

// request is what a receiver gets for m.
func request(f wire.Format, m wire.Message, now time.Time, secrets ...string) (http.Header, []byte) {
	h, body := http.Header{}, f.AppendBody(nil, m)
	f.Sign(m, body, secrets, now, h.Add)
	return h, body
}

func TestBodies(t *testing.T) {
	t.Parallel()
	const (
		billbee = `{"Id":"` + uuid + `","Attempt":2,"Properties":{},"Notifications":[`
		bpnext  = `{"id":"` + hexID + `","module":"shop","event":"order.updated",`
		at      = `"timestamp":"2026-07-27T12:34:56.070Z","data":`
	)
	for _, tc := range []struct {
		format string
		data   []string
		want   string
	}{
		{wire.Billbee, []string{order, "{}"}, billbee + `{"Action":"order.updated",` + order[1:] + `,{"Action":"order.updated"}]}`},
		{wire.Billbee, []string{"", `{"a":1}`, ""}, billbee + `{"Action":"order.updated","a":1}]}`},
		{wire.Billbee, []string{""}, billbee + `]}`},
		{wire.BpNexT, []string{order}, bpnext + at + order + "}"},
		{wire.BpNexT, []string{""}, bpnext + at + "{}}"},
		{wire.Standard, []string{order}, `{"type":"order.updated",` + at + order + "}"},
		{wire.Standard, []string{""}, `{"type":"order.updated",` + at + "{}}"},
		{"direct", []string{"[1.0]"}, "[1.0]"},
		{"direct", []string{""}, "{}"},
	} {
		if got := format(tc.format).AppendBody([]byte("kept"), message(tc.data...)); string(got) != "kept"+tc.want {
			t.Errorf("%s:\n got %s\nwant kept%s", tc.format, got, tc.want)
		}
	}
}

// The signatures were worked out with Python's hmac module.
func TestHeaders(t *testing.T) {
	t.Parallel()
	const bpnextSignature = "t=1712345678,v1=4a368319baf66440c4c80666b90198cab3791d09499a5455c366411a1c9d046e"
	for _, tc := range []struct {
		format, id string
		secrets    []string
		want       map[string]string
	}{
		{wire.Billbee, uuid, []string{secret, "old"}, map[string]string{"ms-signature": "sha256=5D8FDD0161A619633ACA0E4300981880780891F75CD361BC42A18F36E1893D9E"}},
		{wire.BpNexT, hexID, []string{secret, "old"}, map[string]string{
			"X-BpNexT-NET-Webhook-Id": hexID, "X-BpNexT-NET-Module": "a  b", "X-BpNexT-NET-Event": "order.updated", "X-BpNexT-NET-Signature": bpnextSignature,
		}},
		{"direct", hexID, []string{secret}, map[string]string{"X-BpNexT-NET-Webhook-Id": hexID, "X-BpNexT-NET-Module": "a  b", "X-BpNexT-NET-Signature": bpnextSignature}},
		{"direct", hexID, nil, map[string]string{"X-BpNexT-NET-Webhook-Id": hexID, "X-BpNexT-NET-Module": "a  b"}},
		{"direct", hexID, []string{""}, map[string]string{"X-BpNexT-NET-Webhook-Id": hexID, "X-BpNexT-NET-Module": "a  b"}},
		{wire.Standard, hexID, []string{secret}, map[string]string{"webhook-id": hexID, "webhook-timestamp": "1712345678", "webhook-signature": "v1,1hkDIai/5nWEdWKrfSu8QB0tcAIuSOfOF93vIJMkTnM="}},
	} {
		m, got := message(order), map[string]string{}
		m.Events[0].Module = "a\r\nb"
		format(tc.format).Sign(m, []byte("{}"), tc.secrets, time.Unix(1712345678, 0), func(name, value string) {
			got[name] = value
			if !wire.Reserved(strings.ToUpper(name)) {
				t.Errorf("%s is not reserved", name)
			}
		})
		tc.want["Content-Type"], tc.want["Idempotency-Key"] = "application/json", tc.id
		if !maps.Equal(got, tc.want) {
			t.Errorf("%s:\n got %v\nwant %v", tc.format, got, tc.want)
		}
	}
	if wire.Reserved("X-Custom-Header") {
		t.Error("a user's header is reserved")
	}
}

func TestCheckSecret(t *testing.T) {
	t.Parallel()
	for candidate, accepted := range map[string]string{
		wire.NewSecret():                    "billbee bpnext standard",
		strings.Repeat("ü", 31):             "",
		strings.Repeat("ü", 32):             "billbee bpnext",
		strings.Repeat("ü", 64):             "billbee bpnext",
		strings.Repeat("A", 64):             "billbee bpnext",
		strings.Repeat("A", 65):             "bpnext",
		strings.Repeat("A", 256):            "bpnext",
		strings.Repeat("A", 257):            "",
		"whsec_AAAA":                        "",
		"whsec_" + strings.Repeat("A", 248): "bpnext standard",
		"whsec_" + strings.Repeat("A", 252): "",
		"whsec_" + strings.Repeat("!", 40):  "billbee bpnext",
		secret + "\n":                       "billbee bpnext",
	} {
		for _, name := range wire.Names() {
			err := format(name).CheckSecret(candidate)
			if (err == nil) != strings.Contains(accepted, name) || err != nil && strings.Contains(err.Error(), candidate) {
				t.Errorf("%s, %q: %v", name, candidate, err)
			}
		}
	}
}

func TestBodyIsBuiltInPlace(t *testing.T) {
	buffer, m := make([]byte, 0, 4096), message(order, order)
	for _, name := range wire.Names() {
		f := format(name)
		if n := testing.AllocsPerRun(10, func() { f.AppendBody(buffer, m) }); n > 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func BenchmarkBuildAndSign(b *testing.B) {
	m := message(`{"Items":[` + strings.Repeat(order+",", 14) + "0]}")
	for _, name := range wire.Names() {
		b.Run(name, func(b *testing.B) {
			f, body, secrets := format(name), []byte(nil), []string{secret}
			b.ReportAllocs()
			for b.Loop() {
				body = f.AppendBody(body[:0], m)
				f.Sign(m, body, secrets, m.Events[0].At, func(string, string) {})
			}
		})
	}
}
