package e2e_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestRegistrationsAsRealClientsWriteThem(t *testing.T) {
	t.Parallel()
	shop, uri := steady.shop(t), rig.NewReceiver(t).URL+"/größe"
	clean := `{"WebHookUri":"` + uri + `","Filters":["order.created"]}`
	beside := func(members string) string { return "{" + members + "," + clean[1:] }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	rig.Check(t, err)
	want := read[api.Webhook](shop.post("/webhooks", clean).is(200))

	for _, tc := range []struct{ name, kind, body string }{
		{"nulls", "application/json", beside(`"Id":null,"Secret":null,"Description":null,"IsPaused":null,"Headers":null,"Properties":null,` +
			`"Format":null,"MaxBatchSize":null,"BatchWindowMs":null,"MaxConcurrency":null,"MaxPerSecond":null,"Ordered":null`)},
		{"empty strings", "application/json", beside(`"Id":"","Secret":"","Description":""`)},
		{"escaped slashes", "application/json", strings.ReplaceAll(clean, "/", `\/`)},
		{"PHP's empty objects", "application/json", beside(`"Headers":[],"Properties":[]`)},
		{"PHP's list", "application/json", strings.Replace(clean, `["order.created"]`, `{"1":"order.created"}`, 1)},
		{"unknown members", "application/json", beside(`"$type":"WebHook","Extra":{"a":[1]}`)},
		{"letter case", "application/json", strings.NewReplacer("WebHookUri", "webhookuri", "Filters", "FILTERS").Replace(clean)},
		{"a BOM and CRLF", "application/json; charset=utf-8", "\ufeff" + strings.ReplaceAll(clean, ",", ",\r\n") + "\r\n"},
		{"UTF-16", "application/json", utf16},
		{"text/json", "text/json", clean},
		{"no content type", "", clean},
		{"curl's default type", "application/x-www-form-urlencoded", clean},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := read[api.Webhook](shop.in(t).with("Content-Type", tc.kind).post("/webhooks", tc.body).is(200))
			got.Warnings = nil
			got.ID, got.Secret, got.CreatedAt = want.ID, want.Secret, want.CreatedAt
			equal(t, "the webhook", got, want)
		})
	}
	equal(t, "null for Filters", shop.hook(`"Filters":null`).Filters, api.List{"*"})
	shop.post("/webhooks", beside("\"Description\":\"K\xf6ln\"")).is(400, "UTF-8")
}

func TestPathsAndNamesIgnoreLetterCase(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook()
	shop.call("POST", "/API/V1/Events/", "\ufeff"+`{"event":"Order.Created","DATA":{"N":1},"idempotencykey":"k"}`).is(202)
	shop.publish(2)
	delivery := idOf(h.drained()[0])

	for _, tc := range []struct{ clean, spelt string }{
		{"/webhooks", "/api/v1/webhooks/"},
		{"/webhooks", "/API/V1/WebHooks"},
		{"/webhooks/filters", "/api/v1/Webhooks/Filters/"},
		{h.path, strings.ToUpper("/api/v1" + h.path + "/")},
		{h.path + "/status", "/api/v1" + h.path + "/Status"},
		{"/deliveries/" + delivery, "/api/v1/Deliveries/" + strings.ToUpper(delivery)},
		{"/deliveries?State=failed", "/api/v1/deliveries/?state=FAILED"},
		{"/deliveries?WebhookId=" + h.ID, "/api/v1/deliveries?webhookID=" + strings.ToUpper(h.ID)},
		{"/deliveries", "/api/v1/deliveries?WebhookId=&State=&Label=&Since=&Until=&After=&Limit="},
		{"/events?Limit=1", "/api/v1/events?LIMIT=1"},
		{"/events?Event=order.created", "/api/v1/events?event=Order.Created"},
	} {
		equal(t, tc.spelt, shop.call("GET", tc.spelt, "").is(200).body, shop.get(tc.clean).is(200).body)
	}
	shop.call("POST", "/api/v1/WEBHOOKS/", object(member("WebHookUri", h.URI))).is(200)
	shop.call("PUT", strings.ToUpper("/api/v1"+h.path), object(member("WebHookUri", h.URI), member("id", h.ID))).is(200)
	shop.call("DELETE", "/api/v1"+h.path+"/", "").is(200)
	shop.call("GET", "/HealthZ/", "").is(200)
	shop.call("HEAD", "/healthz", "").is(200)
}

func TestCallsThatWaggleDoesNotServe(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.get("/orders").is(404, "only", "webhook")
	shop.post("/products/updatestock", `{}`).is(404, "only", "webhook")
	shop.call("GET", "/nothing/here", "").is(404)
	shop.call("PATCH", "/api/v1/webhooks", `{}`).is(405)
	for _, path := range []string{"/webhooks/%00", "/events/xyz", "/deliveries/%ff", "/webhooks/" + strings.Repeat("f", 5000)} {
		shop.get(path).is(404)
	}
}
