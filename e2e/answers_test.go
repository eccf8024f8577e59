package e2e_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func statuses(d api.DeliveryDetail) (all []int) {
	for _, attempt := range d.Attempts {
		all = append(all, attempt.Status)
	}
	return all
}

func TestAny2xxDeliversAndAllElseIsRetried(t *testing.T) {
	t.Parallel()
	shop, elsewhere := hasty.shop(t), rig.NewReceiver(t)
	cases := map[*hook][]int{}
	script := func(format string, answer http.HandlerFunc, want ...int) {
		h := shop.hook(format)
		h.Answer(answer)
		cases[h] = want
	}
	for _, status := range []int{200, 201, 204, 299} {
		script("", rig.Status(status), status)
	}
	for _, status := range []int{301, 307, 400, 401, 404, 413, 429, 500, 503} {
		script("", rig.Status(status, "Location", elsewhere.URL), status, status, status)
	}
	script("", rig.Status(500, "Retry-After", "3000"), 500, 500, 500)
	script(bpnext, rig.Status(410), 410, 410, 410)
	script("", hangUp, 0, 0, 0)

	shop.publish(1)
	for h, want := range cases {
		state := api.Delivered
		if len(want) > 1 {
			state = api.Failed
		}
		d := shop.awaitDelivery(idOf(h.drained()[0]), state, len(want))
		equal(t, "the statuses", statuses(d), want)
		equal(t, "NextAttemptAt", d.NextAttemptAt, nil)
		equal(t, "whether the attempt has an error", d.Attempts[0].Error != "", state == api.Failed)
	}
	equal(t, "redirects followed", len(elsewhere.Requests()), 0)
}

func TestRetryIsTheSameDeliveryOnTheSchedule(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook()
	h.Answer(rig.Status(500), rig.Status(502), rig.Status(200))
	shop.publish(1, 2)
	got := h.drained()
	d := shop.awaitDelivery(idOf(got[0]), api.Delivered, 3)
	equal(t, "requests", len(got), 3)
	for i, request := range got {
		verifyBillbee(t, request, h.Secret)
		equal(t, "the id", idOf(request), d.ID)
		equal(t, "Number", d.Attempts[i].Number, i+1)
		equal(t, "the body", string(request.Body), strings.Replace(string(got[0].Body), `"Attempt":1`, `"Attempt":`+strconv.Itoa(i+1), 1))
	}
	for i, gap := range []time.Duration{100 * time.Millisecond, 200 * time.Millisecond} {
		if waited := d.Attempts[i+1].At.Sub(d.Attempts[i].At); waited < gap {
			t.Errorf("retry %d came after %v", i+1, waited)
		}
	}
}

func TestGapHasUpToATenthOfJitter(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(singly)
	h.Answer(rig.Status(500))
	shop.publish(1, 2, 3, 4)
	var gaps []time.Duration
	for _, request := range h.Wait(4) {
		d := shop.awaitDelivery(idOf(request), api.Pending, 1)
		gaps = append(gaps, d.NextAttemptAt.Sub(d.Attempts[0].At)-time.Duration(d.Attempts[0].DurationMs)*time.Millisecond)
	}
	if least, most := slices.Min(gaps), slices.Max(gaps); least < time.Hour-time.Minute/2 || most > 66*time.Minute+time.Second || most-least < time.Second {
		t.Errorf("the gaps for 1h are %v", gaps)
	}
}

func TestRetryAfterHoldsTheWebhookAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook(singly)
	wait := func(status int) http.HandlerFunc { return rig.Status(status, "Retry-After", "1") }
	h.Answer(wait(429), wait(503), wait(429), rig.Status(200))
	shop.publish(1)
	got := h.drained()
	equal(t, "the requests", numbers(got...), []int{1, 1, 1, 1})
	for i := range hastyAttempts {
		if waited := got[i+1].At.Sub(got[i].At); waited < 999*time.Millisecond {
			t.Errorf("request %d came after %v", i+2, waited)
		}
	}
	equal(t, "the statuses", statuses(shop.awaitDelivery(idOf(got[0]), api.Delivered, 4)), []int{429, 503, 429, 200})
}

