package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// sale publishes an order of a shop, with a number and a mail address.
func (c *caller) sale(n, shop int) string {
	c.t.Helper()
	return c.emit("order.created", fmt.Sprintf(`{"N":%d,"Seller":{"ShopId":%d},"Cost":1.50,"Mail":"anna@example.com"}`, n, shop)).IDs[0]
}

func reasonsSkipped(shop *caller, eventID string) map[string]api.SkipReason {
	reasons := map[string]api.SkipReason{}
	for _, skip := range fetch[api.EventDetail](shop, "/events/"+eventID).Skipped {
		reasons[skip.WebhookID] = skip.Reason
	}
	return reasons
}

func TestWhereHoldsForLaterEventsAndFieldsForEveryAttempt(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(paused, `"Where":{"seller.shopid": 7.0}`, `"Omit":["Seller"]`)
	plain := shop.hook(bpnext)
	shop.sale(1, 7)
	other := shop.sale(2, 8)
	h.replace(paused, `"Where":{"Seller.ShopId":8}`)
	shop.sale(3, 7)
	shop.sale(4, 8)
	equal(t, "why it was kept back", reasonsSkipped(shop, other), map[string]api.SkipReason{h.ID: api.SkippedByCondition})
	equal(t, "waiting, by name", h.status().Waiting, 4)

	// This PUT names none of the three, and so keeps them.
	h.Answer(rig.Status(500), rig.Status(200))
	h.replace()
	first := h.Wait(1)[0]
	equal(t, "the events", numbers(first), []int{1, 4})
	holds(t, string(first.Body), `"N":1,"Cost":1.50,"Mail":"anna@example.com"}`)
	holds(t, string(plain.Wait(1)[0].Body), `"Seller":{"ShopId":`)
	equal(t, "the stored condition", string(h.stored().Where), `{"Seller.ShopId":8}`)

	shop.awaitDelivery(idOf(first), api.Pending, 1)
	shop.patch(h.path, `{"Only":["cost","n"],"Omit":[],"Where":null}`).is(200, `"Where":{"Seller.ShopId":8},"Only":["cost","n"],"Omit":[]`)
	shop.post("/deliveries/"+idOf(first)+"/retry", "").is(202)
	second := h.Wait(2)[1]
	holds(t, string(second.Body), `"N":1,"Cost":1.50},`)
	equal(t, "the body in the log", shop.awaitDelivery(idOf(first), api.Delivered, 2).Body, string(second.Body))
	shop.patch(h.path, `{"Where":{}}`).is(200, `"Where":{}`)
}

func TestReplayUsesTheCurrentWhereAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(paused, `"Where":{"Seller.ShopId":[6,7]}`)
	events := []string{shop.sale(1, 6), shop.sale(2, 7), shop.sale(3, 8), shop.sale(4, 9)}
	h.replace(paused, `"Where":{"Seller.ShopId":[7,8]}`)
	equal(t, "picked by id", shop.count(h.path+"/replay", `{"DryRun":true,"EventIds":`+encode(events)+`}`), 1)
	shop.count(h.path+"/replay", `{"Since":"2020-01-01"}`)
	h.replace()
	shop.sale(5, 7)
	equal(t, "the events", sorted(numbers(h.drained()...)), []int{1, 2, 3, 5})
}

func TestBadConditionsAndPathsAreRefusedByName(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(`"Omit":["Mail"]`)
	for members, words := range map[string][]string{
		`"Where":{"Cost":{"Above":1}}`:                   {"Where", "Cost", "Above"},
		`"Where":"Cost"`:                                 {"Where", "object"},
		`"Where":{"N":` + encode(span(0, 1000)) + `}`:    {"Where", "1001 values", "1000"},
		`"Only":[` + strings.Repeat(`"a",`, 50) + `"b"]`: {"Only", "51 paths", "50"},
		`"Omit":["Items[0].Sku"]`:                        {"Omit", "Items[0].Sku"},
	} {
		shop.register(h.URL, members).is(400, words...)
		for _, a := range []answer{shop.patch(h.path, object(members)), shop.post("/webhooks/preview", object(members)), shop.put("/holders/x", object(members))} {
			a.is(400, words...)
		}
	}
	shop.register(h.URL, `"Omitt":["Mail"]`).is(400, "did you mean Omit")
	equal(t, "Omit", h.stored().Omit, api.List{"Mail"})
	shop.get("/holders/x").is(404)
}

func TestPreviewShowsTheLatestMatchesAndMistypedPaths(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.sale(1, 7)
	shop.sale(2, 7)
	shop.emit("article.created", `{"N":3,"Seller":{"ShopId":7}}`)
	shop.post("/events", orders("", span(4, 303)...)).is(202)
	preview := read[api.Preview](shop.post("/webhooks/preview", `{"Filters":["order.*"],"Where":{"Seller.ShopId":7},"Omit":["Seller","Mial"]}`).
		is(200, `"Data":{"N":2,"Cost":1.50,"Mail":"anna@example.com"}`))
	equal(t, "the events", numbers(rig.Request{Body: []byte(encode(preview.Items))}), []int{2, 1})
	equal(t, "examined", preview.Examined, 302)
	equal(t, "unknown", preview.UnknownPaths, []string{"Mial"})
	equal(t, "with no fields", len(read[api.Preview](shop.post("/webhooks/preview", "").is(200)).Items), 5)
}

func TestRetentionKeepsOnlyWhatAConditionSelects(t *testing.T) {
	t.Parallel()
	_, shop := own(t, "--retention", "1s")
	partner, _ := shop.newKey("partner")
	shop.put("/holders/partner", `{"Where":{"Seller.ShopId":8}}`).is(200)
	never := shop.hook(`"Where":{"Nothing":1}`)
	waiting := shop.hook(paused, `"Where":{"Seller.ShopId":7}`)
	granted := partner.hook(paused)
	shop.sale(1, 7)
	shop.sale(2, 8)
	shop.awaitGone("/events/" + shop.sale(3, 9))
	waiting.replace()
	granted.replace()
	equal(t, "under a condition", numbers(waiting.drained()...), []int{1})
	equal(t, "under a grant", numbers(granted.drained()...), []int{2})
	equal(t, "under one that never holds", len(never.drained()), 0)
}
