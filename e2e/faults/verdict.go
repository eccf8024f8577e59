//go:build linux

package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/faults/checker"
	"github.com/waggle/waggle/e2e/rig"
)

// maxReported is how many violations of one rule a failure shows.
const maxReported = 5

// awaitFlow checks that deliveries reach these receivers, or all of the run's if none are given. It publishes an event for each
// through a node. It then waits until each has processed that event or, since it may be behind, any request that arrived later.
func (r *run) awaitFlow(through *node, receivers ...*receiver) {
	r.t.Helper()
	if len(receivers) == 0 {
		receivers = r.receivers
	}
	type route struct{ account, name string }
	keys, awaited := map[route]string{}, map[*receiver]string{}
	for _, rc := range receivers {
		way := route{rc.account, "order.created"}
		if rc.webhook.ID == "" {
			way.name = ""
		}
		if keys[way] == "" {
			keys[way] = r.publishOn(through, way.account, way.name).events[0].Key
		}
		awaited[rc] = keys[way]
	}
	published := time.Now()
	for rc, key := range awaited {
		rig.Eventually(r.t, "a request to "+rc.name, func() bool {
			return slices.ContainsFunc(rc.arrivals(), func(a checker.Arrival) bool { return a.Processed && (a.At.After(published) || a.Carries(key)) })
		})
	}
}

// awaitIdle waits until the gateway has sent all that it has, and stored the results.
func (r *run) awaitIdle() {
	r.t.Helper()
	rig.Eventually(r.t, "the gateway to finish its work", func() bool { return r.unfinished() == nil })
}

// publishOn repeats a new call on one node until it is acknowledged.
func (r *run) publishOn(n *node, account string, names ...string) call {
	r.t.Helper()
	c := r.newCall(account, names...)
	rig.Eventually(r.t, "the node at "+n.URL+" to take an event", func() bool {
		_, err := r.try(r.ctx, n.admin.Load(), c)
		if err != nil && !refused(err) {
			r.t.Fatal(err)
		}
		return err == nil
	})
	return c
}

// verify ends the load, lets the gateway finish, and checks the promise. All faults must be healed.
func (r *run) verify() checker.Records {
	r.t.Helper()
	r.stopLoad()
	ctx, cancel := context.WithTimeout(r.ctx, rig.Patience)
	defer cancel()
	// Waiting for the gateway too gives a wrongful second delivery the time to arrive.
	err := rig.Poll(ctx, func() bool {
		time.Sleep(pollGap)
		return r.unfinished() == nil && !slices.ContainsFunc(r.ledger.snapshot().Check(), func(v checker.Violation) bool { return v.Rule == checker.Lost })
	})
	if err != nil {
		r.t.Errorf("gave up after %v; the gateway's unfinished work: %v", rig.Patience, r.unfinished())
	}

	seen := r.ledger.snapshot()
	counts := map[checker.Rule]int{}
	for _, v := range seen.Check() {
		if counts[v.Rule]++; counts[v.Rule] <= maxReported {
			r.t.Error(v, r.gatewaysView(seen.Publications[v.Key]))
		}
	}
	requests := 0
	for _, all := range seen.Arrivals {
		requests += len(all)
	}
	if requests == 0 {
		r.t.Error("nothing arrived, so nothing was checked")
	}
	r.t.Logf("seed %d: %d events, %d requests, %d repeats, violations: %v", r.seed, len(seen.Publications), requests, seen.Repeats(), counts)
	return seen
}

// gatewaysView says what the gateway believes to have done with an event. It explains a verdict, and has no part in it.
func (r *run) gatewaysView(p checker.Publication) string {
	if len(p.IDs) == 0 {
		return ""
	}
	as := r.up()[0].as(p.Account)
	if p.Name == "" {
		send, err := as.Delivery(r.ctx, p.IDs[0])
		return fmt.Sprintf("\nthe gateway has %+v, %v", send, err)
	}
	event, err := as.Event(r.ctx, p.IDs[0])
	event.Data = nil
	return fmt.Sprintf("\nthe gateway has %+v, %v", event, err)
}

// unfinished returns nil if the gateway says that it has nothing left to send.
func (r *run) unfinished() error {
	n, subscriptions := r.up()[0], r.ledger.snapshot().Subscriptions
	for _, rc := range r.receivers {
		switch as := n.as(rc.account); {
		case subscriptions[rc.name].Ended:
		case rc.webhook.ID == "":
			page, err := as.DeliveriesPage(r.ctx, api.DeliveryFilter{State: api.Pending}, api.Paging{Limit: 1})
			if err != nil || len(page.Items) > 0 {
				return cmp.Or(err, fmt.Errorf("%s has %+v", rc.name, page.Items))
			}
		default:
			status, err := as.WebhookStatus(r.ctx, rc.webhook.ID)
			if err != nil || status.Waiting+status.Pending > 0 {
				return cmp.Or(err, fmt.Errorf("%s has %+v", rc.name, status))
			}
		}
	}
	return nil
}

// requireRefusal checks that nodes in trouble say so, in time, to a publisher and at /healthz.
func (r *run) requireRefusal(trouble string, nodes ...*node) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, rig.Patience)
	defer cancel()
	var calls sync.WaitGroup
	ask := func(what string, request func() error) {
		calls.Go(func() {
			began := time.Now()
			if err := request(); !refused(err) {
				r.t.Errorf("%s, %s was answered with %v, want 503 with Retry-After", trouble, what, err)
			}
			r.within(refusalAtLatest, trouble+", refusing "+what, time.Since(began))
		})
	}
	for _, n := range nodes {
		ask("/healthz", func() error {
			time.Sleep(healthLag)
			return n.admin.Load().Health(ctx)
		})
		ask("a publish call", func() error {
			c := r.newCall(r.accounts[0], "order.created")
			_, err := r.try(ctx, n.admin.Load(), c)
			r.load.calls.Go(func() { r.insist(c) })
			return err
		})
	}
	calls.Wait()
}

// requireRecovery checks that nodes come back to work with nobody's help.
func (r *run) requireRecovery(nodes ...*node) {
	r.t.Helper()
	for _, n := range nodes {
		rig.Eventually(r.t, "/healthz to answer 200 again", func() bool { return n.Healthy(r.ctx) })
		r.awaitFlow(n)
	}
}