func TestRetryAfterIsAtMostAnHour(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	for _, tc := range []struct {
		value string
		want  time.Duration
	}{
		{"600", 10 * time.Minute},
		{time.Now().Add(30 * time.Minute).UTC().Format(http.TimeFormat), 30 * time.Minute},
		{"86400", time.Hour},
		{"99999999999999999999", time.Hour},
	} {
		h := shop.hook()
		h.Answer(rig.Status(503, "Retry-After", tc.value))
		shop.publish(1)
		status := h.awaitStatus("the hold", func(s api.WebhookStatus) bool { return s.HeldUntil != nil })
		if left := time.Until(*status.HeldUntil); left > tc.want+time.Second || left < tc.want-2*rig.Patience {
			t.Errorf("Retry-After: %s holds for %v", tc.value, left)
		}
		waiting := fetch[api.EventDetail](shop, "/events/"+shop.publish(2)[0]).Waiting
		equal(t, "who waits", waiting, []api.Wait{{WebhookID: h.ID, URL: h.URI, Reason: api.WaitThrottled}})
		shop.delete(h.path).is(200)
		equal(t, "requests", len(h.Requests()), 1)
	}
}

func TestGonePausesAndDropsNothing(t *testing.T) {
	t.Parallel()
	for _, format := range []string{singly, standard + `,"MaxConcurrency":1`} {
		shop := hasty.shop(t)
		h := shop.hook(format)
		h.Answer(rig.Status(410))
		shop.publish(1, 2)
		// More often than the schedule has attempts.
		for i := range hastyAttempts + 1 {
			h.Wait(i + 1)
			h.awaitStatus("the pause", func(s api.WebhookStatus) bool { return s.State == api.WebhookPaused })
			equal(t, "IsPaused", h.stored().IsPaused, true)
			equal(t, "requests", len(h.Requests()), i+1)
			if i == hastyAttempts {
				h.Answer(rig.Status(200))
			}
			h.replace()
		}
		equal(t, "what arrived at last", sorted(numbers(h.drained()[hastyAttempts+1:]...)), []int{1, 2})
		alerts := list[api.Alert](shop, "/alerts")
		first := alerts[len(alerts)-1]
		equal(t, "the alert", []string{string(first.Kind), first.WebhookID}, []string{"webhook.gone", h.ID})
	}
}

func TestTooLargeSplitsABatch(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h, doubtful := shop.hook(), shop.hook()
	box := &inbox{status: func(carried []int) int {
		if len(carried) > 2 {
			return 413
		}
		return 200
	}}
	h.Answer(box.answer)
	// A receiver may have processed what it answered with 500, and would not know it again under new ids.
	doubtful.Answer(rig.Status(500), rig.Status(413))
	shop.publish(span(1, 8)...)

	got := h.drained()
	equal(t, "what was accepted", box.numbers(), span(1, 8))
	states := map[api.DeliveryState]int{}
	for _, d := range h.deliveries() {
		states[d.State]++
	}
	equal(t, "the deliveries", states, map[api.DeliveryState]int{api.Cancelled: 3, api.Delivered: 4})
	equal(t, "requests", len(got), 7)

	equal(t, "the batches", batchSizes(doubtful.drained()), []int{8, 8, 8})
	shop.awaitDelivery(idOf(doubtful.Requests()[0]), api.Failed, hastyAttempts)
}

func TestPauseThenRetryAfterThenOrderedThenTheSchedule(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	// A pause outlasts a Retry-After, a Retry-After holds a retry by hand, and order holds a replay.
	pausing, throttled, ordered := shop.hook(), shop.hook(), shop.hook(`"Ordered":true`)
	brief, release := held(rig.Status(429, "Retry-After", "1"))
	pausing.Answer(brief, rig.Status(200))
	throttled.Answer(rig.Status(429, "Retry-After", "3000"))
	ordered.Answer(rig.Status(422), rig.Status(200))
	shop.publish(1)
	pausing.Wait(1)
	pausing.replace(paused)
	release()
	hooks := []*hook{pausing, throttled, ordered}
	for _, h := range hooks {
		shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Pending, 1)
	}
	shop.count("/deliveries/"+idOf(throttled.Requests()[0])+"/retry", "")
	shop.count(ordered.path+"/replay", `{"Since":"2020-01-01"}`)
	var reasons []api.WaitReason
	for _, wait := range fetch[api.EventDetail](shop, "/events/"+shop.publish(2)[0]).Waiting {
		reasons = append(reasons, wait.Reason)
	}
	equal(t, "why the next event waits", reasons, []api.WaitReason{api.WaitPaused, api.WaitThrottled, api.WaitOrdered})

	// A direct send is throttled as well, and so marks the end of the brief hold.
	witness := rig.NewReceiver(t)
	witness.Answer(rig.Status(503, "Retry-After", "2"), rig.Status(200))
	shop.awaitDelivery(shop.send(witness.URL, `{}`), api.Delivered, 2)
	for _, h := range hooks {
		equal(t, "requests", len(h.Requests()), 1)
	}
	shop.count("/deliveries/cancel", object(member("WebhookId", ordered.ID)))
	equal(t, "after giving the first up", sorted(numbers(ordered.drained()[1:]...)), []int{1, 2})
}
