package e2e_test

import (
	"net/http"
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
		return strings.Contains(open.call("GET", "/metrics", "").is(200).body, "\nwaggle_backlog_events 3\n")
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
