package dispatch_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

func TestBusyWebhookOutlastsAnOutageLongerThanTheSchedule(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.schedule = n.schedule[:4]
		n.restart()
		n.answerWith(http.StatusBadGateway)
		n.webhook(wire.BpNexT, nil)
		n.publish(upTo(200)...)
		n.after(time.Hour)
		n.restart()
		n.after(time.Hour)
		if len(n.mailed(api.AlertDeliveryFailed)) == 0 {
			n.Fatal("the outage has not outlasted any delivery's schedule")
		}
		n.answerWith(http.StatusOK)
		// The probe that succeeds comes first. All else is in order.
		got := taken(n.after(10 * time.Minute))
		if len(got) != 200 || !slices.Equal(got[1:], slices.DeleteFunc(upTo(200), func(number int) bool { return number == got[0] })) {
			n.Errorf("delivered %v", got)
		}
		if len(n.mailed(api.AlertWebhookFailing)) != 1 || len(n.mailed(api.AlertWebhookRecovered)) != 1 {
			n.Errorf("mails: %+v", n.mails)
		}
	})
}

func TestBadEventsDoNotBlockGoodOnes(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.answerBy(refusing(upTo(5)...))
		n.webhook(wire.Standard, nil)
		n.publish(upTo(100)...)
		if got := taken(n.after(6 * time.Minute)); !slices.Equal(got, upTo(100)[5:]) {
			n.Errorf("delivered %v", got)
		}
	})
}

func TestTooLargeBatchesAreHalvedInOrder(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.answerBy(func(r request) egress.Response {
			if len(r.Events) > 7 {
				return egress.Response{Status: http.StatusRequestEntityTooLarge}
			}
			return egress.Response{Status: http.StatusOK}
		})
		n.webhook(wire.Billbee, nil)
		n.publish(upTo(500)...)
		if got := taken(n.after(time.Second)); !slices.Equal(got, upTo(500)) {
			n.Errorf("delivered %v", got)
		}
	})
}

func TestHangingWebhooksDelayNoOther(t *testing.T) {
	onFakeClock(t, func(n *node) {
		healthy := n.webhook(wire.Standard, func(w *models.Webhook) { w.URI, w.MaxConcurrency = "https://healthy.example", 16 })
		for range 12 {
			n.webhook(wire.Standard, func(w *models.Webhook) { w.MaxConcurrency = 256 })
		}
		n.answerBy(func(r request) egress.Response {
			if r.url == healthy.URI {
				time.Sleep(100 * time.Millisecond)
				return egress.Response{Status: http.StatusOK}
			}
			time.Sleep(20 * time.Second)
			return egress.Response{Status: http.StatusGatewayTimeout}
		})
		n.publish(upTo(320)...)
		// Twenty rounds of sixteen, and the moment for which the others still count as prompt.
		if got := taken(n.after(2250 * time.Millisecond)); len(got) != 320 {
			n.Errorf("the healthy webhook has %d of 320", len(got))
		}
	})
}
