//go:build linux

package faults

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/faults/checker"
	"github.com/waggle/waggle/e2e/rig"
)

// silence is three gaps of the retry schedule.
const silence = 3 * time.Second

// retrying is a webhook whose one delivery fails about once a second, until a change stops that.
type retrying struct {
	*receiver
	change string
	// through is the node that takes the change, at changed.
	through *node
	changed time.Time
	key     api.Key
	// private is the event that must stop coming.
	private checker.Event
}

// Each change is made through every node, to a webhook that any node may be running.
func TestChangesReachAllNodes(t *testing.T) {
	t.Parallel()
	r := threeNodes(t)
	var all []*retrying
	for _, change := range []string{"pause", "delete", "revocation", "erasure"} {
		account := r.newAccount()
		var group []*retrying
		for _, n := range r.nodes() {
			group = append(group, r.newRetrying(account, change, n))
		}
		// The second event stays in the delivery when the first is erased.
		c := r.publishOn(r.nodes()[0], account, "order.created", "order.updated")
		for _, w := range group {
			w.private = c.events[0]
		}
		all = append(all, group...)
	}
	for _, w := range all {
		rig.Eventually(t, "a retry", func() bool { return len(w.arrivals()) >= 2 })
	}
	for _, w := range all {
		w.apply()
	}
	r.requireRevoked(all)

	slowest := map[string]time.Duration{}
	for _, w := range all {
		rig.Eventually(t, "requests to stop after the "+w.change, func() bool { return time.Since(w.lastSeen()) > silence })
		slowest[w.change] = max(slowest[w.change], w.lastSeen().Sub(w.changed))
	}
	for change, took := range slowest {
		r.within(changeSeenByAll, "the last request after the "+change, took)
	}

	for _, w := range all {
		w.become(healthy())
		if w.change == "pause" {
			r.publishOn(w.through, w.account, "order.created")
			rig.Check(t, pick(r.dice, r.nodes()).as(w.account).ResumeWebhook(r.ctx, w.webhook.ID))
		}
	}
	r.verify()
	for _, w := range all {
		if w.change != "pause" && time.Since(w.lastSeen()) < silence {
			t.Errorf("%s was sent %s again, long after the %s", w.name, w.private.Key, w.change)
		}
	}
}

func (r *run) newRetrying(account, change string, through *node) *retrying {
	r.t.Helper()
	w := &retrying{receiver: r.newReceiver(account, false), change: change, through: through}
	w.become(failing())
	as := through.as(account)
	if change == "revocation" {
		var err error
		w.key, err = through.Client().CreateKey(r.ctx, account, api.KeyRequest{Holder: w.name})
		rig.Check(r.t, err)
		as = w.holderOn(through)
	}
	w.register(as, api.WebhookRequest{})
	if change == "revocation" {
		for _, n := range r.nodes() {
			// Every node has now accepted the key, and may remember that.
			_, err := w.holderOn(n).Webhooks(r.ctx)
			rig.Check(r.t, err)
		}
	}
	return w
}

func (w *retrying) holderOn(n *node) *client.Client {
	return n.ClientAs(api.Credentials{Username: w.account, Password: password, APIKey: w.key.APIKey})
}

func (w *retrying) apply() {
	r, as := w.run, w.through.as(w.account)
	switch w.change {
	case "pause":
		rig.Check(r.t, as.PauseWebhook(r.ctx, w.webhook.ID))
	case "delete":
		rig.Check(r.t, as.DeleteWebhook(r.ctx, w.webhook.ID))
	case "revocation":
		rig.Check(r.t, w.through.Client().RevokeKey(r.ctx, w.account, w.key.ID))
	case "erasure":
		r.ledger.publication(w.private.Key, func(p *checker.Publication) { p.Erased = true })
		rig.Check(r.t, as.EraseEvent(r.ctx, r.ledger.snapshot().Publications[w.private.Key].IDs[0]))
	}
	w.changed = time.Now()
	r.ledger.subscription(w.name, func(s *checker.Subscription) { s.Ended = w.change == "delete" || w.change == "revocation" })
}

// lastSeen is when the private event last came.
func (w *retrying) lastSeen() time.Time {
	for _, a := range slices.Backward(w.arrivals()) {
		if a.Carries(w.private.Key) {
			return a.At
		}
	}
	w.run.t.Fatalf("%s never got %s", w.name, w.private.Key)
	return time.Time{}
}

func (r *run) requireRevoked(all []*retrying) {
	r.t.Helper()
	var slowest time.Duration
	for _, w := range all {
		if w.change != "revocation" {
			continue
		}
		for _, n := range r.nodes() {
			rig.Eventually(r.t, "a revoked key to be refused", func() bool {
				asked := time.Now()
				_, err := w.holderOn(n).Webhooks(r.ctx)
				if err == nil {
					slowest = max(slowest, asked.Sub(w.changed))
				}
				return client.Status(err) == http.StatusUnauthorized
			})
		}
	}
	r.within(changeSeenByAll, "the last call that a revoked key could make", slowest)
}
