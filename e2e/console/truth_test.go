package console_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	_ "modernc.org/sqlite"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

// await returns a page once it has a text.
func (v visitor) await(path, text string) page {
	v.t.Helper()
	var latest page
	rig.Eventually(v.t, text+" on "+path, func() bool {
		latest = v.get(path)
		return strings.Contains(latest.body, text)
	})
	return latest
}

func TestAnOpenPageFollowsItsWebhook(t *testing.T) {
	s, b := newBrowser(t, "de")
	w := s.webhook(api.WebhookRequest{Description: "Filiale"})
	b.enter(s)
	b.open("/webhooks/" + w.ID)
	holds(t, b.text("#renew h2")+b.text("#delete h2"), "Secret von Filiale", "Webhook Filiale")

	s.receiver.Answer(rig.Status(http.StatusGone))
	s.publish(`{}`)
	b.await("#live", "410 Gone")
	s.receiver.Answer(rig.Status(200))
	b.follow("#resume")
	b.await("#deliveries", "Zugestellt")

	b.load(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error { return s.DeleteWebhook(ctx, w.ID) }))
	holds(t, b.text("#problem"), "wurde gelöscht")
	equal(t, "whether the gateway is said not to answer", b.script("document.querySelector('.when-stale').checkVisibility()"), "false")
}

func TestTheOverviewShowsThePresent(t *testing.T) {
	s := newShop(t)
	s.receiver.Answer(rig.Status(500))
	for _, name := range []string{"Web shop", "Newsletter"} {
		s.webhook(api.WebhookRequest{Description: name, Format: wire.BpNexT})
	}
	s.publish(`{}`)
	s.publish(`{}`)
	s.deliveries(api.Failed, 4)
	// Both receivers work again, so only the failed deliveries are left to show.
	s.receiver.Answer(rig.Status(200))
	s.publish(`{}`)
	s.deliveries(api.Delivered, 2)

	direct := rig.NewReceiver(t)
	direct.Answer(rig.Status(500), rig.Status(500), rig.Status(200))
	_, err := s.Send(t.Context(), api.SendRequest{URL: direct.URL, Payload: []byte(`{}`)})
	rig.Check(t, err)

	v, admin := s.visitor(), s.stranger()
	overview := v.await("/", "In all, 5 deliveries").is(200, "Web shop", "Newsletter")
	equal(t, "the webhooks with two failed deliveries", strings.Count(overview.body, "2 deliveries failed for good"), 2)
	admin.signIn(s.node.Admin).is(200, s.receiver.URL, "4 deliveries failed for good", direct.URL, "1 delivery failed for good")

	v.confirm(v.get("/deliveries/retry?State=failed")).is(200)
	v.await("/", "Nothing needs attention")
	admin.await("/", "No receiver fails")
	v.get("/alerts").is(200, "failed for good", "Web shop")
}

func TestTheDeliveredTileCountsEvents(t *testing.T) {
	s := newShopOnEachDatabase(t)
	s.webhook(api.WebhookRequest{})
	event := api.NewEvent{Event: "order.created", Data: []byte(`{}`)}
	_, err := s.Publish(t.Context(), event, event, event)
	rig.Check(t, err)
	equal(t, "the events in the request", s.deliveries(api.Delivered, 1)[0].EventCount, 3)
	s.visitor().await("/", "<dt>Events delivered</dt><dd>3</dd>")
}

func TestErasedIsSaidWhereverItShows(t *testing.T) {
	s := newShop(t)
	s.webhook(api.WebhookRequest{Format: wire.BpNexT, Filters: api.List{"order.created"}})
	s.receiver.Answer(rig.Status(500))
	event := s.publish(`{"Name":"Müller"}`)
	delivery := s.deliveries(api.Failed, 1)[0]
	v := s.visitor()
	v.post("/events/" + event + "/erase").is(200)
	for _, path := range []string{"/events/" + event, "/deliveries", "/deliveries/" + delivery.ID} {
		lacks(t, v.get(path).is(200, ">Erased<").body, "Müller", `id="retry"`, `badge good">Delivered`)
	}

	// The rest of a batch arrives, and the erased event is not said to have.
	s.webhook(api.WebhookRequest{Description: "Batches", Filters: api.List{"order.updated"}})
	update := api.NewEvent{Event: "order.updated", Data: []byte(`{}`)}
	published, err := s.Publish(t.Context(), update, update)
	rig.Check(t, err)
	batch := s.deliveries(api.Failed, 1)[0]
	v.post("/events/" + published.IDs[0] + "/erase").is(200)
	s.receiver.Answer(rig.Status(200))
	v.post("/deliveries/" + batch.ID + "/retry").is(200)
	s.deliveries(api.Delivered, 1)
	lacks(t, v.get("/events/"+published.IDs[0]).is(200, "Batches", "erased before this webhook had got it").body, `badge good">Delivered`)
	v.get("/events/"+published.IDs[1]).is(200, `badge good">Delivered`)
}

func TestADamagedWebhookIsShownAndRepaired(t *testing.T) {
	s := newShop(t)
	w := s.webhook(api.WebhookRequest{})
	s.node.Stop()
	db, err := sql.Open("sqlite", filepath.Join(s.node.Config.Data, "waggle.db"))
	rig.Check(t, err)
	_, err = db.ExecContext(t.Context(), "UPDATE webhooks SET sealed = x'00', spans = 'damaged'")
	rig.Check(t, err)
	rig.Check(t, db.Close())
	s.node.Restart()
	event := s.publish(`{}`)

	v, path := s.visitor(), "/webhooks/"+w.ID
	for _, page := range []string{"/", path, "/events/" + event} {
		v.get(page).is(200, "is damaged, so it sends nothing")
	}
	v.get("/webhooks?State=damaged").is(200, w.ID)
	v.with("Accept-Language", "de").post(path+"/test").is(409, "beschädigt")
	v.get(path + "/edit").is(200)
	v.post(path+"/edit", "WebHookUri", w.URI, "Filters", "*", "Secret", w.Secret).is(200, "Saved.")
	s.receiver.Wait(1)
	v.await("/", "Nothing needs attention")
}

func TestSplittingABatch(t *testing.T) {
	s := newShop(t)
	s.webhook(api.WebhookRequest{})
	// Nothing halves a batch by itself after a 504.
	s.receiver.Answer(rig.Status(http.StatusGatewayTimeout))
	event := api.NewEvent{Event: "order.created", Data: []byte(`{}`)}
	_, err := s.Publish(t.Context(), event, event)
	rig.Check(t, err)
	path := "/deliveries/" + s.deliveries(api.Failed, 1)[0].ID
	s.receiver.Answer(rig.Status(200))

	v := s.visitor()
	split := v.get(path).is(200, "Split in two", "may have processed").find(`action="/console([^"]*/split)"`)
	lacks(t, v.post(split).is(200, "The two halves are queued.", "This batch was split.").body, "Split in two", `id="retry"`)
	halves := s.deliveries(api.Delivered, 2)
	equal(t, "the events of the halves", fmt.Sprint(halves[0].EventCount, halves[1].EventCount), "1 1")
	lacks(t, v.get("/deliveries/"+halves[0].ID).is(200).body, "Split in two")
}
