package e2e_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

const aSecret = "a-secret-of-exactly-32-character"

func TestRegistrationDefaults(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	equal(t, "no webhooks", strings.TrimSpace(shop.get("/webhooks").is(200).body), "[]")

	uri := strings.Replace(rig.NewReceiver(t).URL, "http", "HTTP", 1) + "/In/%c3%bc/../x?b=2&a=1"
	const ignored = "0123456789abcdef0123456789abcdef"
	created := shop.register(uri, member("Id", ignored)).is(200)
	got := read[api.Webhook](created)
	if got.ID == ignored || !strings.HasSuffix(created.header.Get("Location"), "/api/v1/webhooks/"+got.ID) {
		t.Errorf("the Id is %s, and Location %s", got.ID, created.header.Get("Location"))
	}
	encoded, prefixed := strings.CutPrefix(got.Secret, "whsec_")
	if key, err := base64.StdEncoding.DecodeString(encoded); !prefixed || err != nil || len(key) != 32 {
		t.Errorf("the generated secret is %q", got.Secret)
	}
	want := api.Webhook{
		ID: got.ID, URI: uri, Secret: got.Secret, Filters: api.List{"*"}, Headers: api.Headers{}, Properties: []byte("{}"),
		Format: "billbee", MaxBatchSize: 100, MaxConcurrency: 1, Holder: "owner", CreatedAt: got.CreatedAt,
		Shape: api.Shape{Where: []byte("{}"), Only: api.List{}, Omit: api.List{}},
	}
	holds(t, strings.Join(got.Warnings, "\n"), `"Id" was ignored`)
	got.Warnings = nil
	equal(t, "the new webhook", got, want)
	want.Secret = strings.Repeat("*", 32)
	equal(t, "the webhook, read later", fetch[api.Webhook](shop, "/webhooks/"+got.ID), want)
	equal(t, "the list", fetch[[]api.Webhook](shop, "/webhooks"), []api.Webhook{want})

	shop.register(uri).is(200)
	equal(t, "equal registrations", len(fetch[[]api.Webhook](shop, "/webhooks")), 2)
	equal(t, "MaxConcurrency of bpnext", shop.hook(bpnext).MaxConcurrency, 16)
	equal(t, "MaxConcurrency of standard", shop.hook(standard).MaxConcurrency, 16)
}

func TestRegistrationRules(t *testing.T) {
	t.Parallel()
	shop, receiver := steady.shop(t), rig.NewReceiver(t)
	secret := func(text string, n int) string { return member("Secret", strings.Repeat(text, n)) }
	accepted := 0
	for _, tc := range []struct{ members, refusal string }{
		{secret("s", 32), ""},
		{secret("ü", 64), ""},
		{secret("s", 256) + "," + bpnext, ""},
		{`"MaxBatchSize":1000,"MaxConcurrency":256,"MaxPerSecond":0.5,"BatchWindowMs":250,"Ordered":true`, ""},
		{`"Format":"BpNexT"`, ""},
		{secret("s", 31), "Secret"},
		{secret("s", 65), "Secret"},
		{secret("s", 257) + "," + bpnext, "Secret"},
		{secret("*", 32), "Secret"},
		{secret("s", 40) + "," + standard, "whsec_"},
		{`"Secret":12`, "Secret"},
		{`"Format":"svix"`, "Format standard"},
		{`"MaxBatchSize":0`, "MaxBatchSize"},
		{`"MaxBatchSize":1001`, "MaxBatchSize"},
		{`"MaxBatchSize":1.5`, "MaxBatchSize"},
		{`"BatchWindowMs":-1`, "BatchWindowMs"},
		{`"BatchWindowMs":9223372036854775807`, "BatchWindowMs"},
		{`"MaxConcurrency":0`, "MaxConcurrency"},
		{`"MaxConcurrency":257`, "MaxConcurrency"},
		{`"MaxPerSecond":-1`, "MaxPerSecond"},
		{`"IsPaused":"yes"`, "IsPaused"},
		{`"Filters":["order.updatd"]`, "order.updatd order.updated"},
		{`"Filters":["ordr.*"]`, "ordr.* order."},
		{`"Filters":["*.deleted"]`, "*.deleted"},
		{`"Filters":"order.created"`, "Filters"},
		{`"Headers":{"X-Shop":"a\r\nX-Evil: 1"}`, "Headers"},
		{`"Headers":{"X-Shop":"a\n"}`, "Headers"},
		{`"Headers":{"X\r-Shop":"a"}`, "Headers"},
		{`"Headers":["X-Shop"]`, "Headers"},
		{`"Properties":[1]`, "Properties"},
		{`"Properties":"text"`, "Properties"},
	} {
		if a := shop.register(receiver.URL, tc.members); tc.refusal == "" {
			a.is(200)
			accepted++
		} else if a.status != 400 {
			t.Errorf("with %s, %s", tc.members, a)
		} else {
			a.is(400, strings.Fields(tc.refusal)...)
		}
	}
	host := strings.TrimPrefix(receiver.URL, "http://")
	for _, uri := range []string{"", "/hook", host, "ftp://" + host, "http://", receiver.URL + "/a\r\nb"} {
		shop.register(uri).is(400, "WebHookUri")
	}
	shop.post("/webhooks", `{"WebHookUri":`).is(400, "JSON")
	shop.post("/webhooks", `[]`).is(400, "object")
	equal(t, "webhooks stored", len(fetch[[]api.Webhook](shop, "/webhooks")), accepted)
}

