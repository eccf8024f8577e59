package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func (h *hook) awaitOutage() {
	h.owner.t.Helper()
	h.awaitStatus("the outage", func(s api.WebhookStatus) bool { return s.Outage })
}

func TestOutageProbesAndThenSendsOldestFirst(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h, box := shop.hook(singly), &inbox{}
	h.Answer(rig.Status(503))
	shop.publish(span(1, 8)...)
	h.awaitOutage()
	late := shop.publish(9)[0]
	equal(t, "who waits", fetch[api.EventDetail](shop, "/events/"+late).Waiting, []api.Wait{{WebhookID: h.ID, URL: h.URI, Reason: api.WaitOutage}})

	h.Wait(7)
	h.Answer(box.answer)
	got := h.drained()
	equal(t, "up to the second round of probes", numbers(got[:8]...), []int{1, 2, 3, 4, 5, 1, 6, 1})
	equal(t, "the probe's id", idOf(got[5]), idOf(got[0]))
	rounds := []rig.Request{got[4], got[5], got[7]}
	for i, gap := range []time.Duration{time.Second, 2 * time.Second} {
		if waited := rounds[i+1].At.Sub(rounds[i].At); waited < gap*9/10 {
			t.Errorf("round %d came after %v", i+1, waited)
		}
	}
	equal(t, "what was accepted", box.numbers(), span(1, 9))
	status := h.status()
	if status.State != api.WebhookActive || status.Outage || status.FailingSince != nil {
		t.Errorf("after the outage: %+v", status)
	}
}

func TestBusyWebhookOutlivesItsScheduleUnaided(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	for _, format := range []string{singly, standard} {
		h, box := shop.hook(format), &inbox{}
		h.Answer(rig.Status(502))
		shop.publish(span(1, 40)...)
		h.awaitOutage()
		rig.Eventually(t, "a delivery to run out of attempts", func() bool {
			return slices.ContainsFunc(h.deliveries(), func(d api.Delivery) bool { return d.State == api.Failed })
		})
		shop.publish(span(41, 50)...)
		h.Answer(box.answer)
		rig.Eventually(t, "every event", func() bool { return len(box.numbers()) >= 50 })
		h.drained()
		equal(t, "what was accepted", sorted(box.numbers()), span(1, 50))
		shop.delete(h.path).is(200)
	}
}

func TestBadEventsDoNotBlockGoodOnes(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h := shop.hook(singly)
	box := &inbox{status: func(carried []int) int {
		if carried[0] <= 5 {
			return 422
		}
		return 200
	}}
	h.Answer(box.answer)
	shop.publish(span(1, 5)...)
	h.awaitOutage()
	shop.publish(span(6, 12)...)
	rig.Eventually(t, "the good events", func() bool { return len(box.numbers()) >= 7 })
	equal(t, "what was accepted", box.numbers(), span(6, 12))
}

func TestOneCallRepairsAQuietWebhookAndDirectSends(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	h, box := shop.hook(singly), &inbox{}
	h.Answer(rig.Status(500))
	shop.publish(1, 2)
	shop.send(h.URL, `{"N":3}`)
	shop.send(h.URL, `{"N":4}`)
	rig.Eventually(t, "all to fail", func() bool { return len(list[api.Delivery](shop, "/deliveries?State=failed")) == 4 })

	h.Answer(box.answer)
	equal(t, "retried", shop.count("/deliveries/retry", `{"State":"failed"}`), 4)
	rig.Eventually(t, "all to arrive", func() bool { return len(list[api.Delivery](shop, "/deliveries?State=delivered")) == 4 })
	equal(t, "what was accepted", sorted(box.numbers()), span(1, 4))
	equal(t, "deliveries", len(list[api.Delivery](shop, "/deliveries")), 4)
}
