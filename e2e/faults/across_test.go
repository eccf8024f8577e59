//go:build linux

package faults

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

// threeNodes returns a run without load, once the nodes have shared out the shards.
func threeNodes(t *testing.T, flags ...string) *run {
	t.Helper()
	r := newRun(t, setup{database: rig.MySQL(t), flags: flags})
	r.awaitShares(r.addNode(), r.addNode(), r.addNode())
	return r
}

// publishInTurn publishes events one after the other, each through the next node.
func (r *run) publishInTurn(account string, count int) {
	r.t.Helper()
	for i := range count {
		r.publishOn(r.nodes()[i%len(r.nodes())], account, "order.created")
	}
}

func TestRulesHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	administrator := rig.NewReceiver(t)
	r := threeNodes(t, "--alert-url", administrator.URL)
	r.requireOneAlertEach(administrator)
	r.requireOneEventPerKey()
	r.requirePacing()
	r.verify()
}

// gauge answers slowly, and notes the most requests that it had at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(delta int) (peak int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += delta
	g.peak = max(g.peak, g.now)
	return g.peak
}

func (g *gauge) slow(http.ResponseWriter, *http.Request) {
	g.add(1)
	defer g.add(-1)
	time.Sleep(50 * time.Millisecond)
}

func (r *run) requirePacing() {
	const events, concurrency, perSecond = 36, 3, 6.0
	account := r.newAccount()
	ordered := r.subscribe(account, api.WebhookRequest{Format: "standard", Ordered: new(true)})
	narrow := r.subscribe(account, api.WebhookRequest{Format: "standard", MaxConcurrency: new(concurrency)})
	paced := r.subscribe(account, api.WebhookRequest{Format: "standard", MaxPerSecond: new(perSecond)})

	// The checker sees to the order, which the failures put at risk.
	var inOrder, inFlight gauge
	var turn atomic.Int64
	ordered.become(mood{name: "fails now and then", react: func(*dice) (bool, http.HandlerFunc) {
		if turn.Add(1)%8 == 0 {
			return false, rig.Status(http.StatusInternalServerError)
		}
		return true, inOrder.slow
	}})
	published, allPublished := context.WithCancel(r.ctx)
	narrow.become(always("holds its requests", true, func(http.ResponseWriter, *http.Request) {
		inFlight.add(1)
		defer inFlight.add(-1)
		<-published.Done()
		time.Sleep(50 * time.Millisecond)
	}))

	r.publishInTurn(account, events)
	rig.Eventually(r.t, "all requests that MaxConcurrency allows", func() bool { return inFlight.add(0) >= concurrency })
	allPublished()
	r.awaitIdle()
	if one, few := inOrder.add(0), inFlight.add(0); one != 1 || few != concurrency {
		r.t.Errorf("Ordered allowed %d requests at once, and a MaxConcurrency of %d allowed %d", one, concurrency, few)
	}

	// A burst makes the limit bind even where publishing one by one is slower than it.
	began, before := time.Now(), len(paced.arrivals())
	for _, n := range r.nodes() {
		r.publishOn(n, account, slices.Repeat([]string{"order.created"}, events/6)...)
	}
	r.awaitIdle()
	burst := paced.arrivals()[before:]
	if took := burst[len(burst)-1].At.Sub(began); float64(len(burst)) > perSecond*(took.Seconds()+1) {
		r.t.Errorf("a MaxPerSecond of %v allowed %d requests in %v", perSecond, len(burst), took)
	}
}

func (r *run) requireOneEventPerKey() {
	account := r.newAccount()
	r.subscribe(account, api.WebhookRequest{})
	var c call
	for range scale(r.settings, 10, 200) {
		c = r.newCall(account, "order.created", "order.updated")
		var stored atomic.Int64
		var calls sync.WaitGroup
		for _, n := range r.nodes() {
			calls.Go(func() {
				answer, err := r.try(r.ctx, n.admin.Load(), c)
				r.expect(err)
				stored.Add(int64(len(answer.IDs) - answer.Repeated))
			})
		}
		calls.Wait()
		if stored.Load() != 2 {
			r.t.Errorf("one call of 2 events, made on all nodes at once, stored %d", stored.Load())
		}
	}
	for _, n := range r.nodes() {
		_, err := n.as(account).Publish(r.ctx, api.NewEvent{Event: "order.created", Data: []byte(`{}`), IdempotencyKey: c.events[0].Key})
		if client.Status(err) != http.StatusConflict {
			r.t.Errorf("a used key with other content got %v, want 409", err)
		}
	}
}

func (r *run) requireOneAlertEach(administrator *rig.Receiver) {
	account, want := r.newAccount(), []string{}
	var gone []*receiver
	for range 6 {
		rc := r.subscribe(account, api.WebhookRequest{})
		rc.become(always("is gone", false, rig.Status(http.StatusGone)))
		gone, want = append(gone, rc), append(want, string(api.AlertWebhookGone)+" "+rc.webhook.ID)
	}
	r.publishInTurn(account, 3)
	administrator.Wait(len(want))
	for _, rc := range gone {
		rc.become(healthy())
		rig.Check(r.t, pick(r.dice, r.nodes()).as(account).ResumeWebhook(r.ctx, rc.webhook.ID))
	}
	// By the end of the test, the other nodes have had their chance to send them too.
	r.t.Cleanup(func() {
		var got []string
		for _, request := range administrator.Requests() {
			var alert api.Alert
			rig.Check(r.t, json.Unmarshal(request.Body, &alert))
			if alert.Account == account {
				got = append(got, string(alert.Kind)+" "+alert.WebhookID)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			r.t.Errorf("the alerts were %v, want %v", got, want)
		}
	})
}
