package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

const (
	eraseCustomer = `{"Where":{"Customer.Id":4711}}`
	countCustomer = `{"Where":{"Customer.Id":4711},"DryRun":true}`
)

// publishForCustomers publishes orders with these numbers. The others have the customer's id as their postcode.
func publishForCustomers(shop *caller, numbers []int, isTheCustomers func(n int) bool) {
	shop.t.Helper()
	for some := range slices.Chunk(numbers, api.MaxPublishEvents) {
		var events []string
		for _, n := range some {
			data := fmt.Sprintf(`{"N":%d,"Customer":{"Id":1,"Zip":4711}}`, n)
			if isTheCustomers(n) {
				data = fmt.Sprintf(`{"N":%d,"customer":{"id":4711.0,"Street":"%s"}}`, n, private)
			}
			events = append(events, event("order.created", data))
		}
		shop.post("/events", array(events...)).is(202)
	}
}

func TestErasureByCustomer(t *testing.T) {
	t.Parallel()
	shop, other := steady.shop(t), steady.shop(t)
	batch, waiting := shop.hook(`"MaxBatchSize":1000`), shop.hook(paused)
	batch.Answer(quoteBack)
	// The customer's orders are far enough apart to be erased in several runs, and share one delivery.
	theirs := []int{1, 2, 150, 300}
	for _, account := range []*caller{shop, other} {
		publishForCustomers(account, span(1, 300), func(n int) bool { return slices.Contains(theirs, n) })
	}
	batchID := shop.awaitDelivery(idOf(batch.Wait(1)[0]), api.Pending, 1).ID

	equal(t, "counted", shop.count("/events/erase", countCustomer), len(theirs))
	holds(t, shop.get("/deliveries/"+batchID).body, private)
	equal(t, "erased", shop.count("/events/erase", eraseCustomer), len(theirs))
	equal(t, "erased by a second call", shop.count("/events/erase", eraseCustomer), 0)
	equal(t, "counted in another account", other.count("/events/erase", countCustomer), len(theirs))
	lacks(t, "the API", shop.get("/deliveries/"+batchID).body+shop.get("/events?Limit=500").body+shop.get("/feed?Since=2020-01-01&Limit=500").body, private)

	rest := slices.DeleteFunc(span(1, 300), func(n int) bool { return slices.Contains(theirs, n) })
	equal(t, "waiting", waiting.status().Waiting, int64(len(rest)))
	waiting.replace()
	equal(t, "what the paused webhook got", numbers(waiting.drained()...), rest)
	batch.Answer(rig.Status(200))
	shop.post("/deliveries/"+batchID+"/retry", "").is(202)
	equal(t, "what the retry carried", numbers(batch.drained()[1:]...), rest)
	equal(t, "the events that the delivery lists", shop.awaitDelivery(batchID, api.Delivered, 2).EventCount, len(rest))
}

func TestErasureRefusesWhatWouldTakeEverything(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.publish(1)
	for _, body := range []string{``, `{}`, `{"Where":{}}`, `{"Where":null}`, `{"Where":[]}`} {
		shop.post("/events/erase", body).is(400, "empty")
	}
	for _, where := range []string{`{"Customer.Id":null}`, `{"Custmer.Id":{"Not":1}}`, `{"Customer":{"Exists":false}}`} {
		shop.post("/events/erase", `{"Where":`+where+`}`).is(400, "none of its members")
	}
	shop.post("/events/erase", `{"Where":{"N":{"Like":1}}}`).is(400, "Like")
	shop.post("/events/erase", `{"Where":{"N":1},"DryRn":true}`).is(400, "DryRun")
	equal(t, "what is left", shop.count("/events/erase", `{"Where":{"N":1},"DryRun":true}`), 1)
}

func TestErasureIsFinishedAfterACrash(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	node, shop := own(t)
	const events = 30000
	publishForCustomers(shop, span(1, events), func(n int) bool { return n%2 == 0 })
	db := openDatabase(t, node)
	unfinished := func() string { return cells(t, db, "SELECT COUNT(*) FROM erasures")[0] }

	go shop.try(http.MethodPost, api.Prefix+"/events/erase", strings.NewReader(eraseCustomer)) //nolint:errcheck // The node is killed under it.
	rig.Eventually(t, "the erasure to begin", func() bool { return unfinished() == "1" })
	node.Kill()
	equal(t, "unfinished erasures after the crash", unfinished(), "1")
	lacks(t, "the stored erasure", strings.Join(cells(t, db, "SELECT sealed FROM erasures"), ""), "Customer")

	node.Restart()
	rig.Eventually(t, "the erasure to finish", func() bool { return unfinished() == "0" })
	equal(t, "the customer's events", shop.count("/events/erase", countCustomer), 0)
	equal(t, "the others", shop.count("/events/erase", `{"Where":{"Customer.Id":1},"DryRun":true}`), events/2)
}