func TestUpdateReplacesBillbeesFieldsAndKeepsWagglesOwn(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(bpnext, member("Secret", aSecret), paused, `"Description":"Köln","Filters":["order.*"],"Headers":{"X-A":"1"},"Properties":{"a":1}`,
		`"MaxBatchSize":7,"BatchWindowMs":5,"MaxConcurrency":3,"MaxPerSecond":900,"Ordered":true`)
	want := h.stored()

	// This is what a client that reads, changes and writes back does.
	shop.put(h.path, shop.get(h.path).body).is(200)
	equal(t, "after writing it back", h.stored(), want)

	shop.put(h.path, object(member("WebHookUri", h.URI), member("Id", strings.Repeat("0", 32)))).is(400, "Id")
	shop.put(h.path, object(member("WebHookUri", h.URI), standard)).is(400, "Format")
	shop.put(h.path, `{}`).is(400, "WebHookUri")
	shop.put("/webhooks/"+strings.Repeat("0", 32), object(member("WebHookUri", h.URI))).is(404)
	equal(t, "after refused changes", h.stored(), want)

	h.replace(`"MaxBatchSize":null`)
	want.Description, want.IsPaused, want.Headers, want.Properties = "", false, api.Headers{}, []byte("{}")
	equal(t, "after a PUT of the URI alone", h.stored(), want)
	shop.publish(1)
	verifyBpNexT(t, h.Wait(1)[0], aSecret)

	h.replace(member("Secret", aSecret+"-2"), `"Ordered":false,"MaxPerSecond":0,"BatchWindowMs":0`)
	want.Ordered, want.MaxPerSecond, want.BatchWindowMs = false, 0, 0
	equal(t, "after a PUT of zero values", h.stored(), want)
	shop.publish(2)
	verifyBpNexT(t, h.Wait(2)[1], aSecret+"-2")
}

func TestDelete(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	first, _, _ := shop.hook(), shop.hook(), shop.hook()
	shop.delete(first.path).is(200)
	shop.get(first.path).is(404)
	shop.get(first.path + "/status").is(404)
	shop.delete(first.path).is(404)
	shop.delete("/webhooks/").is(400, "id")
	shop.delete("/webhooks?id="+first.ID).is(400, "path")
	equal(t, "webhooks left", len(fetch[[]api.Webhook](shop, "/webhooks")), 2)
	shop.delete("/webhooks").is(200)
	shop.delete("/webhooks").is(200)
	equal(t, "webhooks left", len(fetch[[]api.Webhook](shop, "/webhooks")), 0)
	equal(t, "Queued", shop.emit("order.created", `{}`).Queued, 0)
}

func TestFilters(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	var offered []string
	for _, f := range fetch[[]api.Filter](shop, "/webhooks/filters") {
		offered = append(offered, f.Name)
	}
	for _, name := range append(builtInTypes(), "*") {
		if !slices.Contains(offered, name) {
			t.Errorf("%s is not among %v", name, offered)
		}
	}

	cases := []struct {
		filters, normal string
		gets            []int
		*hook
	}{
		{filters: `[]`, normal: "*", gets: []int{1, 2, 3, 4}},
		{filters: `["Order.Updated"]`, normal: "order.updated", gets: []int{2}},
		{filters: `["ORDER.*"]`, normal: "order.*", gets: []int{1, 2}},
		{filters: `["article.*"]`, normal: "article.*", gets: []int{3}},
		{filters: `["*.created","order.*"]`, normal: "*.created order.*", gets: []int{1, 2, 3}},
	}
	for i := range cases {
		cases[i].hook = shop.hook(`"Filters":` + cases[i].filters)
	}
	published := read[api.Published](shop.post("/events", array(
		event("order.created", `{"N":1}`), event("order.updated", `{"N":2}`),
		event("article.created", `{"N":3}`), event("stockarticle.updated", `{"N":4}`),
	)).is(202))
	equal(t, "Queued", published.Queued, 11)
	for _, tc := range cases {
		equal(t, "the stored filters", strings.Join(tc.stored().Filters, " "), tc.normal)
		equal(t, "what "+tc.filters+" gets", numbers(tc.drained()...), tc.gets)
	}
}

func builtInTypes() (names []string) {
	for _, noun := range []string{"order", "article", "customer", "stockarticle"} {
		for _, verb := range []string{"created", "updated", "archived", "restored"} {
			names = append(names, noun+"."+verb)
		}
	}
	return names
}

func TestHeadersThatCannotBeSentAreKeptAndNamed(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	unsent := []string{"My Header", "MS-Signature", "content-type", "Content-Length", "Transfer-Encoding", "Idempotency-Key", "Host"}
	headers := api.Headers{"X-Shop": "Köln"}
	for _, name := range unsent {
		headers[name] = "forged"
	}
	h := shop.hook(`"Headers":` + encode(headers))
	warnings := strings.Join(h.Warnings, "\n")
	holds(t, warnings, unsent...)
	lacks(t, "Warnings", warnings, "X-Shop")
	headers["Idempotency-Key"], headers["MS-Signature"] = api.MaskedSecret, api.MaskedSecret
	equal(t, "the stored headers", h.stored().Headers, headers)

	shop.publish(1)
	for _, request := range []rig.Request{h.Handshakes()[0], h.Wait(1)[0]} {
		equal(t, "X-Shop", request.Header.Get("X-Shop"), "Köln")
		lacks(t, "the request", encode(request.Header), "forged")
	}
	verifyBillbee(t, h.Wait(1)[0], h.Secret)
}
