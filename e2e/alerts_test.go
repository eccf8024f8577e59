package e2e_test

import (
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestAlertsGoToTheURLAndAreSummedUp(t *testing.T) {
	t.Parallel()
	alarm := rig.NewReceiver(t)
	alarm.Answer(rig.Status(500), rig.Status(200))
	node, admin := own(t, "--retry-schedule", "10ms", "--alert-url", alarm.URL+"/alarm")
	lacks(t, "the log", node.Log(), "--alert-url")
	shop := admin.newAccount("webhooks", "publish")
	h := shop.hook()
	h.Answer(rig.Status(500))
	shop.publish(1)

	got := alarm.Wait(2)
	equal(t, "the retried alert", string(got[1].Body), string(got[0].Body))
	doc, _ := description()
	rig.Check(t, checkBody(doc.Paths.Value("/api/v1/alerts").Get.Responses.Status(200).Value.Content, got[1].Header, `{"Next":null,"Items":[`+string(got[1].Body)+`]}`))
	alert := decode[api.Alert](t, got[1].Body)
	equal(t, "the alert", []string{string(alert.Kind), alert.Account, alert.WebhookID, alert.URL}, []string{"delivery.failed", shop.Username, h.ID, h.URL})
	equal(t, "Count", alert.Count, 1)
	holds(t, alert.Message, "500")
	rig.Eventually(t, "SentAt", func() bool { return list[api.Alert](shop, "/alerts")[0].SentAt != nil })
	holds(t, node.Log(), "delivery.failed")

	// More of the kind wait for the hour to end. Direct sends have their own, one for an origin.
	for n := range 3 {
		shop.publish(n)
		h.drained()
		shop.awaitDelivery(shop.send(h.URL+"/"+unique("path"), `{}`), api.Failed, 2)
	}
	direct := decode[api.Alert](t, alarm.Wait(3)[2].Body)
	equal(t, "the alert of a send", []string{direct.WebhookID, direct.URL}, []string{"", h.URL})
	sums := map[string][]int64{}
	for _, a := range list[api.Alert](shop, "/alerts") {
		sums[a.WebhookID] = append(sums[a.WebhookID], a.Count)
	}
	equal(t, "the sums", sums, map[string][]int64{h.ID: {3, 1}, "": {2, 1}})
	equal(t, "pages of alerts", len(ids(shop, "/alerts?Limit=1")), 4)
	equal(t, "alerts sent", len(alarm.Requests()), 3)
}

func TestAlertURLIsNotSubjectToTheGuard(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	alarm := rig.NewReceiver(t)
	alarm.Answer(rig.Status(200), rig.Status(403))
	admin := adminOf(t, rig.StartWith(t, rig.Config{NoLoopback: true, Flags: []string{"--alert-url", alarm.URL}}).Process)
	try := func() []api.ChannelResult {
		return read[api.Page[api.ChannelResult]](admin.post("/alerts/test", "").is(200)).Items
	}
	equal(t, "the channels", try(), []api.ChannelResult{{Channel: "url"}})
	equal(t, "Kind", decode[api.Alert](t, alarm.Wait(1)[0].Body).Kind, api.AlertTest)
	holds(t, try()[0].Error, "403")
	equal(t, "alerts stored", len(list[api.Alert](admin, "/alerts")), 0)
}

// The node's clock cannot be moved, so the stored times are, while it is stopped.
func TestAlertsThatTakeTime(t *testing.T) {
	t.Parallel()
	alarm := rig.NewReceiver(t)
	node, shop := own(t, "--retry-schedule", "10ms", "--alert-url", alarm.URL)
	h := shop.hook(singly)
	h.Answer(rig.Status(500))
	shop.publish(1)
	alarm.Wait(1)
	shop.publish(2, 3)
	h.drained()
	rig.Eventually(t, "the first alert to be sent", func() bool { return list[api.Alert](shop, "/alerts")[1].SentAt != nil })
	node.Stop()
	for _, statement := range []string{
		"UPDATE lanes SET failing_since = failing_since - 900000",
		"UPDATE alerts SET release_at = release_at - 3600000, due_at = due_at - 3600000 WHERE due_at > 0",
	} {
		_, err := openDatabase(t, node).ExecContext(t.Context(), statement)
		rig.Check(t, err)
	}
	node.Restart()

	alarm.Wait(2)
	h.Answer(rig.Status(500), rig.Status(200))
	shop.publish(4)
	counts := map[api.AlertKind]int64{}
	for _, request := range alarm.Wait(4)[1:] {
		alert := decode[api.Alert](t, request.Body)
		counts[alert.Kind] = alert.Count
	}
	equal(t, "the later alerts", counts, map[api.AlertKind]int64{api.AlertDeliveryFailed: 2, api.AlertWebhookFailing: 1, api.AlertWebhookRecovered: 1})
}
