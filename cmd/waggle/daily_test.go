package main_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestDailyWork(t *testing.T) {
	t.Parallel()
	eachUser(t, rig.Start(t, "--retry-schedule", "1h"), map[string]func(*testing.T, user){
		"a webhook's life": webhookLife,
		"a lost order":     findAndRetry,
		"send":             sendDirectly,
		"listen":           listenToAllFormats,
		"alerts":           listAlerts,
		"console":          openConsole,
		"hostile text":     hostileText,
		"wrong password":   wrongPassword,
	})
}

func (u user) addWebhook(args ...string) api.Webhook {
	u.t.Helper()
	return decoded[api.Webhook](u.t, u.waggle(append([]string{"webhooks", "add", "--json"}, args...)...))
}

func (u user) publish(lines ...string) {
	u.t.Helper()
	u.write("events.jsonl", lines...)
	u.waggle("publish", "events.jsonl")
}

func webhookLife(t *testing.T, u user) {
	equal(t, "no webhooks", u.waggle("webhooks", "list", "--json"), "[]\n")
	receiver := rig.NewReceiver(t)
	w := u.addWebhook(receiver.URL, "--filter", "Order.*,*.created", "--header", "X-Shop: a, b=c", "--properties", `{"v":1.50}`, "--max-batch-size", "7")
	equal(t, "MaxBatchSize", w.MaxBatchSize, 7)
	says(t, u.waggle("webhooks", "pause", w.ID), "Paused")
	u.publish(numbered(3)...)
	says(t, u.waggle("webhooks"), w.ID+"  paused  3", "order.*,*.created", receiver.URL)
	says(t, u.waggle("webhooks", "status", w.ID), "paused", "3 events")
	says(t, u.waggle("webhooks", "skip", w.ID), "Skipped 3 waiting events")
	says(t, u.waggle("webhooks", "resume", w.ID), "Resumed")

	says(t, u.waggle("webhooks", "replay", w.ID, "--since", "1d", "--dry-run"), "Would replay 3 events.")
	says(t, u.waggle("webhooks", "replay", w.ID, "--since", "1h"), "Replaying 3 events.")
	replay := receiver.Wait(1)[0]
	says(t, string(replay.Body), `"Properties":{"v":1.50}`, `"n":3`)
	equal(t, "header", replay.Header.Get("X-Shop"), "a, b=c")

	secret := strings.TrimSpace(u.waggle("webhooks", "secret", w.ID))
	says(t, u.waggle("webhooks", "test", w.ID), "200")
	test := receiver.Wait(2)[1]
	_, err := wire.Verify(test.Header, test.Body, secret, time.Now())
	rig.Check(t, err)
	receiver.Answer(rig.Status(http.StatusTeapot))
	says(t, u.fails("webhooks", "test", w.ID), "the test failed", "418")

	says(t, u.waggle("webhooks", "delete", w.ID), "Deleted")
	says(t, u.fails("webhooks", "status", w.ID), "404")
}

func findAndRetry(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Reply(500, "out of\nmemory"), rig.Status(500), rig.Status(200))
	w := u.addWebhook(receiver.URL)
	u.publish(`{"Event":"order.created","Data":{"Note":"`+strings.Repeat("ä", 99)+`","OrderNumber":"10001","Total":23.80}}`, numbered(1)[0])
	delivery := receiver.Wait(1)[0].Header.Get("Idempotency-Key")
	attempts := func(count int) {
		rig.Eventually(t, "an attempt on record", func() bool {
			return len(decoded[api.DeliveryDetail](t, u.waggle("deliveries", "show", delivery, "--json")).Attempts) == count
		})
	}
	attempts(1)

	says(t, u.waggle("events", "search", "10001"), `"OrderNumber":"10001"`)
	says(t, rig.Run(t, u.command("events", "--limit", "1")).Stderr, "There are more")
	found := decoded[[]api.Event](t, u.waggle("events", "search", "10001", "--json"))
	equal(t, "events found", len(found), 1)
	says(t, u.waggle("events", "show", found[0].ID), `"Total": 23.80`, delivery, "pending")
	says(t, u.waggle("deliveries", "show", delivery), "500", "out of memory", "Next attempt")

	says(t, u.waggle("deliveries", "cancel", "--webhook", w.ID), "Cancelled 1 delivery.")
	says(t, u.waggle("deliveries", "list", "--state", "Cancelled"), delivery)
	says(t, u.waggle("deliveries", "retry", delivery), "Retrying 1 delivery.")
	attempts(2)
	says(t, u.waggle("deliveries", "retry", "--since", "1h"), "Retrying 1 delivery.")
	attempts(3)
	says(t, u.waggle("deliveries", "--state", "delivered"), delivery)
}

