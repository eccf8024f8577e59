package e2e_test

import (
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// sized returns a JSON object of exactly so many bytes.
func sized(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes-8) + `"}` }

// nested returns a JSON object of exactly so many levels.
func nested(levels int) string {
	return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
}

// padded returns a body with white space up to so many bytes.
func padded(body string, bytes int) string { return body + strings.Repeat(" ", bytes-len(body)) }

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	shop, url := steady.shop(t), rig.NewReceiver(t).URL
	order := func(data string) string { return event("order.created", data) }
	send := func(payload string) string { return object(member("Url", url), `"Payload":`+payload) }
	for _, tc := range []struct {
		path     string
		limit    int
		body     func(size int) string
		ok, over int
		word     string
	}{
		{"/events", 10 << 20, func(n int) string { return padded(order(`{}`), n) }, 202, 413, "10 MiB"},
		{"/events", 1000, func(n int) string { return orders("", span(1, n)...) }, 202, 413, "1000"},
		{"/events", 1 << 20, func(n int) string { return order(sized(n)) }, 202, 413, "1 MiB"},
		{"/events", 64, func(n int) string { return order(nested(n)) }, 202, 400, "64"},
		{"/sends", 1 << 20, func(n int) string { return send(sized(n)) }, 202, 413, "1 MiB"},
		{"/sends", 64, func(n int) string { return send(nested(n)) }, 202, 400, "64"},
		{"/tokens", 256 << 10, func(n int) string { return padded(`{}`, n) }, 200, 413, "256 KiB"},
		{"/webhooks", 256 << 10, func(n int) string { return padded(object(member("WebHookUri", url)), n) }, 200, 413, "256 KiB"},
	} {
		stored := func() []string {
			return slices.Concat(ids(shop, "/events?Limit=500"), ids(shop, "/deliveries?Limit=500"))
		}
		before, tooMuch := len(stored()), tc.body(tc.limit+1)
		shop.post(tc.path, tooMuch).is(tc.over, tc.word)
		// Without a Content-Length the body is sent in chunks.
		chunked, err := shop.try("POST", api.Prefix+tc.path, io.MultiReader(strings.NewReader(tooMuch)))
		rig.Check(t, err)
		chunked.is(tc.over, tc.word)
		equal(t, "what is stored after a refusal at "+tc.path, len(stored()), before)
		shop.post(tc.path, tc.body(tc.limit)).is(tc.ok)
	}
	shop.post("/events", order(nested(20_000))).is(400)
}

func TestLargestCallArrives(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook()
	// Quotes and backslashes grow most when a database driver escapes them.
	padding := strings.Repeat(`'\\`, (1<<20-100)/3)
	shop.post("/events", orders(padding, span(1, 10)...)).is(202)
	for i, request := range h.Wait(10) {
		equal(t, "the event is whole", strings.HasSuffix(string(request.Body), `"N":`+encode(i+1)+`,"Note":"`+padding+`"}]}`), true)
	}
}

// repeatPost makes a call so many times, a few at once.
func repeatPost(c *caller, times int, path, body string, check func(answer)) {
	c.t.Helper()
	var calls errgroup.Group
	calls.SetLimit(8)
	for range times {
		calls.Go(func() error {
			a, err := c.try("POST", api.Prefix+path, strings.NewReader(body))
			check(a)
			return err
		})
	}
	rig.Check(c.t, calls.Wait())
}

func TestAnAccountHasAThousandWebhooks(t *testing.T) {
	t.Parallel()
	// So many commits would hold up the other tests on a shared node.
	_, shop := own(t)
	body := object(member("WebHookUri", rig.NewReceiver(t).URL), standard)
	var stored atomic.Int64
	repeatPost(shop, 1010, "/webhooks", body, func(a answer) {
		if a.status == 200 {
			stored.Add(1)
		}
	})
	equal(t, "webhooks stored", stored.Load(), 1000)
	shop.post("/webhooks", body).is(409, "1000")
	shop.delete("/webhooks").is(200)
	equal(t, "webhooks left", len(fetch[[]api.Webhook](shop, "/webhooks")), 0)
	shop.post("/webhooks", body).is(200)
}

