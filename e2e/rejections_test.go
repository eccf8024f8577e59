package e2e_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// rejecting returns an inbox that answers a status to each request with one order.
func rejecting(bad, status int) *inbox {
	return &inbox{status: func(carried []int) int {
		if slices.Contains(carried, bad) {
			return status
		}
		return http.StatusOK
	}}
}

func (b *inbox) await(t *testing.T, want []int) {
	t.Helper()
	rig.Eventually(t, "the orders", func() bool { return len(b.numbers()) >= len(want) })
	equal(t, "what was accepted", sorted(b.numbers()), want)
}

func (c *caller) awaitAlert(kind api.AlertKind, h *hook) (found api.Alert) {
	c.t.Helper()
	rig.Eventually(c.t, string(kind), func() bool {
		return slices.ContainsFunc(list[api.Alert](c, "/alerts"), func(a api.Alert) bool {
			found = a
			return a.Kind == kind && a.WebhookID == h.ID
		})
	})
	return found
}

func TestOneBadEventDoesNotHoldItsBatch(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	invalid, ordered, forbidden := shop.hook(), shop.hook(`"Ordered":true`), shop.hook()
	boxes := map[*hook]*inbox{invalid: rejecting(38, 422), ordered: rejecting(38, 400), forbidden: rejecting(38, 403)}
	for h, box := range boxes {
		h.Answer(box.answer)
	}
	shop.publish(span(1, 100)...)
	good := slices.Concat(span(1, 37), span(39, 100))
	boxes[invalid].await(t, good)
	boxes[ordered].await(t, span(1, 37))

	// Nothing has shown yet that the third receiver works.
	whole := shop.awaitDelivery(idOf(forbidden.Wait(1)[0]), api.Pending, 1)
	equal(t, "its requests", len(forbidden.Requests()), 1)
	shop.publish(101)
	boxes[forbidden].await(t, append(good, 101))
	equal(t, "why the whole is closed", shop.awaitDelivery(whole.ID, api.Cancelled, 2).Closed, api.ClosedBySplit)
	shop.post("/deliveries/"+whole.ID+"/retry", "").is(409, "split")
	equal(t, "the ordered one's order", boxes[ordered].numbers(), span(1, 37))
}

func TestABatchWithoutAClearAnswerIsSplitOnlyByHand(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h, box := shop.hook(), rejecting(2, 422)
	h.Answer(rig.Status(504), box.answer)
	shop.publish(span(1, 8)...)
	whole := shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Failed, hastyAttempts)
	equal(t, "Doubtful", whole.Doubtful, true)
	equal(t, "Failed", h.status().Failed, 1)
	holds(t, shop.awaitAlert(api.AlertDeliveryFailed, h).Message, "retry --split "+whole.ID)

	path := "/deliveries/" + whole.ID + "/retry"
	equal(t, "halves", shop.count(path, `{"Split":true}`), 2)
	box.await(t, slices.Concat([]int{1}, span(3, 8)))
	shop.post(path, `{"Split":true}`).is(409, "split")
	h.drained()
	single := list[api.Delivery](shop, "/deliveries?State=failed")[0]
	shop.post("/deliveries/"+single.ID+"/retry", `{"Split":true}`).is(409, "several events")
}

func TestASuccessfulTestEndsTheWait(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h, box := shop.hook(singly), &inbox{}
	h.Answer(rig.Status(401))
	shop.publish(1, 2)
	shop.awaitDelivery(idOf(h.Wait(2)[1]), api.Pending, 1)
	h.Answer(box.answer)
	shop.post(h.path+"/test", "").is(200)
	box.await(t, []int{1, 2})
	for i, request := range h.Requests() {
		equal(t, "whether a request is marked as a test", request.Header.Get("X-Waggle-Test") == "true", i == 2)
	}
}

func TestRetryAfterHoldsOnlyTheSendsToItsURL(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner := rig.NewReceiver(t)
	partner.Answer(rig.Status(429, "Retry-After", "3000"), rig.Status(200))
	shop.awaitDelivery(shop.send(partner.URL+"/busy", `{}`), api.Pending, 1)
	shop.send(partner.URL+"/busy", `{}`)
	shop.awaitDelivery(shop.send(partner.URL+"/other", `{}`), api.Delivered, 1)
	shop.awaitDelivery(shop.send(partner.URL+"/busy?shop=2", `{}`), api.Delivered, 1)
	equal(t, "requests", len(partner.Requests()), 3)
}

