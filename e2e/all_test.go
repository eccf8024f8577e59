package e2e_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// everyPage follows a list's Next to its end, in pages of two.
func everyPage[T any](c *caller, path string) (items []T) {
	c.t.Helper()
	for after := api.Cursor(""); ; {
		page := fetch[api.Page[T]](c, path+"&Limit=2&After="+string(after))
		items = append(items, page.Items...)
		after = page.Next
		if after == "" {
			return items
		}
	}
}

func column[T, V any](rows []T, value func(T) V) []V {
	values := []V{}
	for _, row := range rows {
		values = append(values, value(row))
	}
	return values
}

func TestOneCallRepairsAPartnersOutage(t *testing.T) {
	t.Parallel()
	_, admin := own(t, "--retry-schedule", "10ms")
	partner := rig.NewReceiver(t)
	partner.Answer(rig.Status(500))
	origin := "Origin=" + url.QueryEscape(strings.ToUpper(partner.URL)+"/")

	var shops []*caller
	var names, partnersHooks []string
	for i := range 3 {
		shop := admin.newAccount(api.ScopeWebhooks, api.ScopePublish)
		key, _ := shop.newKey("parcels")
		registered := key.register(fmt.Sprintf("%s/shop/%d", partner.URL, i), `"Headers":{"X-Shop":"berlin"}`)
		partnersHooks = append(partnersHooks, read[api.Webhook](registered.is(200)).ID)
		shops = append(shops, shop)
		names = append(names, shop.Username)
	}
	good := shops[0].hook(singly)
	waiting := shops[1].hook(paused)
	shops[2].hook(paused, `"Filters":["article.*"]`)
	shops[0].publish(1, 2, 3)
	shops[1].publish(4, 5)
	shops[2].publish(6)
	send := shops[2].send(partner.URL+"/direct", `{}`, `"Label":"sync"`)
	elsewhere := rig.NewReceiver(t)
	elsewhere.Answer(rig.Status(418))
	otherSend := shops[0].send(elsewhere.URL+"/secret-path", `{}`)
	good.drained()

	var overview api.Overview
	rig.Eventually(t, "all to be given up, and counted", func() bool {
		overview = fetch[api.Overview](admin, "/all/overview")
		return overview.Pending == 0 && overview.Failed >= 5 && len(overview.Busiest) > 0 && overview.Busiest[0].Events == 3
	})
	toPartner := everyPage[api.AccountDelivery](admin, "/all/deliveries?State=failed&"+origin)

	t.Run("the overview", func(t *testing.T) {
		equal(t, "the counts", []int{overview.Accounts, overview.Webhooks, overview.FailingWebhooks, overview.PausedWebhooks}, []int{4, 6, 3, 2})
		receivers := column(overview.Receivers, func(r api.FailingReceiver) string { return fmt.Sprint(r.Origin, " ", r.Accounts, r.Webhooks, r.Failed) })
		equal(t, "the receivers", receivers, []string{fmt.Sprint(partner.URL, " ", 3, 3, len(toPartner)), elsewhere.URL + " 1 0 1"})
		holds(t, overview.Receivers[1].LastError, "418")
		equal(t, "the backlogs", column(overview.Backlogs, func(b api.Backlog) string { return fmt.Sprint(b.Account, b.WebhookID, b.Waiting) }),
			[]string{names[1] + waiting.ID + "2"})
		equal(t, "the busiest", overview.Busiest[0].Account, names[0])
		equal(t, "the nodes' shards", column(overview.Nodes, func(n api.Node) int { return n.Shards }), []int{128})
	})

	t.Run("webhooks", func(t *testing.T) {
		admin := admin.in(t)
		for _, query := range []string{"State=Failing", "Holder=parcels", "Holder=PARCELS", origin, "State=failing&Holder=parcels&" + origin} {
			found := everyPage[api.AccountWebhook](admin, "/all/webhooks?"+query)
			equal(t, "ids for "+query, column(found, func(w api.AccountWebhook) string { return w.ID }), partnersHooks)
			equal(t, "accounts for "+query, column(found, func(w api.AccountWebhook) string { return w.Account }), names)
		}
		all := everyPage[api.AccountWebhook](admin, "/all/webhooks?State=")
		equal(t, "how many", len(all), 6)
		for _, w := range all {
			equal(t, "the status", w.Status, fetch[api.WebhookStatus](admin.with(api.HeaderAccount, w.Account), "/webhooks/"+w.ID+"/status"))
		}
		lacks(t, "the list", admin.get("/all/webhooks").is(200).body, "berlin", aSecret)
		admin.get("/all/webhooks?State=damaged").is(200, `"Items":[]`)
		admin.get("/all/webhooks?State=broken").is(400, "State")
		admin.get("/all/webhooks?Origin=partner.example").is(400, "Origin")
		admin.get("/all/webhooks?Origin="+partner.URL+"/shop/1").is(400, "Origin")
	})

	t.Run("deliveries", func(t *testing.T) {
		admin := admin.in(t)
		for _, query := range []string{"State=", "State=failed", "State=delivered", "State=pending", "Label=sync"} {
			want := []api.AccountDelivery{}
			for _, shop := range shops {
				for _, d := range list[api.Delivery](shop.in(t), "/deliveries?"+query) {
					want = append(want, api.AccountDelivery{Account: shop.Username, Delivery: d})
				}
			}
			slices.SortFunc(want, func(a, b api.AccountDelivery) int {
				return strings.Compare(strings.ReplaceAll(b.ID, "-", ""), strings.ReplaceAll(a.ID, "-", ""))
			})
			got := everyPage[api.AccountDelivery](admin, "/all/deliveries?"+query)
			equal(t, "the deliveries for "+query, append([]api.AccountDelivery{}, got...), want)
		}
		equal(t, "to the holder", len(everyPage[api.AccountDelivery](admin, "/all/deliveries?State=failed&Holder=parcels")), len(toPartner)-1)
		equal(t, "to one webhook", len(everyPage[api.AccountDelivery](admin, "/all/deliveries?WebhookId="+good.ID)), 3)
	})

	for _, body := range []string{`{}`, `{"Origin":""}`, `{"Origin":" "}`, `{"State":"failed","Holder":""}`} {
		admin.post("/all/deliveries/retry", body).is(400)
	}
	admin.with(api.HeaderAccount, names[0]).post("/all/deliveries/retry", `{"State":"failed"}`).is(400, api.HeaderAccount)
	equal(t, "retried for nobody", admin.count("/all/deliveries/retry", `{"State":"failed","Holder":" "}`), 0)

	partner.Answer(rig.Status(200))
	equal(t, "retried", admin.count("/all/deliveries/retry", object(member("Origin", partner.URL))), len(toPartner))
	rig.Eventually(t, "the partner to have it all", func() bool {
		overview = fetch[api.Overview](admin, "/all/overview")
		return overview.Pending == 0 && overview.Failed == 1 && overview.ReceiverCount == 1
	})
	shops[2].awaitDelivery(send, api.Delivered, 3)
	shops[0].awaitDelivery(otherSend, api.Failed, 2)

	admin.delete("/accounts/" + names[0]).is(200)
	lacks(t, "the deliveries after a deletion", admin.get("/all/deliveries").is(200).body, otherSend)
	equal(t, "failing receivers after a deletion", fetch[api.Overview](admin, "/all/overview").ReceiverCount, 0)
}