// This test runs alone, since it has to call faster than the limit.
func TestCallsThatCallOutAreLimited(t *testing.T) {
	rig.SQLiteOnly(t)
	start, busy := time.Now(), steady.admin(t).newAccount("admin")
	h := busy.hook()
	var passed atomic.Int64
	for path, body := range map[string]string{"/webhooks": object(member("WebHookUri", h.URL)), h.path + "/test": ""} {
		var refusal atomic.Pointer[answer]
		rig.Eventually(t, "a 429 for "+path, func() bool {
			// With no channel set, this call uses up the same allowance and costs next to nothing.
			repeatPost(busy, 200, "/alerts/test", "", func(a answer) {
				switch {
				case a.status == 200:
					passed.Add(1)
				case refusal.Load() == nil:
					if probe, _ := busy.try("POST", api.Prefix+path, strings.NewReader(body)); probe.status == 429 {
						refusal.Store(&probe)
					}
				}
			})
			return refusal.Load() != nil
		})
		equal(t, "Retry-After", refusal.Load().is(429, "100").header.Get("Retry-After"), "1")
	}
	if made := int(passed.Load()) + len(h.Handshakes()) + len(h.Requests()); made < 1000 || float64(made) > 1000+100*time.Since(start).Seconds() {
		t.Errorf("%d calls passed in %v", made, time.Since(start))
	}
	steady.shop(t).hook()
}

// MySQL has a size for each column, and refuses what is longer.
func TestLongestValuesAreStored(t *testing.T) {
	t.Parallel()
	line, name, text := strings.Repeat("😀", 63)+"end", unique("n")+strings.Repeat("n", 86), strings.Repeat("😀", 17_000)
	// This capital is a byte longer in lower case.
	username := unique("u") + strings.Repeat("Ⱥ", 120)
	admin := hasty.admin(t)
	shop := admin.as(read[api.Credentials](admin.post("/accounts", encode(api.AccountRequest{
		Username: username, Password: strings.Repeat("p", 1024), APIKey: line, Scopes: api.List{"webhooks"},
	})).is(200)))
	shop, _ = shop.newKey(line, "webhooks", "publish")
	admin.put("/event-types/"+name, object(member("Display", line), member("Module", line), member("Description", text), `"Example":`+sized(70_000))).is(200, text)

	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Reply(500, text))
	uri := strings.ReplaceAll(padded(receiver.URL+"/", 8<<10), " ", "u")
	shop.register(uri, bpnext, member("Secret", strings.Repeat("😀", 256)), member("Description", text), `"Properties":`+sized(70_000),
		`"Headers":`+object(member("X-Long", strings.Repeat("h", 70_000))), `"Filters":`+encode(append(builtInTypes(), name))).is(200, text)
	shop.put("/secrets/"+name, object(member("Value", strings.Repeat("s", 4096)), member("Module", line))).is(200)
	shop.send(uri, `{}`, member("Label", line), member("Module", line), member("IdempotencyKey", line), member("SigningSecretName", name))
	shop.post("/events", event(name, `{}`, member("Module", line), member("IdempotencyKey", line))).is(202)
	relay := shop.newSource(name, strings.Repeat("s", 64))
	shop.relay(relay, strings.Repeat("s", 64), fromBillbee(line, object(member("Action", line)))).is(200)

	rig.Eventually(t, "both alerts", func() bool { return len(list[api.Alert](shop, "/alerts")) == 2 })
	equal(t, "failed deliveries", len(list[api.Delivery](shop, "/deliveries?State=failed")), 2)
	equal(t, "Description", fetch[[]api.Webhook](shop, "/webhooks")[0].Description, text)
}
