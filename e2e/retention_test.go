package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func (c *caller) awaitGone(path string) {
	c.t.Helper()
	rig.Eventually(c.t, path+" to be removed", func() bool { return c.get(path).status == 404 })
}

func TestRetentionRemovesOnlyWhatNobodyWaitsFor(t *testing.T) {
	t.Parallel()
	_, shop := own(t, "--retention", "1s", "--retry-schedule", "1h")
	healthy, waiting, retrying := shop.hook(singly), shop.hook(paused, `"Filters":["article.*"]`), shop.hook(`"Filters":["customer.*"]`)
	retrying.Answer(rig.Status(500), rig.Status(200))
	awaited, named := shop.emit("article.created", `{"N":1}`).IDs[0], shop.emit("customer.created", `{"N":2}`).IDs[0]
	keyed := event("order.created", `{"N":3}`, `"IdempotencyKey":"k"`)
	done := read[api.Published](shop.post("/events", keyed).is(202)).IDs[0]
	send := shop.send(rig.NewReceiver(t).URL, `{}`)

	shop.awaitGone("/events/" + done)
	shop.awaitGone("/deliveries/" + send)
	shop.awaitGone("/deliveries/" + idOf(healthy.Wait(3)[2]))
	equal(t, "the retained events", ids(shop, "/events?Limit=50"), []string{named, awaited})
	equal(t, "a key outlives its event", read[api.Published](shop.post("/events", keyed).is(202)), api.Published{IDs: []string{done}, Repeated: 1})
	rig.Eventually(t, "backlog.old", func() bool {
		return slices.ContainsFunc(list[api.Alert](shop, "/alerts"), func(a api.Alert) bool {
			return a.Kind == api.AlertBacklogOld && a.WebhookID == waiting.ID
		})
	})

	waiting.replace(`"Filters":["article.*"]`)
	retriedAt := time.Now()
	equal(t, "retried", shop.count("/deliveries/retry", `{"State":"pending",`+member("WebhookId", retrying.ID)+`}`), 1)
	equal(t, "what the paused one got", numbers(waiting.drained()...), []int{1})
	equal(t, "what the failing one got", numbers(retrying.drained()...), []int{2, 2})
	shop.awaitGone("/deliveries/" + idOf(retrying.Requests()[0]))
	if kept := time.Since(retriedAt); kept < 999*time.Millisecond {
		t.Errorf("a delivery was removed %v after its last attempt", kept)
	}
	shop.awaitGone("/events/" + awaited)
	shop.awaitGone("/events/" + named)
}

func TestReplaysAndDeliveriesOfAPausedWebhookRaiseBacklogOld(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	_, shop := own(t, "--retention", "2s", "--retry-schedule", "1h")
	replaying, retrying := shop.hook(), shop.hook()
	retrying.Answer(rig.Status(500))
	shop.publish(1)
	replaying.drained()
	shop.awaitDelivery(idOf(retrying.Wait(1)[0]), api.Pending, 1)
	replaying.replace(paused)
	retrying.replace(paused)
	equal(t, "replayed", shop.count(replaying.path+"/replay", `{"Since":"2020-01-01"}`), 1)
	holds(t, shop.awaitAlert(api.AlertBacklogOld, replaying).Message, "1 waiting in replays")
	holds(t, shop.awaitAlert(api.AlertBacklogOld, retrying).Message, "a delivery pending since")
}

// Each round publishes until the events of the round before have gone, so
// publishing and removal overlap throughout, however slow the machine is.
func TestDatabaseStopsGrowingUnderSteadyLoad(t *testing.T) {
	t.Parallel()
	node, shop := own(t, "--retention", "1s")
	db, busy, waiting := openDatabase(t, node), shop.hook(), shop.hook(paused, `"Filters":["article.*"]`)
	const rounds, eventSize = 5, 4000
	sent, largestRound := 0, 0
	for round := range rounds {
		marker, before := shop.publish(0)[0], sent
		shop.emit("article.created", `{"N":`+strconv.Itoa(round)+`}`)
		rig.Eventually(t, "old events to go", func() bool {
			shop.post("/events", orders(strings.Repeat("x", eventSize), span(sent+1, sent+10)...)).is(202)
			sent += 10
			return shop.get("/events/"+marker).status == 404
		})
		largestRound = max(largestRound, sent-before)
	}
	// A file that reused no pages would hold the events of all rounds.
	if node.Config.Database == "" {
		size, err := strconv.Atoi(cells(t, db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0])
		rig.Check(t, err)
		if size > 2*largestRound*eventSize+512<<10 {
			t.Errorf("the file has %d bytes after %d events, at most %d in a round", size, sent, largestRound)
		}
	}
	equal(t, "events that arrived", len(numbers(busy.drained()...)), sent+2*rounds)

	waiting.replace(`"Filters":["article.*"]`)
	equal(t, "the events that waited", numbers(waiting.drained()...), span(0, rounds-1))
	for _, table := range []string{"events", "deliveries", "attempts", "tallies"} {
		rig.Eventually(t, table+" to be empty", func() bool { return cells(t, db, "SELECT COUNT(*) FROM "+table)[0] == "0" })
	}
}