func sendDirectly(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	u.write("body.json", "\ufeff[ 23.80,\r", ` "ü" ]`)
	id := decoded[api.Sent](t, u.waggle("send", receiver.URL, "body.json", "--label", "sync", "--idempotency-key", "k", "--json")).ID
	says(t, u.waggle("send", receiver.URL, "body.json", "--label", "sync", "--idempotency-key", "k"), id)
	equal(t, "body", string(receiver.Wait(1)[0].Body), `[23.80,"ü"]`)
	says(t, u.waggle("deliveries", "--label", "sync"), id)

	u.waggle("send", receiver.URL, `{"text":"hi"}`)
	equal(t, "body", string(receiver.Wait(2)[1].Body), `{"text":"hi"}`)
	says(t, u.fails("send", receiver.URL, `{"text":`), "invalid JSON")
	says(t, u.fails("send", receiver.URL, "-"), "empty")
}

func listenToAllFormats(t *testing.T, u user) {
	secret := wire.NewSecret()
	listener := rig.Background(t, u.command("listen", "--listen", "127.0.0.1:0", "--secret", secret))
	await := func(pattern string) string {
		match, err := listener.Await(pattern)
		rig.Check(t, err)
		return match
	}
	url := await(`Listening on (\S+)\n`)
	for _, format := range wire.Names() {
		u.addWebhook(url, "--format", format, "--secret", secret)
	}
	u.addWebhook(url + "forged")
	u.publish(`{"Event":"order.created","Data":{"Total":23.80}}`)
	for _, format := range wire.Names() {
		await(format + ` \S+  order.created  signature verified`)
	}
	await(`POST /forged  refused: the signature does not match`)
	says(t, listener.Log(), "handshake answered", `"Total": 23.80`)
	rig.Check(t, listener.Signal(syscall.SIGTERM))
	rig.Check(t, listener.Wait())

	listener = rig.Background(t, u.command("listen", "--listen", "127.0.0.1:0", "--json", "--status", "503"))
	says(t, u.fails("webhooks", "test", u.addWebhook(await(`Listening on (\S+)\n`)).ID), "503")
	await(`\{"Id":.*"Verified":false,"Events":\["webhook.test"\].*\}\n`)
}

func listAlerts(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Status(http.StatusGone))
	u.addWebhook(receiver.URL)
	u.publish(numbered(1)...)
	rig.Eventually(t, "the alert", func() bool { return strings.Contains(u.waggle("alerts"), "webhook.gone") })
	test := rig.Run(t, u.node.Command("alerts", "test"))
	equal(t, "exit code with no channel", test.ExitCode, 1)
	says(t, test.Stderr, "--alert-url")
}

func openConsole(t *testing.T, u user) {
	link := strings.TrimSpace(u.waggle("console"))
	says(t, link, u.node.URL+"/console/")
	token := decoded[api.Token](t, u.waggle("console", "--json")).Token
	equal(t, "with only a token", rig.Output(t, alone(t, nil, "webhooks", "--json", "--url", u.node.URL, "--token", token)), "[]\n")
}

func hostileText(t *testing.T, u user) {
	const hostile = "\x1b[2J\u009b31m\u202e\rgone"
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Reply(200, hostile))
	w := u.addWebhook(receiver.URL, "--description", hostile)
	u.publish("{\"Event\":\"order.created\",\"Data\":{\"a\":\"\u009b31m\u202e\"}}")
	for _, args := range [][]string{{"webhooks"}, {"webhooks", "status", w.ID}, {"webhooks", "test", w.ID}, {"events"}} {
		for _, flag := range []string{"--json", "--json=false"} {
			omits(t, u.waggle(append(args, flag)...), "\x1b", "\u009b", "\u202e", "\r")
		}
	}
	equal(t, "through --json", decoded[[]api.Webhook](t, u.waggle("webhooks", "--json"))[0].Description, hostile)
}

func wrongPassword(t *testing.T, u user) {
	message := u.fails("webhooks", "--password", "not the right one")
	says(t, message, "401", "admin.env")
	omits(t, message, "not the right one", u.APIKey)
}
