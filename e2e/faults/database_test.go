//go:build linux

package faults

import (
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestDatabaseKilled(t *testing.T) {
	t.Parallel()
	server := rig.OwnDatabaseServer(t)
	r := startRun(t, 2, setup{database: server.URL})
	r.awaitFlow(r.nodes()[0])
	for range scale(r.settings, 1, 4) {
		r.acknowledged.strike(t, "an acknowledgement", func() { r.expect(server.Kill()) })
		r.requireRefusal("with the database down", r.nodes()...)
		rig.Check(t, server.Restart())
		r.requireRecovery(r.nodes()...)
	}
	r.verify()
}

func TestDatabaseOutOfReach(t *testing.T) {
	t.Parallel()
	r := startRun(t, 2, setup{database: rig.MySQL(t), links: true})
	r.awaitFlow(r.nodes()[0])
	for range scale(r.settings, 1, 3) {
		for _, fault := range []struct {
			name  string
			begin func(*link) func()
		}{{"with connections cut", (*link).cut}, {"with connections stalled", (*link).stall}} {
			healFirst, healSecond := fault.begin(r.nodes()[0].link), fault.begin(r.nodes()[1].link)
			r.requireRefusal(fault.name, r.nodes()...)
			healFirst()
			healSecond()
			r.requireRecovery(r.nodes()...)
		}
	}
	r.verify()
}

func TestAnswerToCommitLost(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{database: rig.MySQL(t), links: true})
	n := r.addNode()
	r.populate()
	r.awaitFlow(n)

	// The publisher is refused, but its event is stored. So are the cuts that follow.
	heal := n.link.loseCommits(1)
	c := r.newCall(r.accounts[0], "order.created")
	if _, err := r.try(r.ctx, n.admin.Load(), c); !refused(err) {
		t.Fatalf("a call whose commit went unanswered got %v, want 503 with Retry-After", err)
	}
	heal()
	if answer, err := r.try(r.ctx, n.admin.Load(), c); err != nil || answer.Repeated != 1 {
		t.Fatalf("its repeat got %+v and %v, but the commit had reached the server", answer, err)
	}
	r.awaitFlow(n)

	// An odd stride falls on publishes, cuts and results in turn.
	r.startLoad(r.usualGap())
	heal = n.link.loseCommits(3)
	rig.Eventually(t, "lost answers", func() bool { return n.link.lost.hits.Load() >= scale[int64](r.settings, 20, 200) })
	heal()
	r.requireRecovery(n)
	r.verify()
}

// The node looks, finds that its cut is not stored, and makes it again. By then it is stored.
func TestCommitArrivesLate(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{database: rig.MySQL(t), links: true})
	n := r.addNode()
	r.populate()
	for range scale(r.settings, 2, 10) {
		r.awaitFlow(n)
		r.awaitIdle()
		// The next commit is the event's, and the one after it has cuts.
		before := n.link.delayed.hits.Load()
		n.link.committed.armed.Store(new(func() { n.link.delayCommits(1) }))
		r.publishOn(n, pick(r.dice, r.accounts), "order.created")
		rig.Eventually(t, "a delayed commit", func() bool { return n.link.delayed.hits.Load() > before })
		n.link.delayCommits(0)
	}
	r.awaitFlow(n)
	r.verify()
}
