package e2e_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// ids follows Next through a list whose path has a query, and returns the ids of its items.
func ids(c *caller, path string) []string {
	c.t.Helper()
	all := []string{}
	for after := api.Cursor(""); ; {
		page := fetch[api.Page[api.Sent]](c, path+"&After="+url.QueryEscape(string(after)))
		for _, item := range page.Items {
			all = append(all, item.ID)
		}
		if after = page.Next; after == "" {
			return all
		}
	}
}

// divide returns a time that is after all that was stored so far, and before all that follows.
func divide(t testing.TB) string {
	t.Helper()
	between := time.Now().Add(5 * time.Millisecond)
	rig.Eventually(t, "the clock", func() bool { return time.Since(between) > 5*time.Millisecond })
	return stamp(between)
}

func reversed(all []string) []string {
	all = slices.Clone(all)
	slices.Reverse(all)
	return all
}

func TestListsArePagedNewestFirst(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(`"MaxBatchSize":10`)
	events := shop.publish(span(1, 510)...)
	var deliveries []string
	for _, request := range h.drained() {
		deliveries = append(deliveries, idOf(request))
	}
	for path, all := range map[string][]string{"/events": events, "/deliveries": deliveries} {
		equal(t, "the default size of "+path, len(list[api.Sent](shop, path)), 50)
		equal(t, "the largest page of "+path, len(list[api.Sent](shop, path+"?Limit=500")), min(500, len(all)))
		equal(t, path, ids(shop, path+"?Limit=17"), reversed(all))
		for query, word := range map[string]string{
			"Limit=501": "500", "Limit=-1": "Limit", "Limit=ten": "Limit", "After=nonsense": "After", "Since=yesterday": "Since", "Until=1": "Until",
		} {
			shop.get(path+"?"+query).is(400, word)
		}
	}
	shop.get("/deliveries?State=lost").is(400, "State", "pending")
}

func TestFindingDeliveries(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	good, bad := shop.hook(), shop.hook(bpnext)
	bad.Answer(rig.Reply(500, "Datenbank überlastet"))
	eventID := shop.publish(1)[0]
	delivered := shop.awaitDelivery(idOf(good.Wait(1)[0]), api.Delivered, 1)
	pending := shop.awaitDelivery(idOf(bad.Wait(1)[0]), api.Pending, 1)
	middle := divide(t)
	send := shop.awaitDelivery(shop.send(good.URL, `{}`, `"Label":"Sync ü"`), api.Delivered, 1).ID

	for query, want := range map[string][]string{
		"WebhookId=" + good.ID:                   {delivered.ID},
		"WebhookId=" + bad.ID + "&State=pending": {pending.ID},
		"WebhookId=" + bad.ID + "&State=failed":  {},
		"State=delivered":                        {send, delivered.ID},
		"State=delivered&Until=" + middle:        {delivered.ID},
		"Since=" + middle:                        {send},
		"Label=Sync+%C3%BC":                      {send},
		"Label=Sync":                             {},
		"Since=2999-01-01":                       {},
		"Until=1960-01-01":                       {},
		"Until=1970-01-01":                       {},
	} {
		equal(t, query, ids(shop, "/deliveries?Limit=1&"+query), want)
	}

	attempt := pending.Attempts[0]
	equal(t, "the failed delivery",
		[]string{pending.WebhookID, pending.URL, pending.Body, strings.Join(pending.EventIDs, ","), attempt.Response},
		[]string{bad.ID, bad.URI, string(bad.Requests()[0].Body), eventID, "Datenbank überlastet"})
	equal(t, "its counts", []int{pending.EventCount, pending.AttemptCount, attempt.Number, attempt.Status}, []int{1, 1, 1, 500})
	equal(t, "the delivered body", delivered.Body, string(good.Requests()[0].Body))

	detail := fetch[api.EventDetail](shop, "/events/"+eventID)
	if len(detail.Deliveries) != 2 || len(detail.Waiting) != 0 {
		t.Errorf("the event is %+v", detail)
	}
	holds(t, encode(detail.Deliveries), encode(delivered.Delivery), encode(pending.Delivery))
	if s := bad.status(); s.State != api.WebhookFailing || s.LastSuccessAt != nil || !strings.Contains(s.LastError, "500") || s.Pending != 1 {
		t.Errorf("the status of the failing one is %+v", s)
	}
	if s := good.status(); s.State != api.WebhookActive || s.LastSuccessAt == nil || s.LastError != "" || s.OldestWaitingAt != nil {
		t.Errorf("the status of the healthy one is %+v", s)
	}
}

func TestFindingEvents(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	a := shop.emit("order.created", `{"OrderNumber":"10001","Name":"Müller","Note":"50% off"}`).IDs[0]
	b := shop.emit("order.updated", `{"OrderNumber":10001,"Name":"M\u00fcller","Ref":"A\/7"}`).IDs[0]
	middle := divide(t)
	c := shop.emit("article.created", `{"SKU":"TEE_250","Title":"O'Neill \"XL\""}`).IDs[0]
	search := func(text string) string { return "Search=" + url.QueryEscape(text) }
	for query, want := range map[string][]string{
		search("10001"):                          {b, a},
		search("10001") + "&Event=order.created": {a},
		search("10002"):                          {},
		search("Müller"):                         {b, a},
		search("MÜLLER"):                         {b, a},
		search("A/7"):                            {b},
		search("tee_250"):                        {c},
		search("%"):                              {a},
		search("1_0"):                            {},
		search(`O'Neill "XL"`):                   {c},
		"Event=order.*":                          {b, a},
		"Event=*.created":                        {c, a},
		"Since=" + middle:                        {c},
		"Until=" + middle:                        {b, a},
		"Until=1970-01-01":                       {},
		"Since=2020-01-01&Until=2999-01-01":      {c, b, a},
	} {
		equal(t, query, ids(shop, "/events?Limit=1&"+query), want)
	}
}
