package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestABulkActionDoesWhatItsPreviewShowed(t *testing.T) {
	s, b := newBrowser(t, "en")
	b.withoutScripts()
	chosen := s.webhook(api.WebhookRequest{Description: "Web shop", Format: wire.BpNexT})
	other := s.webhook(api.WebhookRequest{Description: "Newsletter", Format: wire.BpNexT})
	s.receiver.Answer(rig.Status(500))
	first := s.publish(`{"n":1}`)
	s.deliveries(api.Failed, 2)
	b.enter(s)

	// The webhook is chosen, and Filter is not pressed.
	b.open("/deliveries?State=failed")
	b.set("WebhookId", chosen.ID)
	b.follow("#cancel-all")
	holds(t, b.text("#preview"), "1 delivery would be cancelled.", "Web shop", "Failed")
	equal(t, "what can still be edited", b.script("document.querySelector('main :is(input:not([type=hidden]), select, textarea)')"), "null")
	// What fails after the count is left alone.
	s.publish(`{"n":2}`)
	s.deliveries(api.Failed, 4)
	b.follow("#start")
	holds(t, b.text("#notice"), "1 delivery was cancelled.")
	cancelled := s.deliveries(api.Cancelled, 1)
	equal(t, "what was cancelled", fmt.Sprintln(len(cancelled), cancelled[0].WebhookID), fmt.Sprintln(1, chosen.ID))

	// A failed test and the cancelled delivery are not among all.
	_, err := s.TestWebhook(t.Context(), other.ID, api.TestRequest{})
	rig.Check(t, err)
	s.receiver.Answer(rig.Status(200))
	b.open("/deliveries")
	b.follow("#retry-all")
	holds(t, b.text("#preview"), "3 deliveries would be tried again.", "All webhooks", "Pending and failed")
	b.follow("#start")
	holds(t, b.text("#notice"), "3 deliveries are queued")
	equal(t, "the delivered ones", len(s.deliveries(api.Delivered, 3)), 3)

	b.open("/webhooks/" + chosen.ID)
	b.follow("#replay")
	b.set("Since", "2020-01-01T00:00")
	b.follow("#count")
	holds(t, b.text("#result"), "2 events would be sent again")
	b.follow("#change")
	equal(t, "the start of the period", b.value("Since"), "2020-01-01T00:00")
	b.set("Since", "")
	b.set("EventIds", first)
	b.follow("#count")
	b.follow("#start")
	holds(t, b.text("#notice"), "1 event is queued")
	equal(t, "the replayed delivery", s.deliveries(api.Delivered, 4)[0].WebhookID, chosen.ID)

	b.follow("#pause")
	skipped := s.publish(`{"n":3}`)
	b.follow("#skip")
	b.follow("#count")
	holds(t, b.text("#result"), "1 waiting event would be skipped.")
	later := s.publish(`{"n":4}`)
	b.follow("#start")
	holds(t, b.text("#notice"), "1 event was skipped.")
	b.open("/events/" + skipped)
	holds(t, b.text("#skipped"), "Web shop")
	b.open("/events/" + later)
	holds(t, b.text("#waiting"), "Web shop")
}

func TestABulkActionNeverHitsMoreThanWasShown(t *testing.T) {
	s := newShop(t)
	w := s.webhook(api.WebhookRequest{Format: wire.BpNexT})
	s.receiver.Answer(rig.Status(500))
	s.publish(`{}`)
	s.publish(`{}`)
	failed := s.deliveries(api.Failed, 2)
	_, err := s.PatchWebhook(t.Context(), w.ID, api.WebhookPatch{IsPaused: new(true)})
	rig.Check(t, err)
	v := s.visitor()
	retry := func(d api.Delivery) {
		lacks(t, v.post("/deliveries/"+d.ID+"/retry").is(200, "The webhook is paused, so the attempt waits").body, "attempt is queued", "Waiting for the next attempt")
	}

	retry(failed[0])
	preview := v.get("/deliveries/cancel?State=pending").is(200, "1 delivery would be cancelled.")
	retry(failed[1])
	preview = v.confirm(preview).is(409, "More match now than were shown", "2 deliveries would be cancelled.")
	v.post("/deliveries/cancel", "State", "pending").is(200, "Nothing has been done yet.")
	equal(t, "the pending ones", len(s.deliveries(api.Pending, 0)), 2)
	v.confirm(preview).is(200, "2 deliveries were cancelled.")

	// "To" includes its whole minute, and stays the same time if the reader's zone changes.
	minute := failed[0].CreatedAt.Format("2006-01-02T15:04")
	preview = v.get("/deliveries/retry?State=cancelled&Until="+minute).is(200, "2 deliveries would be tried again.", "sent after all")
	v.keeping("waggle_zone", "Asia/Tokyo").confirm(preview).is(200, "2 deliveries are queued")

	tomorrow := time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	lacks(t, v.get("/deliveries/retry?Since="+tomorrow).is(200, "0 deliveries would be").body, `id="start"`)
	v.get("/deliveries/retry?Since=soon").is(400, `value="soon" aria-invalid`)
}
