package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddress(t)
	_, admin := own(t, "--metrics-listen", address, "--retry-schedule", "10ms")
	good, bad, waiting := admin.hook(singly), admin.hook(), admin.hook(paused)
	bad.Answer(rig.Status(500), hangUp)
	admin.publish(1, 2, 3)
	good.drained()
	admin.awaitDelivery(idOf(bad.Wait(1)[0]), api.Failed, 2)
	admin.get("/a-path-of-the-callers-choice").is(404)

	open := stranger(t, &rig.Process{URL: "http://" + address})
	rig.Eventually(t, "the backlog to show", func() bool {
		text := open.call("GET", "/metrics", "").is(200).body
		return strings.Contains(text, "\nwaggle_backlog_events 3\n") && strings.Contains(text, "\nwaggle_deliveries{state=\"failed\"} 1\n")
	})
	text := admin.call("GET", "/metrics", "").is(200,
		"\nwaggle_events_published_total 3\n",
		"\nwaggle_attempts_total{outcome=\"delivered\"} 3\n",
		"\nwaggle_attempts_total{outcome=\"rejected\"} 1\n",
		"\nwaggle_attempts_total{outcome=\"unanswered\"} 1\n",
		"\nwaggle_deliveries_failed_total 1\n",
		"\nwaggle_delivery_latency_seconds_count 3\n",
		"\n# TYPE waggle_attempt_duration_seconds histogram\n",
		"/status\"",
	).body
	lacks(t, "the metrics", text, "\nwaggle_backlog_oldest_seconds 0\n", good.ID, waiting.ID, "callers-choice")

	// The open port serves nothing else.
	response, err := http.Get("http://" + address + "/api/v1/webhooks")
	rig.Check(t, err)
	defer response.Body.Close()
	equal(t, "the API's status there", response.StatusCode, 404)
}

func TestGaugesShowWhatFailsAndLogsSayWhoseItIs(t *testing.T) {
	t.Parallel()
	node, admin := own(t, "--retry-schedule", "1h", "--log-format", "json")
	shop := admin.newAccount(api.ScopeWebhooks, api.ScopePublish)
	partner, _ := shop.newKey("parcels")
	bad := partner.hook()
	bad.Answer(rig.Status(500))
	shop.hook()
	shop.hook(paused)
	shop.publish(1)
	shop.send(bad.URL, `{}`)
	awaitGauges := func(lines ...string) {
		t.Helper()
		rig.Eventually(t, strings.Join(lines, ", "), func() bool {
			return len(without(lines, strings.Split(admin.call("GET", "/metrics", "").is(200).body, "\n"))) == 0
		})
	}
	failing := []string{
		`waggle_webhooks{state="active"} 1`, `waggle_webhooks{state="paused"} 1`, `waggle_webhooks{state="failing"} 1`,
		`waggle_webhooks{state="damaged"} 0`, `waggle_deliveries{state="pending"} 2`, `waggle_deliveries{state="failed"} 0`,
	}
	awaitGauges(failing...)

	kept := partner.with("X-Request-Id", "Root=1-abc").get("/webhooks/none").is(404)
	equal(t, "the caller's id", kept.header.Get("X-Request-Id"), "Root=1-abc")
	replaced := admin.with(api.HeaderAccount, shop.Username).with("X-Request-Id", strings.Repeat("x", 201)).get("/webhooks/none").is(404)
	node.Stop()
	lineWith := func(text string) string {
		lines := strings.Split(node.Log(), "\n")
		return lines[max(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) }), 0)]
	}
	account := member("account", shop.Username)
	holds(t, lineWith(`"request_id":"Root=1-abc"`), account, `"holder":"parcels"`)
	holds(t, lineWith(member("request_id", replaced.header.Get("X-Request-Id"))), account, `"key_account":"admin"`)
	holds(t, lineWith(member("webhook", bad.ID)), "attempt failed", account, `"holder":"parcels"`)
	lacks(t, "the log", node.Log(), strings.Repeat("x", 201))

	node.Restart()
	awaitGauges(failing...)
	bad.Answer(rig.Status(200))
	equal(t, "retried", shop.count("/deliveries/retry", `{"State":"pending"}`), 2)
	awaitGauges(`waggle_webhooks{state="active"} 2`, `waggle_webhooks{state="failing"} 0`, `waggle_deliveries{state="pending"} 0`)
}
