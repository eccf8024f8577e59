package dispatch_test

import (
	"flag"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

var wholeSchedule = flag.Bool("whole-schedule", false, "give each of the 10,000 failing deliveries all nine attempts")

func TestNineAttemptsAndThenOneMail(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.answerWith(http.StatusInternalServerError)
		w := n.webhook(wire.Billbee, nil)
		n.publish(1)
		n.after(3 * time.Hour)
		n.restart()
		if n.after(40 * time.Hour); len(n.mailed(api.AlertDeliveryFailed)) != 0 {
			n.Fatal("a mail went out before the last attempt")
		}
		requests := n.after(48 * time.Hour)

		gaps := []time.Duration{time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour}
		if len(requests) != 9 {
			n.Fatalf("%d attempts, want 9", len(requests))
		}
		for i, gap := range gaps {
			r := requests[i+1]
			if took := r.at.Sub(requests[i].at); took < gap || took > gap+gap/10+time.Second || r.Attempt != i+2 || r.ID != requests[0].ID {
				n.Errorf("attempt %d of %s came after %v, want number %d of %s after %v", r.Attempt, r.ID, took, i+2, requests[0].ID, gap)
			}
		}
		mails := n.mailed(api.AlertDeliveryFailed)
		if len(mails) != 1 || mails[0].Count != 1 || mails[0].WebhookID != w.ID || mails[0].Account != "shop" || mails[0].URL != "https://shop.example" {
			n.Errorf("mails: %+v", mails)
		}
		if failing := n.mailed(api.AlertWebhookFailing); len(failing) != 1 {
			n.Errorf("%d mails that the webhook is failing, want 1", len(failing))
		}
	})
}

func TestTenThousandFailuresAreSummedUp(t *testing.T) {
	onFakeClock(t, func(n *node) {
		const sends = 10000
		if !*wholeSchedule {
			n.schedule = nil
			n.restart()
		}
		n.answerBy(func(request) egress.Response {
			time.Sleep(10 * time.Second)
			return egress.Response{Status: http.StatusBadGateway}
		})
		lane := models.DirectLane(account, "https://partner.example")
		var sending sync.WaitGroup
		for range 100 {
			sending.Go(func() {
				for range sends / 100 {
					payload := models.Payload{URL: "https://partner.example/in", Module: "waggle", Data: []byte("{}")}
					if _, err := n.store.AddDelivery(n.Context(), models.NewDelivery(n.store.NewID(), lane, nil, 2), payload, models.Idempotency{}); err != nil {
						n.Error(err)
					}
				}
			})
		}
		sending.Wait()

		if got, want := len(n.after(72*time.Hour)), sends*(len(n.schedule)+1); got != want {
			n.Errorf("%d attempts, want %d", got, want)
		}
		var count int64
		mails := n.mailed(api.AlertDeliveryFailed)
		for _, mail := range mails {
			count += mail.Count
		}
		n.Logf("%d mails", len(mails))
		if count != sends || len(mails) > 12 || !strings.Contains(mails[1].Message, "deliveries to https://partner.example failed") {
			n.Errorf("%d mails for %d deliveries, want one an hour for %d", len(mails), count, sends)
		}
	})
}

func TestThrottlingUsesNoAttemptsAndLastsAnHourAtMost(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.answerBy(func(request) egress.Response {
			return egress.Response{Status: http.StatusTooManyRequests, RetryAfter: "86400"}
		})
		n.webhook(wire.Standard, nil)
		n.publish(1)
		n.restart()
		n.publish(2)
		requests := n.after(100*time.Hour + time.Minute)
		if len(requests) != 101 || len(n.mailed(api.AlertDeliveryFailed)) != 0 {
			n.Fatalf("%d requests in 100 hours, want one an hour and none given up", len(requests))
		}
		n.answerWith(http.StatusOK)
		if got := taken(n.after(time.Hour)); !slices.Equal(slices.Sorted(slices.Values(got)), upTo(2)) {
			n.Errorf("delivered %v", got)
		}
	})
}

func TestOrderedHoldsBackUntilGivenUp(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.answerBy(refusing(50))
		n.webhook(wire.Standard, func(w *models.Webhook) { w.Ordered, w.MaxConcurrency = true, 16 })
		n.publish(upTo(100)...)
		n.restart()
		if got := taken(n.after(43 * time.Hour)); !slices.Equal(got, upTo(49)) {
			n.Fatalf("delivered %v while the 50th was pending", got)
		}
		if got := taken(n.after(6 * time.Hour)); !slices.Equal(got, slices.Delete(upTo(100), 49, 50)) {
			n.Errorf("delivered %v", got)
		}
	})
}

func TestPacingAndBatchWindow(t *testing.T) {
	onFakeClock(t, func(n *node) {
		paced := n.webhook(wire.Standard, func(w *models.Webhook) { w.MaxPerSecond, w.MaxConcurrency, w.URI = 2, 16, "https://paced.example" })
		n.webhook(wire.Billbee, func(w *models.Webhook) { w.BatchWindowMs, w.MaxBatchSize = 5000, 8 })
		start := time.Now()
		n.publish(upTo(20)...)
		var pacedAt, batchedAt []time.Duration
		for _, r := range n.after(time.Minute) {
			if at := r.at.Sub(start).Round(100 * time.Millisecond); r.url == paced.URI {
				pacedAt = append(pacedAt, at)
			} else {
				batchedAt = append(batchedAt, at)
			}
		}
		if len(pacedAt) != 20 || pacedAt[1] != 500*time.Millisecond || pacedAt[19] != 9500*time.Millisecond {
			n.Errorf("two a second went out at %v", pacedAt)
		}
		if !slices.Equal(batchedAt, []time.Duration{0, 0, 5 * time.Second}) {
			n.Errorf("batches of 8, 8 and 4 went out at %v", batchedAt)
		}
	})
}

// refusing answers 422 to the requests that carry one of some events.
func refusing(bad ...int) func(request) egress.Response {
	return func(r request) egress.Response {
		if slices.ContainsFunc(r.numbers(), func(number int) bool { return slices.Contains(bad, number) }) {
			return egress.Response{Status: http.StatusUnprocessableEntity}
		}
		return egress.Response{Status: http.StatusOK}
	}
}

func TestAKeyHoldsAsLongAsItsEventAndNoLonger(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.webhook(wire.Billbee, func(w *models.Webhook) { w.Paused, w.Filters = true, filter.Set{"order.*"} })
		repeated := func(name string) bool {
			event := models.NewEvent{Name: name, Data: []byte("{}"), Idempotency: models.NewIdempotency("e", name, nil)}
			appended, err := n.store.Append(n.Context(), account, []models.NewEvent{event})
			n.check(err)
			return appended.Repeated == 1
		}
		repeated("order.created")
		repeated("article.created")
		// A node that is down makes no passes of retention, of which there would be thousands.
		away := func(d time.Duration) {
			n.stop()
			time.Sleep(d)
			n.start()
			n.after(10 * time.Minute)
		}
		if away(29 * 24 * time.Hour); !repeated("order.created") || !repeated("article.created") {
			n.Error("a key went before its event")
		}
		if away(2 * 24 * time.Hour); !repeated("order.created") || repeated("article.created") {
			n.Error("only the key of the event that is waited for should be left")
		}
		if len(n.mailed(api.AlertBacklogOld)) != 1 {
			n.Errorf("mails: %+v", n.mails)
		}
	})
}
