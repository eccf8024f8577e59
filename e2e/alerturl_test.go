package e2e_test

import (
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// goneWebhook registers a webhook that answers 410, which raises an alert with the next event.
func goneWebhook(shop *caller, path string, members ...string) *rig.Receiver {
	receiver := rig.NewReceiver(shop.t)
	receiver.Answer(rig.Status(410))
	shop.register(receiver.URL+path, members...).is(200)
	return receiver
}

func TestAlertNamesTheDescriptionAndWhyItWasNotSent(t *testing.T) {
	t.Parallel()
	alarm := rig.NewReceiver(t)
	alarm.Answer(rig.Reply(404, "no_service\nat /services/alarm-token S3CRET+ab= S3CRET&#43;ab="))
	node, admin := own(t, "--alert-url", alarm.URL+"/services/alarm-token?sig=S3CRET%2Bab%3D")
	shop := admin.newAccount("webhooks", "publish")
	receiver := goneWebhook(shop, "/hooks/shop-token", member("Description", "Büro\n<!channel> [a](b) @everyone"))
	shop.publish(1)

	body := alarm.Wait(1)[0].Body
	sent := decode[api.Alert](t, body)
	equal(t, "Url", sent.URL, receiver.URL)
	equal(t, "Description", sent.Description, "Büro\n<!channel> [a](b) @everyone")
	chat := decode[struct {
		Text     string              `json:"text"`
		Content  string              `json:"content"`
		Mentions map[string][]string `json:"allowed_mentions"`
	}](t, body)
	holds(t, chat.Text, shop.Username, `"Büro &lt;!channel&gt; [a](b) @everyone" at `+receiver.URL+" answered 410")
	holds(t, chat.Content, `"Büro \<!channel> \[a\](b) @everyone" at `+receiver.URL+" answered 410")
	equal(t, "whom Discord may call", chat.Mentions, map[string][]string{"parse": {}})

	rig.Eventually(t, "the failure to be stored", func() bool { return len(list[api.Alert](admin, "/alerts")[0].Failures) > 0 })
	reason := alarm.URL + " answered 404: no_service at /…/… …= …&#43;ab="
	equal(t, "Failures", list[api.Alert](admin, "/alerts")[0].Failures, []api.ChannelResult{{Channel: "url", Error: reason}})
	holds(t, node.Waggle("alerts"), "not by url: "+reason)
	forShop := shop.get("/alerts").is(200, `"Channel":"url"`)
	lacks(t, "what the shop reads", forShop.body, "no_service", alarm.URL)
	everything := strings.Join([]string{string(body), admin.get("/alerts").body, node.Log()}, "\n")
	lacks(t, "an alert or the log", everything, "shop-token", "alarm-token")

	alarm.Answer(rig.Status(204))
	rig.Eventually(t, "SentAt", func() bool { return list[api.Alert](admin, "/alerts")[0].SentAt != nil })
	equal(t, "failures left", len(list[api.Alert](admin, "/alerts")[0].Failures), 0)
}

func TestHangingMailServerDoesNotDelayTheAlertURL(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	silent := listen(t)
	alarm := rig.NewReceiver(t)
	node, shop := own(t, append(mailFlags("smtp://"+silent.Addr().String()), "--alert-url", alarm.URL)...)
	for range 3 {
		goneWebhook(shop, "")
	}
	shop.publish(1)

	alarm.Wait(3)
	// The first try at the mail server has not ended yet, so the URL waited for none.
	lacks(t, "the log", node.Log(), "could not be sent")
	node.Stop()
	node.Restart()
	for _, alert := range list[api.Alert](shop, "/alerts") {
		equal(t, "the first channel without the alert", alert.Failures[0].Channel, "mail")
	}
}