func TestSkipGoesByWhenEventsWerePublished(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	batched, single, replayed := shop.hook(paused), shop.hook(paused, singly), shop.hook()
	early := shop.publish(span(1, 7)...)
	until := fetch[api.Event](shop, "/events/"+early[6]).CreatedAt
	rig.Eventually(t, "a later time", func() bool { return time.Since(until) > 5*time.Millisecond })
	shop.publish(span(8, 14)...)
	replayed.drained()
	replayed.replace(paused)
	equal(t, "replayed", shop.count(replayed.path+"/replay", `{"Since":"2020-01-01"}`), 14)
	for _, h := range []*hook{batched, single} {
		h.Answer(rig.Reply(503, "It may quote any event."))
		h.replace()
	}
	whole := shop.awaitDelivery(idOf(batched.Wait(1)[0]), api.Pending, 1)
	single.awaitOutage()

	for _, h := range []*hook{batched, single, replayed} {
		h.replace(paused)
		counts := read[api.Skipped](shop.post(h.path+"/skip", object(member("Until", stamp(until)))).is(200))
		equal(t, "events skipped and deliveries cancelled", counts.Skipped+counts.Cancelled, 7)
		box := &inbox{}
		h.Answer(box.answer)
		h.replace()
		shop.count("/deliveries/retry", object(member("WebhookId", h.ID)))
		box.await(t, span(8, 14))
		h.drained()
		equal(t, "what arrived in the end", sorted(box.numbers()), span(8, 14))
	}
	rest := shop.awaitDelivery(whole.ID, api.Delivered, 2)
	equal(t, "the batch's events", rest.EventCount, 7)
	equal(t, "the answer from before the skip", rest.Attempts[0].Response, "")
	skipped := fetch[api.EventDetail](shop, "/events/"+early[0]).Skipped
	equal(t, "who skipped the first", []string{skipped[0].WebhookID, string(skipped[0].Reason)}, []string{batched.ID, "skipped"})
}

func TestRetryAllLeavesOutCancelledOnesAndTests(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h, box := shop.hook(singly), &inbox{}
	h.Answer(rig.Status(500))
	shop.publish(1)
	h.drained()
	shop.post(h.path+"/skip", "").is(200)
	shop.publish(2)
	h.drained()
	shop.post(h.path+"/test", `{"Event":"order.created"}`).is(200)
	equal(t, "Failed", h.status().Failed, 1)

	before := len(h.Requests())
	h.Answer(box.answer)
	equal(t, "retried", shop.count("/deliveries/retry", object(member("WebhookId", h.ID))), 1)
	equal(t, "requests", len(h.drained()), before+1)
	equal(t, "failed ones that are retried", shop.count("/deliveries/retry", `{"State":"failed"}`), 0)
	equal(t, "cancelled ones that are retried", shop.count("/deliveries/retry", `{"State":"cancelled"}`), 1)
	box.await(t, []int{1, 2})
}

func TestAnErasedEventLeavesItsDeliveries(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	batched, single, waiting, served := shop.hook(), shop.hook(standard), shop.hook(paused), shop.hook(standard)
	batched.Answer(rig.Status(503))
	single.Answer(rig.Status(503))
	events := shop.publish(1, 2)
	batch := shop.awaitDelivery(idOf(batched.Wait(1)[0]), api.Pending, 1)
	for _, request := range single.Wait(2) {
		shop.awaitDelivery(idOf(request), api.Pending, 1)
	}
	served.drained()
	shop.delete("/events/" + events[0]).is(200)

	equal(t, "the batch's events", shop.awaitDelivery(batch.ID, api.Pending, 1).EventIDs, events[1:])
	detail := fetch[api.EventDetail](shop, "/events/"+events[0])
	shown := map[string]string{}
	for _, d := range detail.Deliveries {
		shown[d.WebhookID] = string(d.State) + " " + string(d.Closed)
		shop.post("/deliveries/"+d.ID+"/retry", "").is(409, "erased")
		more := fetch[api.DeliveryDetail](shop, "/deliveries/"+d.ID)
		equal(t, "the body and the erased events", append(more.ErasedEventIDs, more.Body), []string{events[0], ""})
	}
	for _, skip := range detail.Skipped {
		shown[skip.WebhookID] = string(skip.Reason)
	}
	equal(t, "the event's page", shown, map[string]string{batched.ID: "erased", single.ID: "cancelled erased", waiting.ID: "erased", served.ID: "delivered erased"})
}
