//go:build linux

package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestKilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{database: rig.Database(t)})
	n := r.addNode()
	r.populate()
	r.startLoad(r.usualGap() / 2)
	r.awaitFlow(n)

	// On a shared database, each restart waits for the lease of the node's former self.
	rounds, promised := scale(r.settings, 3, 20), resumeOnSQLite
	if r.database != "" {
		rounds, promised = scale(r.settings, 1, 4), takeoverAfterKill
	}
	restart := func() {
		began := time.Now()
		n.start()
		r.awaitFlow(n)
		r.within(promised, "from the restart until all receivers are sent to", time.Since(began))
	}
	for range rounds {
		r.arrived.strike(t, "a request", n.kill)
		restart()
		r.acknowledged.strike(t, "an acknowledgement", n.kill)
		n.start()
		time.Sleep(r.dice.upTo(time.Second))
		n.kill()
		restart()
	}
	if r.verify().Repeats() == 0 {
		t.Error("no delivery was repeated, though the node died before it heard the answer to one")
	}
}

func TestRestartResumesWithoutNewEvents(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	r := newRun(t, setup{})
	n := r.addNode()
	r.populate()
	rc := r.receivers[0]
	rc.become(always("hangs", false, rig.Hang))
	r.publishOn(n, rc.account, "customer.updated")
	rig.Eventually(t, "the first request", func() bool { return len(rc.arrivals()) == 1 })
	n.kill()
	rc.become(healthy())

	began := time.Now()
	n.start()
	rig.Eventually(t, "the repeat", func() bool { return len(rc.arrivals()) == 2 })
	r.within(resumeOnSQLite, "from the restart to the repeat", rc.arrivals()[1].At.Sub(began))
	r.verify()
}

func TestNodesComeAndGo(t *testing.T) {
	t.Parallel()
	r := startRun(t, 3, setup{database: rig.MySQL(t)})
	r.requireSpread()
	for round := range scale(r.settings, 1, 3) {
		victim := pick(r.dice, r.up())
		r.arrived.strike(t, "a request", victim.kill)
		killed := time.Now()
		r.awaitFlow(r.up()[0])
		r.within(takeoverAfterKill, "takeover after SIGKILL", time.Since(killed))

		victim.start()
		if round == 0 {
			r.addNode()
		}
		r.requireSpread()

		victim = pick(r.dice, r.up())
		stopped := time.Now()
		victim.stop()
		r.awaitFlow(r.up()[0])
		r.within(takeoverAfterStop, "takeover after SIGTERM", time.Since(stopped))
		victim.start()
		r.requireSpread()
	}
	r.verify()
}

// requireSpread waits until the nodes have even shares and every one of them is sending.
func (r *run) requireSpread() {
	r.t.Helper()
	r.awaitShares(r.up()...)
	for _, n := range r.up() {
		before := n.metric("waggle_attempts_total")
		rig.Eventually(r.t, "attempts by the node at "+n.URL, func() bool {
			r.awaitFlow(n)
			if n.metric("waggle_attempts_total") > before {
				return true
			}
			// The few webhooks so far may all be in the other nodes' shards.
			r.subscribe(pick(r.dice, r.accounts), api.WebhookRequest{Filters: api.List{"order.created"}})
			return false
		})
	}
}

func TestRollingRestartRepeatsNothing(t *testing.T) {
	t.Parallel()
	nodes, database := 1, rig.Database(t)
	if database != "" {
		nodes = 3
	}
	r := startRun(t, nodes, setup{database: database})
	// These always have a request in flight when a node is told to stop.
	for _, rc := range r.receivers {
		rc.become(always("is slow", true, func(http.ResponseWriter, *http.Request) { time.Sleep(300 * time.Millisecond) }))
	}
	for range scale(r.settings, 1, 5) {
		for _, n := range r.nodes() {
			r.awaitFlow(n)
			r.arrived.strike(t, "a request", func() {})
			n.stop()
			n.start()
		}
	}
	if repeats := r.verify().Repeats(); repeats > 0 {
		t.Errorf("%d deliveries were repeated", repeats)
	}
}

func TestFrozenNode(t *testing.T) {
	t.Parallel()
	r := startRun(t, 2, setup{database: rig.MySQL(t), links: true})
	frozen, other := r.nodes()[0], r.nodes()[1]
	moments := []func(){
		func() {
			frozen.link.locked.strike(t, "an open transaction", frozen.freeze)
			r.requireLockedAccount()
		},
		func() { frozen.link.committed.strike(t, "a commit", frozen.freeze) },
		func() { r.arrived.strike(t, "a request", frozen.freeze) },
		frozen.freeze,
	}
	for _, freeze := range moments[:scale(r.settings, 1, len(moments))] {
		r.requireSpread()
		freeze()
		began := time.Now()
		r.awaitFlow(other)
		r.within(takeoverAfterKill, "takeover from a frozen node", time.Since(began))
		r.awaitShares(other)
		frozen.thaw()
		r.requireRecovery(frozen)
	}
	r.awaitShares(frozen, other)
	r.verify()
}

// requireLockedAccount shows that a freeze has struck where it was meant to.
func (r *run) requireLockedAccount() {
	r.t.Helper()
	db, err := rig.OpenSQL(r.database)
	rig.Check(r.t, err)
	defer db.Close()
	var all, free int
	rig.Check(r.t, db.QueryRowContext(r.ctx, "SELECT COUNT(*) FROM logs").Scan(&all))
	rig.Check(r.t, db.QueryRowContext(r.ctx, "SELECT COUNT(*) FROM logs FOR UPDATE SKIP LOCKED").Scan(&free))
	if free == all {
		r.t.Error("the frozen node holds no account's lock")
	}
}
