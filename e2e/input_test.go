package e2e_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

func TestEveryRouteTakesWhatIsDescribedAndNothingElse(t *testing.T) {
	t.Parallel()
	doc, _ := description()
	admin := steady.admin(t)
	for _, route := range handlers.Routes() {
		if route.Public {
			continue
		}
		operation := doc.Paths.Find(pathParameter.ReplaceAllString(route.Path, "{$1}")).GetOperation(route.Method)
		var described []string
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == "query" {
				described = append(described, parameter.Value.Name)
			}
		}
		name := route.Method + " " + route.Path
		equal(t, "the parameters of "+name, slices.Sorted(slices.Values(route.Input.Query)), slices.Sorted(slices.Values(described)))
		equal(t, "whether there is a body in "+name, route.Input.Body != nil, operation.RequestBody != nil)

		path := pathParameter.ReplaceAllString(route.Path, "nothing")
		admin.call(route.Method, path+"?Colour=red", "").is(400, "Colour")
		if route.Input.Body == nil {
			admin.call(route.Method, path, `{"Colour":"red"}`).is(400, "no body")
		}
	}
}

func TestMisplacedInputChangesNothing(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(paused)
	shop.publish(1)
	shop.post(h.path+"/skip?Until=2020-01-01", "").is(400, "Until", "body")
	shop.post(h.path+"/skip", `{"Until":""}`).is(400, "Until", "empty")
	shop.post(h.path+"/replay?DryRun=true", `{"Since":"2020-01-01"}`).is(400, "DryRun", "body")
	shop.post(h.path+"/replay", `{"Since":"2020-01-01","DryRun":true,"dryrun":false}`).is(400, "DryRun", "twice")
	shop.call("DELETE", api.Prefix+"/webhooks", object(member("Id", h.ID))).is(400, "/webhooks/{id}")
	shop.call("GET", api.Prefix+"/deliveries", `{"status":"failed"}`).is(400, "State", "query")
	shop.post("/deliveries/cancel", `{"WebhookId":"","State":"pending"}`).is(400, "WebhookId", "empty")
	shop.get("/deliveries?Status=failed").is(400, "did you mean State")
	shop.get("/deliveries?State=failed&state=pending").is(400, "State", "once")
	shop.get("/deliveries?State=failed;Label=a").is(400, "semicolon")
	shop.get("/deliveries?Label=K%F6ln").is(400, "Label", "UTF-8")
	shop.get("/alerts?Since=2020-01-01").is(400, "After, Limit")
	equal(t, "Waiting", h.status().Waiting, 1)

	for _, nothing := range []string{"{}", "[]", "null", "\ufeff{ }\r\n"} {
		shop.call("GET", api.Prefix+"/webhooks?", nothing).is(200, h.ID)
	}
	shop.call("GET", "/healthz?_=1800000000", "").is(200)
}

func TestBatchSettingsOfAFormatWithoutBatches(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	single := shop.hook(`"Format":"standard"`, `"BatchWindowMs":500`)
	holds(t, strings.Join(single.Warnings, "\n"), "BatchWindowMs has no effect")
	shop.patch(single.path, `{"MaxBatchSize":50}`).is(200, "MaxBatchSize has no effect")
	equal(t, "the warnings where there are batches", len(shop.hook(`"BatchWindowMs":500`, `"MaxBatchSize":50`).Warnings), 0)
}

func TestUnknownMembersOfARegistration(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(`"Team":"sales"`, `"Holder":"partner"`)
	holds(t, strings.Join(h.Warnings, "\n"), `"Team" was ignored`, `"Holder" was ignored`)
	shop.register(h.URI, `"Filter":["article.updated"]`).is(400, "did you mean Filters")
	shop.register(h.URI, `"Paused":true`).is(400, "did you mean IsPaused")
	equal(t, "webhooks", len(fetch[[]api.Webhook](shop, "/webhooks")), 1)

	shop.put(h.path, object(member("WebHookUri", h.URI), `"Paused":true`)).is(400, "IsPaused")
	shop.put(h.path, object(member("WebHookUri", h.URI), `"Team":"sales"`)).is(200, `\"Team\" was ignored`)
	equal(t, "the answer to what a GET gave", shop.put(h.path, shop.get(h.path).body).is(200).body, "")
}

func TestIdempotencyKeyHeader(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	keyed := func(key string) *caller { return shop.with(api.HeaderIdempotencyKey, key) }

	first := keyed("one").emit("order.created", `{"N":1}`)
	equal(t, "the repeat", keyed(`"one"`).emit("order.created", `{"N":1}`), api.Published{IDs: first.IDs, Repeated: 1})
	shop.post("/events", event("order.created", `{"N":1}`, `"IdempotencyKey":"one"`)).is(202, first.IDs[0])
	keyed("one").post("/events", event("order.created", `{"N":9}`)).is(409, `"one"`)

	ids := keyed("many").publish(2, 2, 3)
	equal(t, "the repeated array", keyed("many").publish(2, 2, 3), ids)
	for _, other := range [][]int{{2}, {2, 2}, {2, 2, 4}, {2, 2, 3, 4}} {
		keyed("many").post("/events", orders("", other...)).is(409, `"many"`)
	}
	keyed(strings.Repeat("k", 255)).publish(4, 5)
	keyed(strings.Repeat("k", 256)).post("/events", orders("", 6)).is(400, api.HeaderIdempotencyKey)
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 6)

	url := rig.NewReceiver(t).URL
	equal(t, "the repeated send", keyed("one").send(url, `{}`), keyed("one").send(url, `{}`))
	equal(t, "sends stored", len(list[api.Delivery](shop, "/deliveries")), 1)
}

