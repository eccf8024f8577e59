package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// These two log the figures that docs/performance.md gives, and assert only what is right.

func onlyIfLong(t *testing.T) {
	t.Helper()
	if os.Getenv("WAGGLE_TEST_LONG") == "" {
		t.Skip("this measures: set WAGGLE_TEST_LONG=1m")
	}
}

func TestScaleOfWaitingCalls(t *testing.T) {
	onlyIfLong(t)
	node, shop := own(t)
	c := node.Client()
	_, start := shop.feed("")
	position := api.Cursor(strings.TrimPrefix(start, "After="))
	cpu := func() time.Duration {
		usage, err := node.Usage()
		rig.Check(t, err)
		return usage.CPU
	}
	idle := func() time.Duration {
		before := cpu()
		time.Sleep(4 * time.Second)
		return cpu() - before
	}
	t.Logf("CPU in 4 s without calls: %v", idle())
	for round := range 3 {
		pages := make([]api.Page[api.Event], 1000)
		answeredAt := make([]time.Time, len(pages))
		var calls sync.WaitGroup
		for i := range pages {
			calls.Go(func() {
				pages[i], _ = c.FeedPage(t.Context(), api.FeedQuery{After: position, Wait: time.Minute})
				answeredAt[i] = time.Now()
			})
		}
		time.Sleep(4 * time.Second)
		waiting := idle()
		before, publishedAt := cpu(), time.Now()
		id := shop.publish(round)[0]
		calls.Wait()
		for _, page := range pages {
			if len(page.Items) != 1 || page.Items[0].ID != id {
				t.Fatalf("a call got %+v", page)
			}
		}
		position = pages[0].Next
		slices.SortFunc(answeredAt, time.Time.Compare)
		t.Logf("CPU in 4 s with 1,000 waiting: %v; from publishing to the answer: median %v, last %v, for %v of CPU",
			waiting, answeredAt[500].Sub(publishedAt), answeredAt[999].Sub(publishedAt), cpu()-before)
	}
}

func TestScaleOfErasure(t *testing.T) {
	onlyIfLong(t)
	node, shop := own(t)
	const events, customers = 1_000_000, 5000
	items := strings.Repeat(`{"Sku":"TEA-250","Title":"Grüner Tee, 250 g","Quantity":2,"TotalPrice":23.80},`, 10)
	for first := 0; first < events; first += api.MaxPublishEvents {
		var batch []string
		for n := first; n < first+api.MaxPublishEvents; n++ {
			data := fmt.Sprintf(`{"N":%d,"Items":[%s{}],"Customer":{"Id":%d,"Zip":"%05d"},"Shop":%d}`, n, items, n%customers, n*7%100000, n%10)
			batch = append(batch, event("order.created", data))
		}
		shop.post("/events", array(batch...)).is(202)
	}
	for where, want := range map[string]int64{`{"Customer.Id":4711}`: events / customers, `{"Shop":3}`: events / 10} {
		var erased api.Count
		var err error
		done := make(chan struct{})
		began := time.Now()
		before, _ := node.Usage()
		go func() {
			defer close(done)
			erased.Count, err = node.Client().EraseEvents(t.Context(), api.EraseRequest{Where: []byte(where)})
		}()
		var slowest time.Duration
		for running := true; running; {
			select {
			case <-done:
				running = false
			case <-time.After(20 * time.Millisecond):
				publishedAt := time.Now()
				shop.publish(1)
				slowest = max(slowest, time.Since(publishedAt))
			}
		}
		rig.Check(t, err)
		equal(t, "erased", erased.Count, want)
		after, _ := node.Usage()
		t.Logf("%s: %d events in %v, for %v of CPU; the slowest publish meanwhile took %v", where, want, time.Since(began), after.CPU-before.CPU, slowest)
	}
}
