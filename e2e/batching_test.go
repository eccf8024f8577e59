package e2e_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func batchSizes(requests []rig.Request) (sizes []int) {
	for _, request := range requests {
		sizes = append(sizes, len(numbers(request)))
	}
	return sizes
}

func TestBatchIsWhatWaitsUpToItsSize(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	usual, small, large := shop.hook(), shop.hook(`"MaxBatchSize":120`), shop.hook(`"MaxBatchSize":1000`)
	shop.publish(span(1, 250)...)
	for h, want := range map[*hook][]int{usual: {100, 100, 50}, small: {120, 120, 10}, large: {250}} {
		got := h.drained()
		equal(t, "the batches", batchSizes(got), want)
		equal(t, "the order", numbers(got...), span(1, 250))
	}
}

func TestBatchStaysWithin64KiB(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(paused)
	shop.post("/events", orders(strings.Repeat("x", 10_000), span(1, 7)...)).is(202)
	shop.post("/events", orders(strings.Repeat("x", 100_000), 8)).is(202)
	shop.publish(9, 10)
	h.replace(`"Properties":` + object(member("Pad", strings.Repeat("p", 10_000))))
	got := h.drained()
	equal(t, "the batches", batchSizes(got), []int{5, 2, 1, 2})
	equal(t, "the order", numbers(got...), span(1, 10))
}

func TestBatchWindow(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	patient, brief := shop.hook(`"MaxBatchSize":3,"BatchWindowMs":60000`), shop.hook(`"BatchWindowMs":300`)
	start := time.Now()
	shop.publish(1)
	if waited := brief.Wait(1)[0].At.Sub(start); waited < 299*time.Millisecond {
		t.Errorf("a batch with room left went out after %v", waited)
	}
	shop.publish(2)
	shop.publish(3, 4)
	equal(t, "the batch that filled", numbers(patient.Wait(1)...), []int{1, 2, 3})
	equal(t, "Waiting", patient.status().Waiting, 1)
	patient.replace(`"BatchWindowMs":0`)
	equal(t, "the batches", batchSizes(patient.drained()), []int{3, 1})
}

// crowd is an answer that notes the most requests that were in flight at once.
type crowd struct {
	then http.HandlerFunc

	mu        sync.Mutex
	now, most int
}

func (c *crowd) answer(w http.ResponseWriter, request *http.Request) {
	c.add(1)
	defer c.add(-1)
	c.then(w, request)
}

func (c *crowd) add(n int) (most int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += n
	c.most = max(c.most, c.now)
	return c.most
}

func TestMaxConcurrency(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	wait, release := held(rig.Status(200))
	cases := []struct {
		*hook
		want  int
		crowd crowd
	}{
		{hook: shop.hook(singly), want: 1},
		{hook: shop.hook(singly, `"MaxConcurrency":3`), want: 3},
		{hook: shop.hook(standard), want: 16},
		{hook: shop.hook(standard, `"Ordered":true`), want: 1},
	}
	for i := range cases {
		cases[i].crowd.then = wait
		cases[i].Answer(cases[i].crowd.answer)
	}
	// These webhooks hang, and yet another gets everything.
	healthy := shop.hook(`"MaxBatchSize":10`)
	shop.publish(span(1, 30)...)
	equal(t, "what the healthy one got", numbers(healthy.drained()...), span(1, 30))
	for i := range cases {
		rig.Eventually(t, "all slots to fill", func() bool { return cases[i].crowd.add(0) >= cases[i].want })
	}
	release()
	for i := range cases {
		equal(t, "the events", sorted(numbers(cases[i].drained()...)), span(1, 30))
		equal(t, "the most in flight", cases[i].crowd.add(0), cases[i].want)
	}
}

func TestMaxPerSecond(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(standard, `"MaxPerSecond":10`)
	start := time.Now()
	shop.publish(span(1, 21)...)
	// Whatever burst is allowed, no 21 requests fit into less than two whole seconds' worth of ten.
	if took := h.Wait(21)[20].At.Sub(start); took < 1900*time.Millisecond {
		t.Errorf("21 requests took %v at 10 a second", took)
	}
}

func TestOrderedHoldsBackLaterDeliveries(t *testing.T) {
	t.Parallel()
	shop := hasty.shop(t)
	recovers, givenUp := shop.hook(standard, `"Ordered":true`), shop.hook(singly, `"Ordered":true`)
	recovers.Answer(rig.Status(200), rig.Status(500), rig.Status(500), rig.Status(200))
	givenUp.Answer(rig.Status(422), rig.Status(400), rig.Status(422), rig.Status(200))
	shop.publish(1, 2, 3, 4)
	equal(t, "the order", numbers(recovers.drained()...), []int{1, 2, 2, 2, 3, 4})
	equal(t, "the order", numbers(givenUp.drained()...), []int{1, 1, 1, 2, 3, 4})
	shop.awaitDelivery(idOf(givenUp.Requests()[0]), api.Failed, hastyAttempts)
}

func TestFailedDeliveryHoldsBackNothingOtherwise(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(singly)
	h.Answer(rig.Status(500), rig.Status(200))
	shop.publish(1, 2, 3)
	equal(t, "the order", numbers(h.Wait(3)...), []int{1, 2, 3})
}
