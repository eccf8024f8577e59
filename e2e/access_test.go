package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestHolderGetsNoEventFromBeforeItsFirstKey(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	// An event in the key's own millisecond counts as being from its time.
	early := shop.publish(1)[0]
	time.Sleep(2 * time.Millisecond)
	_, firstKey := shop.newKey("partner")
	shop.publish(2)
	time.Sleep(2 * time.Millisecond)
	shop.admin().delete(firstKey).is(200)
	partner, _ := shop.newKey("partner")
	h := partner.hook()

	const always = `{"Since":"2020-01-01","DryRun":true}`
	for _, c := range []*caller{partner, shop, shop.admin().with(api.HeaderAccount, shop.Username)} {
		equal(t, "events since 2020", c.count(h.path+"/replay", always), 1)
		equal(t, "events of 2020", c.count(h.path+"/replay", `{"Since":"2020-01-01","Until":"2020-12-31"}`), 0)
		equal(t, "the early event by its id", c.count(h.path+"/replay", `{"EventIds":["`+early+`"]}`), 0)
	}
	partner.count(h.path+"/replay", `{"Since":"2020-01-01"}`)
	equal(t, "what arrived", numbers(h.drained()...), []int{2})

	colleague, _ := shop.newKey("colleague", "webhooks", "publish")
	equal(t, "events for a holder that sees the account", colleague.count(colleague.hook().path+"/replay", always), 2)
}

func TestEmptyAccountNameDoesNotActAsAdmin(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	admin, ours := shop.admin(), shop.hook()
	empty := admin.with("X-Note", "a copy")
	empty.header[api.HeaderAccount] = []string{""}
	empty.post("/tokens", "").is(400, api.HeaderAccount, "empty")
	empty.header[api.HeaderAccount] = []string{"admin", shop.Username}
	empty.post("/tokens", "").is(400, api.HeaderAccount, "once")
	_, err := shop.node.Client().For("").CreateToken(t.Context(), api.TokenRequest{})
	holds(t, fmt.Sprint(err), "empty")

	admin.bearing(admin.token("").Token).get("/accounts").is(403)
	admin.bearing(admin.token(`{"Scopes":["admin"]}`).Token).get("/accounts").is(200)

	token, err := shop.node.Client().CreateAccountToken(t.Context(), shop.Username, api.TokenRequest{})
	rig.Check(t, err)
	customer := shop.bearing(token.Token)
	customer.get(ours.path).is(200)
	customer.post("/events", orders("", 1)).is(403)
	admin.post("/accounts//tokens", "").is(405)
	admin.post("/accounts/nobody/tokens", "").is(404)
}

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(`"Filters":["order.*"],"Headers":{"X-Shop":"berlin"},"Properties":{"A":1},"Description":"Shop"`)
	want := h.stored()

	var changes sync.WaitGroup
	for _, body := range []string{`{"IsPaused":true}`, `{"MaxBatchSize":7}`, `{"Description":""}`, `{"Filters":null,"Headers":null,"Properties":null}`} {
		changes.Go(func() {
			if a, err := shop.try("PATCH", api.Prefix+h.path, strings.NewReader(body)); err != nil || a.status != 200 {
				t.Error(a, err)
			}
		})
	}
	changes.Wait()
	want.IsPaused, want.MaxBatchSize, want.Description = true, 7, ""
	equal(t, "the webhook", h.stored(), want)

	shop.patch(h.path, `{"IsPaused":false,"Filters":["nothing.known"]}`).is(400, "Filters")
	shop.patch(h.path, `{"WebHookUri":""}`).is(400, "WebHookUri")
	equal(t, "the webhook after refusals", read[api.Webhook](shop.patch(h.path, `{}`).is(200)), want)
	shop.patch(h.path, `{"Headers":{},"Properties":{}}`).is(200, `"Headers":{},"Properties":{}`)

	h.replace()
	h.replace(`"Filters":null`)
	equal(t, "the filters after a PUT without them", h.stored().Filters, want.Filters)
}

