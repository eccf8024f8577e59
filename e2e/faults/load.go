//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/faults/checker"
	"github.com/waggle/waggle/e2e/rig"
)

// maxCalls is how many calls of the load may be unanswered at once.
const maxCalls = 32

// call is a publish call or a direct send. It can be made any number of times.
type call struct {
	account string
	events  []checker.Event
}

// newCall makes an event for each name; a lone empty name makes a direct send.
func (r *run) newCall(account string, names ...string) call {
	c := call{account: account}
	for _, name := range names {
		key := fmt.Sprintf("e%07d", r.keys.Add(1))
		e := checker.Event{Key: key, Name: name, Data: fmt.Sprintf(`{"Key":%q,"Total":23.80,"City":"Köln"}`, key)}
		r.ledger.publication(key, func(p *checker.Publication) { *p = checker.Publication{Event: e, Account: account, Began: time.Now()} })
		c.events = append(c.events, e)
	}
	return c
}

// try makes a call once, and notes an acknowledgement.
func (r *run) try(ctx context.Context, admin *client.Client, c call) (answer api.Published, err error) {
	as := admin.For(c.account).Once()
	if first := c.events[0]; first.Name == "" {
		answer.IDs = make([]string, 1)
		answer.IDs[0], err = as.Send(ctx, api.SendRequest{
			URL: r.targets[c.account], Payload: []byte(first.Data), SigningSecretName: secretName, IdempotencyKey: first.Key,
		})
	} else {
		var events []api.NewEvent
		for _, e := range c.events {
			events = append(events, api.NewEvent{Event: e.Name, Data: []byte(e.Data), IdempotencyKey: e.Key})
		}
		answer, err = as.Publish(ctx, events...)
	}
	if err != nil {
		return answer, err
	}
	r.acknowledged.spring()
	for i, e := range c.events {
		r.ledger.acknowledge(e.Key, answer.IDs[i])
	}
	return answer, nil
}

// refused reports whether err is the one answer that trouble may cause: 503 with Retry-After.
func refused(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusServiceUnavailable && refusal.RetryAfter > 0
}

// insist repeats a call, on any node, until it is acknowledged or the run ends.
// It is impatient at first, so that a repeat may overlap the call it repeats.
func (r *run) insist(c call) {
	for timeout := 2 * time.Second; r.ctx.Err() == nil; time.Sleep(r.loadDice.upTo(400 * time.Millisecond)) {
		admin := pick(r.loadDice, r.nodes()).admin.Load()
		if admin == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(r.ctx, timeout)
		_, err := r.try(ctx, admin, c)
		cancel()
		if _, unanswered := errors.AsType[*url.Error](err); !unanswered && !refused(err) {
			r.expect(err)
			return
		}
		timeout = min(timeout+time.Second, rig.Patience)
	}
}

// load publishes to all nodes at once.
type load struct {
	stop  context.CancelFunc
	calls sync.WaitGroup
}

// startLoad begins calls at random times, about gap apart, whether or not earlier ones are answered.
func (r *run) startLoad(gap time.Duration) {
	ctx, stop := context.WithCancel(r.ctx)
	r.load.stop = stop
	d, room := r.dice.fork(), make(chan struct{}, maxCalls)
	r.load.calls.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(d.upTo(2 * gap)) {
			room <- struct{}{}
			c := r.newCall(pick(d, r.accounts), randomNames(d)...)
			r.load.calls.Go(func() {
				r.insist(c)
				<-room
			})
		}
	})
}

func randomNames(d *dice) []string {
	if d.below(8) == 0 {
		return []string{""}
	}
	names := make([]string, 1+d.below(3))
	for i := range names {
		names[i] = pick(d, []string{"order.created", "order.updated", "article.created", "customer.updated"})
	}
	return names
}

// stopLoad begins no more calls, and waits until all are acknowledged.
func (r *run) stopLoad() {
	r.t.Helper()
	r.load.stop()
	r.await("every call to be acknowledged", r.load.calls.Wait)
}

// await waits for work that ends at the latest with the run.
func (r *run) await(what string, work func()) {
	r.t.Helper()
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(rig.Patience):
		r.t.Fatalf("gave up after %v waiting for %s", rig.Patience, what)
	}
}
