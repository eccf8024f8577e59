package e2e_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

const private = "Lindenallee-7"

// quoteBack fails, and quotes the request as error pages do.
func quoteBack(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	w.WriteHeader(http.StatusInternalServerError)
	_, _ = w.Write(body)
}

// everythingShown returns all that the API shows of an account's events and deliveries.
func everythingShown(shop *caller) (text string) {
	shop.t.Helper()
	for _, kind := range []string{"/events", "/deliveries"} {
		text += shop.get(kind).is(200).body
		for _, id := range ids(shop, kind+"?Limit=500") {
			text += shop.get(kind + "/" + id).is(200).body
		}
	}
	for _, webhook := range fetch[[]api.Webhook](shop, "/webhooks") {
		text += shop.get("/webhooks/" + webhook.ID + "/status").is(200).body
	}
	return text + shop.get("/alerts").is(200).body
}

func TestErasedEventIsInNoAnswerAndNoLaterRequest(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	batch, single, inFlight, waiting := shop.hook(), shop.hook(bpnext), shop.hook(), shop.hook(paused)
	late, release := held(quoteBack)
	batch.Answer(quoteBack)
	single.Answer(quoteBack)
	inFlight.Answer(late)
	body := array(event("order.created", `{"N":1,"Street":"`+private+`"}`, `"IdempotencyKey":"k"`), event("order.created", `{"N":2}`, `"IdempotencyKey":"l"`))
	id := read[api.Published](shop.post("/events", body).is(202)).IDs[0]
	batchID := shop.awaitDelivery(idOf(batch.Wait(1)[0]), api.Pending, 1).ID
	for _, request := range single.Wait(2) {
		holds(t, shop.awaitDelivery(idOf(request), api.Pending, 1).Attempts[0].Response, string(request.Body))
	}
	inFlight.Wait(1)
	holds(t, everythingShown(shop), private)

	shop.delete("/events/" + id).is(200)
	shop.delete("/events/" + id).is(200)
	release()
	shop.awaitDelivery(idOf(inFlight.Requests()[0]), api.Pending, 1)
	shop.post("/events", body).is(202, id)
	lacks(t, "the API", everythingShown(shop), private)
	equal(t, "what a search finds", ids(shop, "/events?Search="+private), []string{})
	equal(t, "Erased", fetch[api.EventDetail](shop, "/events/"+id).Erased, true)

	before := map[*hook]int{batch: 1, single: 2, inFlight: 1, waiting: 0}
	for h := range before {
		h.Answer(rig.Status(200))
		h.replace()
		shop.count("/deliveries/retry", object(member("WebhookId", h.ID)))
		h.drained()
		shop.count(h.path+"/replay", `{"Since":"2020-01-01"}`)
		later := h.drained()[before[h]:]
		equal(t, "the other event, retried and replayed", numbers(later...), []int{2, 2})
		for _, request := range later {
			lacks(t, "a later request", string(request.Body), private)
		}
	}
	equal(t, "the id of the retry", idOf(batch.Requests()[1]), batchID)
}

func TestErasedSend(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook()
	late, release := held(quoteBack)
	h.Answer(quoteBack, late, rig.Status(200))
	answered := shop.awaitDelivery(shop.send(h.URL, encode(private)), api.Pending, 1)
	holds(t, answered.Attempts[0].Response, private)
	inFlight := shop.send(h.URL, encode(private))
	h.Wait(2)

	for _, id := range []string{answered.ID, inFlight} {
		shop.delete("/deliveries/" + id).is(200)
		shop.post("/deliveries/"+id+"/retry", "").is(409)
	}
	release()
	shop.awaitDelivery(inFlight, api.Cancelled, 1)
	equal(t, "retried", shop.count("/deliveries/retry", `{"State":"cancelled"}`), 0)
	lacks(t, "the API", everythingShown(shop), private)

	shop.publish(1)
	got := h.drained()
	equal(t, "requests", len(got), 3)
	shop.delete("/deliveries/"+idOf(got[2])).is(400, "event")
}
