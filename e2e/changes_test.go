package e2e_test

import (
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// outlastSchedule returns once a delivery that fails from now on has used up hasty's schedule.
func outlastSchedule(shop *caller) {
	shop.t.Helper()
	witness := rig.NewReceiver(shop.t)
	witness.Answer(rig.Status(500))
	shop.awaitDelivery(shop.send(witness.URL, `{}`), api.Failed, hastyAttempts)
}

func TestPausedWebhookGetsItAllOnResuming(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook(singly)
	fail, release := held(rig.Status(500))
	h.Answer(fail, rig.Status(200))
	shop.publish(1)
	h.Wait(1)
	h.replace(paused)
	release()
	start := time.Now().Truncate(time.Millisecond)
	published := shop.emit("order.created", `{"N":2}`)
	equal(t, "Queued", published.Queued, 1)
	shop.publish(3)
	outlastSchedule(shop)

	equal(t, "requests while paused", len(h.Requests()), 1)
	detail, status := fetch[api.EventDetail](shop, "/events/"+published.IDs[0]), h.status()
	equal(t, "who waits", detail.Waiting, []api.Wait{{WebhookID: h.ID, URL: h.URI, Reason: api.WaitPaused}})
	if status.State != api.WebhookPaused || status.Waiting != 2 || status.Pending != 1 || detail.CreatedAt.Before(start) {
		t.Errorf("the status is %+v, of an event from %v", status, detail.CreatedAt)
	}
	equal(t, "OldestWaitingAt", status.OldestWaitingAt, &detail.CreatedAt)

	h.replace()
	equal(t, "after resuming", sorted(numbers(h.drained()[1:]...)), []int{1, 2, 3})
}

func TestFiltersHoldFromTheirOwnTimeOn(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.publish(1)
	h := shop.hook(paused, `"Filters":["order.*"]`)
	shop.emit("article.created", `{"N":2}`)
	shop.publish(3)
	h.replace(paused, `"Filters":["order.*","article.*"]`)
	shop.emit("article.created", `{"N":4}`)
	shop.emit("customer.created", `{"N":5}`)
	equal(t, "Waiting", h.status().Waiting, 2)
	h.replace(`"Filters":["*"]`)
	shop.emit("customer.created", `{"N":6}`)
	equal(t, "what arrived", numbers(h.drained()...), []int{3, 4, 6})
}

func TestAttemptsUseTheCurrentURIHeadersAndSecret(t *testing.T) {
	t.Parallel()
	shop, next := steady.shop(t), rig.NewReceiver(t)
	h := shop.hook(`"Headers":{"X-Old":"1"}`)
	h.Answer(rig.Status(500))
	shop.publish(1)
	id := shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Pending, 1).ID
	shop.put(h.path, object(member("WebHookUri", next.URL), member("Secret", aSecret), `"Headers":{"X-New":"2"}`)).is(200)
	shop.count("/deliveries/"+id+"/retry", "")
	got := next.Wait(1)[0]
	equal(t, "the retry", []string{idOf(got), got.Header.Get("X-Old"), got.Header.Get("X-New")}, []string{id, "", "2"})
	verifyBillbee(t, got, aSecret)

	secret := read[api.NewSecret](shop.post(h.path+"/secret", "").is(200)).Secret
	lacks(t, "the webhook", shop.get(h.path).body, secret)
	shop.publish(2)
	// The change of the URI may have sent the first delivery already, and the retry then sent it once more.
	later := next.Wait(2)[1]
	if idOf(later) == id {
		later = next.Wait(3)[2]
	}
	verifyBillbee(t, later, secret)
}

func TestNoRequestStartsAfterDelete(t *testing.T) {
	t.Parallel()
	shop, leaving := hasty.shop(t), hasty.shop(t)
	fail, release := held(rig.Status(500))
	hooks := []*hook{shop.hook(singly), leaving.hook(singly)}
	for _, h := range hooks {
		h.Answer(fail)
		h.owner.publish(span(1, 20)...)
		h.Wait(1)
	}
	shop.delete(hooks[0].path).is(200)
	shop.admin().delete("/accounts/" + leaving.Username).is(200)
	release()
	outlastSchedule(shop)
	for _, h := range hooks {
		equal(t, "requests", len(h.Requests()), 1)
	}
	equal(t, "pending deliveries", len(list[api.Delivery](shop, "/deliveries?State=pending")), 0)
}

func TestRestartKeepsWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	node, shop := own(t)
	retried, throttled, replayed, draining := shop.hook(), shop.hook(), shop.hook(), shop.hook(singly)
	slow, release := held(rig.Status(200))
	retried.Answer(rig.Status(500), rig.Status(200))
	throttled.Answer(rig.Status(429, "Retry-After", "3000"))
	draining.Answer(slow)
	keyed := event("order.created", `{"N":1}`, `"IdempotencyKey":"first"`)
	ids := read[api.Published](shop.post("/events", keyed).is(202)).IDs

	before := shop.awaitDelivery(idOf(retried.Wait(1)[0]), api.Pending, 1)
	if gap := before.NextAttemptAt.Sub(before.Attempts[0].At); gap < time.Minute || gap > 2*time.Minute {
		t.Errorf("the first gap of the default schedule is %v", gap)
	}
	hold := throttled.awaitStatus("the hold", func(s api.WebhookStatus) bool { return s.HeldUntil != nil }).HeldUntil
	replayed.drained()
	replayed.replace(paused)
	equal(t, "replayed", shop.count(replayed.path+"/replay", `{"EventIds":`+encode(ids)+`}`), 1)

	// SIGTERM lets the request in flight finish, so it is not repeated.
	draining.Wait(1)
	go func() {
		_ = rig.Poll(t.Context(), func() bool { return !node.Healthy(t.Context()) })
		release()
	}()
	node.Stop()
	node.Restart()

	equal(t, "the ids of a repeated publish", read[api.Published](shop.post("/events", keyed).is(202)).IDs, ids)
	equal(t, "the pending retry", fetch[api.DeliveryDetail](shop, "/deliveries/"+before.ID), before)
	equal(t, "HeldUntil", throttled.status().HeldUntil, hold)
	replayed.replace()
	shop.publish(2)
	equal(t, "what the replayed one got", sorted(numbers(replayed.drained()...)), []int{1, 1, 2})
	equal(t, "what the drained one got", numbers(draining.drained()...), []int{1, 2})
	equal(t, "what the throttled one got", numbers(throttled.Requests()...), []int{1})
}
