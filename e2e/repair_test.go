package e2e_test

import (
	"slices"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestTestGoesOutOnceWhateverHoldsTheWebhook(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook(paused, `"Filters":["customer.created"],"MaxPerSecond":0.01`)
	h.Answer(rig.Reply(200, "thanks"), rig.Reply(500, "broken"))

	passed := read[api.TestResult](shop.post(h.path+"/test", "").is(200))
	failed := read[api.TestResult](shop.post(h.path+"/test", `{"Event":"Order.Created"}`).is(200))
	shop.post(h.path+"/test", `{"Event":"order.creatd"}`).is(400, "order.created")
	if passed.Status != 200 || passed.Response != "thanks" || passed.Error != "" || failed.Status != 500 || failed.Error == "" {
		t.Errorf("the results are %+v and %+v", passed, failed)
	}
	h.replace()
	outlastSchedule(shop)

	got := h.Requests()
	equal(t, "requests", len(got), 2)
	holds(t, string(got[0].Body), `"Action":"webhook.test"`)
	holds(t, string(got[1].Body), `"Action":"order.created"`, `"OrderNumber"`)
	verifyBillbee(t, got[0], h.Secret)
	equal(t, "the log", ids(shop, "/deliveries?Label=test"), []string{idOf(got[1]), idOf(got[0])})
	equal(t, "the logged attempt", shop.awaitDelivery(passed.DeliveryID, api.Delivered, 1).Attempts, []api.Attempt{passed.Attempt})
	equal(t, "the logged body", shop.awaitDelivery(failed.DeliveryID, api.Failed, 1).Body, string(got[1].Body))
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 0)
	lacks(t, "the alerts", shop.get("/alerts").is(200).body, h.ID)
}

func TestRetryIsOneMoreAttempt(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook()
	h.Answer(rig.Status(500))
	shop.publish(1)
	id := shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Failed, hastyAttempts).ID
	retry := func(state api.DeliveryState, attempts int) {
		t.Helper()
		equal(t, "Count", shop.count("/deliveries/"+id+"/retry", ""), 1)
		equal(t, "attempts", len(shop.awaitDelivery(id, state, attempts).Attempts), attempts)
		equal(t, "the id", idOf(h.Requests()[attempts-1]), id)
	}
	retry(api.Failed, hastyAttempts+1)
	h.Answer(rig.Status(200))
	retry(api.Delivered, hastyAttempts+2)
	retry(api.Delivered, hastyAttempts+3)
}

func TestRetryAndCancelByFilter(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h, other := shop.hook(singly), shop.hook(singly)
	h.Answer(rig.Status(200), rig.Status(500))
	other.Answer(rig.Status(500))
	shop.publish(1, 2, 3)
	for _, request := range slices.Concat(h.Wait(3)[1:], other.Wait(3)) {
		shop.awaitDelivery(idOf(request), api.Pending, 1)
	}
	for _, path := range []string{"/deliveries/retry", "/deliveries/cancel"} {
		for _, body := range []string{"", `{}`, `{"State":null,"Label":""}`, `{"Stat":"failed"}`, `{"State":"lost"}`} {
			shop.post(path, body).is(400)
		}
		equal(t, path+" of nothing", shop.count(path, `{"Label":"unknown"}`), 0)
	}

	equal(t, "cancelled", shop.count("/deliveries/cancel", object(member("WebhookId", other.ID))), 3)
	equal(t, "NextAttemptAt", shop.awaitDelivery(idOf(other.Requests()[0]), api.Cancelled, 1).NextAttemptAt, nil)
	h.Answer(rig.Status(200))
	equal(t, "retried", shop.count("/deliveries/retry", object(member("WebhookId", h.ID))), 2)
	equal(t, "the retries", sorted(numbers(h.drained()[3:]...)), []int{2, 3})
	equal(t, "cancelled among the delivered", shop.count("/deliveries/cancel", object(member("WebhookId", h.ID))), 0)
	equal(t, "retried among the delivered", shop.count("/deliveries/retry", `{"State":"delivered"}`), 3)
	equal(t, "the repeats", sorted(numbers(h.drained()[5:]...)), []int{1, 2, 3})
	equal(t, "requests to the cancelled one", len(other.drained()), 3)
}

func TestReplay(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	early := shop.publish(1)
	h := shop.hook(singly, `"Filters":["order.*"]`)
	early = append(early, shop.publish(2)...)
	unmatched := shop.emit("article.created", `{"N":3}`).IDs
	middle := divide(t)
	last := shop.publish(4)[0]
	seen := len(h.drained())

	path := h.path + "/replay"
	for _, body := range []string{"", `{"DryRun":true}`, `{"EventIds":[]}`, object(member("Until", middle))} {
		shop.post(path, body).is(400, "Since", "EventIds")
	}
	for members, want := range map[string][]int{
		`"Since":"2020-01-01"`:                            {1, 2, 4},
		member("Since", middle):                           {4},
		`"Since":"2020-01-01",` + member("Until", middle): {1, 2},
		`"Since":"2999-01-01"`:                            {},
		`"EventIds":` + encode(slices.Concat(reversed(early), unmatched, early)): {1, 2},
	} {
		equal(t, "a dry run of "+members, shop.count(path, object(members, `"DryRun":true`)), len(want))
		equal(t, "a replay of "+members, shop.count(path, object(members)), len(want))
		got := h.drained()
		equal(t, "what "+members+" sends", numbers(got[seen:]...), want)
		seen = len(got)
	}
	equal(t, "deliveries with ids of their own", len(h.deliveries()), seen)

	h.replace(paused, `"Filters":["order.*"]`)
	shop.publish(5)
	equal(t, "a replay beside what still waits", shop.count(path, object(member("Since", middle))), 1)
	equal(t, "Waiting, with the replay", h.status().Waiting, 2)
	equal(t, "webhooks that wait for the replayed event", len(fetch[api.EventDetail](shop, "/events/"+last).Waiting), 1)
	h.replace(`"Filters":["order.*"]`)
	equal(t, "what arrived", sorted(numbers(h.drained()[seen:]...)), []int{4, 5})
}

func TestSkip(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook()
	h.Answer(rig.Status(500), rig.Status(200))
	shop.publish(1)
	retrying := shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Pending, 1).ID
	h.replace(paused)
	shop.publish(2, 3)
	middle := divide(t)
	shop.publish(4)
	skip := func(body string) api.Skipped { return read[api.Skipped](shop.post(h.path+"/skip", body).is(200)) }

	equal(t, "a skip of the distant past", skip(`{"Until":"1970-01-01T00:00:00Z"}`), api.Skipped{})
	equal(t, "a skip up to a time", skip(object(member("Until", middle))), api.Skipped{Skipped: 2, Cancelled: 1})
	shop.awaitDelivery(retrying, api.Cancelled, 1)
	h.replace()
	equal(t, "what arrived", numbers(h.drained()...), []int{1, 4})

	h.replace(paused)
	shop.publish(5, 6, 7)
	equal(t, "replayed", shop.count(h.path+"/replay", `{"Since":"2020-01-01"}`), 4)
	equal(t, "a skip of all", skip(""), api.Skipped{Skipped: 3 + 4})
	h.replace()
	shop.publish(8)
	equal(t, "what arrived", numbers(h.drained()...), []int{1, 4, 8})
}