func TestUntilIncludesItsDayOrMinute(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	at := fetch[api.Event](shop, "/events/"+shop.publish(1)[0]).CreatedAt
	h := shop.hook()
	for _, layout := range []string{time.DateOnly, "2.1.2006", "2006-01-02T15:04"} {
		named := at.Format(layout)
		equal(t, "events of "+named, len(list[api.Event](shop, "/events?Since="+named+"&Until="+named)), 1)
		equal(t, "a replay of "+named, shop.count(h.path+"/replay", object(member("Since", named), member("until", named), `"DryRun":true`)), 1)
	}
	before := at.Add(-time.Minute).Format("2006-01-02T15:04")
	equal(t, "events up to the minute before", len(list[api.Event](shop, "/events?Until="+before)), 0)
}

func gzipped(t testing.TB, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	rig.Check(t, err)
	rig.Check(t, writer.Close())
	return packed.String()
}

func TestCompressedBodies(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	packing := shop.with("Content-Encoding", "GZIP")
	large := gzipped(t, orders(strings.Repeat("ü", 200_000), 1, 2))
	packing.post("/events", large).is(202)
	packing.post("/tokens", "").is(200)

	packing.post("/events", gzipped(t, strings.Repeat(" ", api.MaxPublishBytes)+orders("", 3))).is(413, "10 MiB")
	packing.post("/webhooks", gzipped(t, strings.Repeat(" ", api.MaxBodyBytes+1))).is(413, "256 KiB")
	packing.post("/events", large[:len(large)-4]).is(400, "gzip", "cut short")
	packing.post("/events", orders("", 4)).is(400, "Content-Encoding", "not that")
	packing.post("/events", "{}").is(400, "Content-Encoding", "not that")
	packing.post("/events", large+"\n").is(400, "a line break")
	packing.post("/events", large+strings.Repeat("\x00", 20)).is(400, "other bytes after")
	shop.post("/events", large).is(400, "Content-Encoding: gzip")
	refusal := shop.with("Content-Encoding", "br").post("/events", large).is(415, `"br"`)
	equal(t, "Accept-Encoding", refusal.header.Get("Accept-Encoding"), "gzip")
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 2)
}

func TestPasswordSentAsLatin1(t *testing.T) {
	t.Parallel()
	admin := steady.admin(t)
	who := read[api.Credentials](admin.post("/accounts", object(member("Username", unique("shop")), `"Password":"Grüße"`)).is(200))
	admin.as(who).get("/webhooks").is(200)
	who.Password = "Gr\xfc\xdfe"
	admin.as(who).get("/webhooks").is(401, "Latin-1")
	admin.with(api.HeaderAccount, "m\xfcller").get("/webhooks").is(400, "Latin-1")
}

func TestForwardedAddressWithAPort(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	_, admin := own(t, "--trusted-proxies", "127.0.0.1")
	wrong := admin.as(api.Credentials{Username: admin.Username, Password: "stale", APIKey: admin.APIKey})
	for port := range 10 {
		wrong.with("X-Forwarded-For", fmt.Sprintf("192.0.2.1:%d, 127.0.0.1:443", 50000+port)).get("/webhooks").is(401)
	}
	for client, status := range map[string]int{
		"192.0.2.1": http.StatusTooManyRequests, "192.0.2.1:1": http.StatusTooManyRequests,
		"192.0.2.2:50000": http.StatusOK, "[2001:db8::1]:50000": http.StatusOK, "[2001:db8::1]": http.StatusOK,
		"::ffff:192.0.2.1:50000": http.StatusTooManyRequests, "192.0.2.1,": http.StatusTooManyRequests,
	} {
		admin.with("X-Forwarded-For", client).get("/webhooks").is(status)
	}
	for given, logged := range map[string]string{
		"192.0.2.3:1": "192.0.2.3", "2001:db8::2:50000": "2001:db8::2", "2001:db8:1:2:3:4:5:6:5000": "2001:db8:1:2:3:4:5:6", "[fe80::1%3]:5": "fe80::1",
	} {
		wrong.with("X-Forwarded-For", given).get("/webhooks").is(401)
		rig.Eventually(t, "the log to name "+logged, func() bool { return strings.Contains(admin.node.Log(), "client="+logged+"\n") })
	}
}

func TestUploadThatStallsIs408(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	shop := steady.shop(t)
	body, sender := io.Pipe()
	defer sender.Close()
	go func() { _, _ = io.WriteString(sender, "["+strings.Repeat(" ", 20_000)) }()
	a, err := shop.try("POST", api.Prefix+"/events", body)
	rig.Check(t, err)
	a.is(408, "in time")
}