func TestCredentialsOfAWebhookAreMaskedAndKept(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("partner")
	receiver, elsewhere := rig.NewReceiver(t), rig.NewReceiver(t)
	uri := strings.Replace(receiver.URL, "//", "//user:hunter2@", 1)
	w := read[api.Webhook](partner.register(uri, paused, `"Headers":{"X-Api-Key":"hunter3","X-Shop":"berlin"}`).is(200))
	path, eventID := "/webhooks/"+w.ID, shop.publish(1)[0]
	deliveryID := read[api.TestResult](partner.post(path+"/test", "").is(200)).DeliveryID
	sendID := shop.send(strings.Replace(elsewhere.URL, "//", "//hunter4@", 1), `{}`)

	for _, shown := range []string{"/webhooks", path, "/deliveries", "/deliveries/" + deliveryID, "/deliveries/" + sendID, "/events/" + eventID} {
		lacks(t, shown, shop.get(shown).is(200, api.MaskedSecret).body, "hunter", "berlin")
	}
	lacks(t, "the partner's own view", partner.get(path).is(200, "berlin").body, "hunter")

	// The owner cannot have the partner's credentials sent to another server.
	elsewhere.Wait(1)
	shop.patch(path, object(member("WebHookUri", elsewhere.URL))).is(400, "another holder")
	partner.patch(path, `{"Headers":{"X-Other":"`+api.MaskedSecret+`"}}`).is(400, "X-Other", "asterisks")
	partner.register(fetch[api.Webhook](partner, path).URI).is(400, "WebHookUri", "asterisks")

	for _, c := range []*caller{shop, partner} {
		c.put(path, c.get(path).is(200).body).is(200)
	}
	shop.patch(path, `{"IsPaused":false}`).is(200)
	sent := receiver.Wait(2)[1].Header
	equal(t, "the credentials sent", []string{sent.Get("Authorization"), sent.Get("X-Api-Key"), sent.Get("X-Shop")},
		[]string{"Basic dXNlcjpodW50ZXIy", "hunter3", "berlin"})
}

func TestLastAdminKeyStays(t *testing.T) {
	t.Parallel()
	_, admin := own(t)
	key := "/accounts/admin/keys/" + list[api.Key](admin, "/accounts/admin/keys")[0].ID
	admin.delete(key).is(409, "last key")
	admin.delete("/accounts/admin").is(409, "last key")

	// Of two admins who remove each other at the same time, one stays.
	second := admin.newAccount("admin")
	var removals sync.WaitGroup
	removals.Go(func() { _, _ = second.try("DELETE", api.Prefix+key, nil) })
	removals.Go(func() { _, _ = admin.try("DELETE", api.Prefix+"/accounts/"+second.Username, nil) })
	removals.Wait()
	equal(t, "the two admins' answers", sorted([]int{admin.get("/accounts").status, second.get("/accounts").status}), []int{200, 401})
}

func TestHolderOfTheFirstVersionStartsAtItsKey(t *testing.T) {
	t.Parallel()
	node := rig.StartWith(t, rig.Config{Binary: rig.FirstVersion(t)})
	old := node.NewAccount()
	publish := func() {
		time.Sleep(2 * time.Millisecond)
		_, err := old.Publish(t.Context(), api.NewEvent{Event: "order.created", Data: []byte(`{}`)})
		rig.Check(t, err)
		time.Sleep(2 * time.Millisecond)
	}
	var key api.Key
	for range 2 {
		publish()
		var err error
		key, err = node.Client().CreateKey(t.Context(), old.Username, api.KeyRequest{Holder: "partner"})
		rig.Check(t, err)
	}
	node.Stop()
	node.Config.Binary = ""
	node.Restart()

	partner := stranger(t, node.Process).as(api.Credentials{Username: old.Username, Password: old.Password, APIKey: key.APIKey})
	equal(t, "events since the older key", partner.count(partner.hook().path+"/replay", `{"Since":"2020-01-01","DryRun":true}`), 1)
}
