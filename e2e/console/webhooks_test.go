package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestEditingAWebhook(t *testing.T) {
	s := newShop(t)
	w := s.webhook(api.WebhookRequest{
		IsPaused: true, Filters: api.List{"order.created", "*.archived"}, Headers: api.Headers{"X-Shop": "berlin"},
		Properties: []byte(`{"b":23.80,"a":1}`), MaxPerSecond: new(2.5), Ordered: new(true),
	})
	v, path := s.visitor(), "/webhooks/"+w.ID+"/edit"
	form := v.get(path).is(200, `value="order.created" checked`, `name="Patterns" value="*.archived"`, "X-Shop: berlin", `value="2.5"`, `name="Ordered" checked`)
	lacks(t, form.body, w.Secret)

	save := func(fields ...string) page { return v.post(path, append(fields, "WebHookUri", " "+w.URI+" ")...) }
	save().is(400, "Choose at least one event")
	save("Filters", "*", "Headers", "X-Shop berlin").is(400, `name="Headers" aria-invalid`, "X-Shop berlin</textarea>")
	save("Filters", "*", "Properties", "{").is(400, `name="Properties" aria-invalid`)
	save("Filters", "*", "MaxBatchSize", "many").is(400, `value="many" aria-invalid`)
	save("Patterns", "ordr.created").is(400, `the nearest is "order.created"`)
	save("Filters", "order.*", "Patterns", "*.created, Article.Updated", "Headers", "X-Shop: köln\r\n\r\nX-Url: http://a:1\r\n",
		"Properties", form.find(`(?s)name="Properties"[^>]*>(.*?)</textarea>`), "MaxBatchSize", "7").is(200, "Saved.")

	got := s.stored(w.ID)
	equal(t, "the webhook", fmt.Sprint(got.Filters, got.Headers, got.Properties, got.MaxBatchSize, got.MaxPerSecond, got.Ordered, got.IsPaused),
		`[order.* *.created article.updated] map[X-Shop:köln X-Url:http://a:1] {"b":23.80,"a":1} 7 0 false true`)
	lacks(t, v.get("/webhooks").body, "Saved.")
}

func TestRepairingAWebhook(t *testing.T) {
	s := newShop(t)
	w := s.webhook(api.WebhookRequest{Format: wire.Standard})
	v, path := s.visitor(), "/webhooks/"+w.ID

	v.post(path+"/pause").is(200, "Nothing is sent while")
	skipped := s.publish(`{"n":1}`)
	v.get(path+"/skip?Until=2020-01-01T00:00").is(200, "0 waiting events would be skipped.")
	v.confirm(v.get(path+"/skip?Until=")).is(200, "1 event was skipped.")
	v.get("/events/"+skipped).is(200, "Skipped")
	v.post(path+"/resume").is(200, "The webhook is resumed.")
	secret := v.post(path+"/secret").is(200, "webhook-signature").find(`id="secret">([^<]+)`)

	// A time without a zone is the reader's. Half an hour ago in UTC has not come yet in New York.
	since := time.Now().UTC().Add(-30 * time.Minute).Format("2006-01-02T15:04")
	s.visitor().keeping("waggle_zone", "America/New_York").get(path+"/replay?Since="+since).is(200, "0 events would be sent again")
	v.get(path+"/replay?Since="+since).is(200, "1 event would be sent again")
	v.get(path+"/replay?Since=yesterday").is(400, "is not a date and time")
	v.confirm(v.post(path+"/replay", "EventIds", skipped+"\r\n")).is(200, "1 event is queued to be sent again.")
	replayed := s.receiver.Wait(1)[0]
	_, err := wire.Verify(replayed.Header, replayed.Body, secret, time.Now())
	rig.Check(t, err)

	v.post("/events/"+skipped+"/erase").is(200, "The content was erased.")
	lacks(t, v.get("/deliveries/"+s.deliveries(api.Delivered, 1)[0].ID).is(200).body, `"n"`)
	equal(t, "where the address of an action leads", v.get(path+"/secret").is(200).path, path)
	equal(t, "where a trailing slash leads", v.get("/Webhooks/").is(200).path, "/webhooks")
	v.get("/nothing").is(404, "The console has no such page.")
}

func TestActingOnManyDeliveries(t *testing.T) {
	s := newShop(t)
	s.receiver.Answer(rig.Status(500))
	send := func(label string) string {
		id, err := s.Send(t.Context(), api.SendRequest{URL: s.receiver.URL, Payload: []byte(`{"Name":"Müller"}`), Label: label})
		rig.Check(t, err)
		return id
	}
	invoice, chat := send("invoice"), send("chat")
	s.deliveries(api.Failed, 2)
	s.receiver.Answer(rig.Status(200))

	v := s.visitor()
	list := v.get("/deliveries?State=failed&Label=invoice").is(200, invoice)
	lacks(t, list.body, chat)
	v.confirm(v.get("/deliveries/retry?State=failed&Label=invoice").is(200, "invoice")).is(200, "1 delivery is queued")
	equal(t, "the delivery that was retried", s.deliveries(api.Delivered, 1)[0].ID, invoice)
	v.confirm(v.get("/deliveries/cancel?State=failed")).is(200, "1 delivery was cancelled.")

	v.get("/deliveries/"+chat).is(200, "Cancelled", "Müller")
	lacks(t, v.post("/deliveries/"+chat+"/erase").is(200, "The content was erased.").body, "Müller")
	v.post("/deliveries/"+chat+"/retry").is(409, "cannot go out again")
}

func TestLongListsHavePages(t *testing.T) {
	s := newShopOnEachDatabase(t)
	const count = api.DefaultPageSize + 3
	for n := range count {
		s.webhook(api.WebhookRequest{Format: wire.BpNexT, Description: fmt.Sprintf("Branch %d.", n), Filters: api.List{"order.created"}})
	}
	event := s.publish(`{}`)
	s.deliveries(api.Delivered, count)
	others := make([]api.NewEvent, count-1)
	for i := range others {
		others[i] = api.NewEvent{Event: "article.created", Data: []byte(`{}`)}
	}
	_, err := s.Publish(t.Context(), others...)
	rig.Check(t, err)

	v, rows := s.visitor(), func(p page) int { return strings.Count(p.is(200).body, `<a class="open`) }
	for _, path := range []string{"/webhooks?Search=branch", "/deliveries?State=delivered", "/events"} {
		first := v.get(path)
		equal(t, "the rows of "+path, rows(first), api.DefaultPageSize)
		last := v.get(first.find(`rel="next" href="/console([^"]*)"`))
		equal(t, "the rows after "+path, rows(last), 3)
		lacks(t, last.body, `rel="next"`)
	}
	equal(t, "the webhooks found", rows(v.get("/webhooks?Search=BRANCH+7.")), 1)
	v.get("/webhooks?State=paused").is(200, "No webhook matches")
	v.get("/events/"+event).is(200, "3 more webhooks or deliveries are not shown.")
	equal(t, "all the event's deliveries", rows(v.get("/events/"+event+"?All=1")), count)
	rig.Eventually(t, "the charts to count them", func() bool {
		return strings.Contains(v.get("/").body, fmt.Sprintf("<dt>Events delivered</dt><dd>%d</dd>", count))
	})
}