func TestFindTellsWhatAnIDIsToThoseWhoMaySeeIt(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, keyPath := shop.newKey("parcels")
	publisher, _ := shop.newKey("erp", api.ScopePublish)
	reader, _ := shop.newKey("support", api.ScopeRead)
	otherPartner, _ := shop.newKey("letters")
	h := partner.hook(standard)
	h.Answer(rig.Status(410))
	event := shop.publish(1)[0]
	delivery := idOf(h.Wait(1)[0])
	var alerts []api.Alert
	rig.Eventually(t, "the alert", func() bool {
		alerts = list[api.Alert](shop, "/alerts")
		return len(alerts) > 0
	})

	for _, tc := range []struct {
		want             api.Found
		toShop, toHolder bool
	}{
		{api.Found{Kind: api.KindWebhook, ID: h.ID, Holder: "parcels"}, true, true},
		{api.Found{Kind: api.KindDelivery, ID: delivery, Holder: "parcels", WebhookID: h.ID}, true, true},
		{api.Found{Kind: api.KindDelivery, ID: shop.send(rig.NewReceiver(t).URL, `{}`)}, true, false},
		{api.Found{Kind: api.KindEvent, ID: event}, true, false},
		{api.Found{Kind: api.KindAlert, ID: alerts[0].ID, WebhookID: h.ID}, true, true},
		{api.Found{Kind: api.KindKey, ID: keyPath[strings.LastIndexByte(keyPath, '/')+1:], Holder: "parcels"}, false, true},
	} {
		tc.want.Account = shop.Username
		path := "/find/" + strings.ToUpper(tc.want.ID)
		for c, sees := range map[*caller]bool{
			shop.admin(): true, shop: tc.toShop, reader: tc.toShop, partner: tc.toHolder,
			otherPartner: false, publisher: false, shop.admin().with(api.HeaderAccount, "admin"): false,
		} {
			if !sees {
				c.get(path).is(404)
				continue
			}
			found := fetch[api.Found](c, path)
			tc.want.CreatedAt = found.CreatedAt
			equal(t, "what is found", found, tc.want)
		}
	}
	ownSend := publisher.send(rig.NewReceiver(t).URL, `{}`)
	publisher.get("/find/"+ownSend).is(200, `"Kind":"delivery"`, ownSend)
	partner.delete("/webhooks/" + h.ID).is(200)
	shop.admin().get("/find/"+h.ID).is(200, `"Deleted":true`)
	shop.admin().get("/find/" + strings.Repeat("f", 32)).is(404)
	shop.admin().get("/find/10001").is(400, "32 hex digits")
}
