//go:build linux

package faults

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

const (
	maxFaultsAtOnce = 4
	maxNodes        = 4
	theDatabase     = "the database"
)

// fault is something that goes wrong for a while. A target has one at a time.
type fault struct {
	target, name string
	begin        func() (heal func())
}

// mix overlaps faults. It keeps a clock of its own, which counts only its
// pauses, so that the seed alone decides their order.
type mix struct {
	*run
	// server is nil unless the mix has one that it may kill.
	server *rig.DatabaseServer
	now    time.Duration
	active []activeFault
}

type activeFault struct {
	fault
	until time.Duration
	heal  func()
}

func TestRandomMix(t *testing.T) {
	t.Parallel()
	m, nodes := &mix{}, 1
	s := setup{database: rig.Database(t), links: true, secure: true, flags: []string{"--delivery-timeout", "3s"}}
	if s.database != "" {
		nodes = 3
		if readLength(t) > 0 {
			m.server = new(rig.OwnDatabaseServer(t))
			s.database = m.server.URL
		}
	}
	m.run = startRun(t, nodes, s)
	m.awaitFlow(m.nodes()[0])
	for m.now < cmp.Or(m.long, 12*time.Second) {
		m.step()
	}
	m.healWhere(func(activeFault) bool { return true })
	m.requireRecovery(m.nodes()...)
	m.verify()
}

func (m *mix) step() {
	pause := m.dice.upTo(scale(m.settings, time.Second, 3*time.Second))
	time.Sleep(pause)
	m.now += pause
	m.healWhere(func(f activeFault) bool { return f.until <= m.now })

	f := pick(m.dice, pick(m.dice, m.faults()))
	if len(m.active) == maxFaultsAtOnce || m.suffers(f.target) {
		return
	}
	// Most are over quickly; some outlast a lease.
	length := m.dice.upTo(3 * time.Second)
	if m.dice.below(4) == 0 {
		length += lease
	}
	m.t.Logf("%s %s %s for %v", time.Now().Format(time.StampMilli), f.target, f.name, length)
	m.active = append(m.active, activeFault{f, m.now + length, f.begin()})
}

func (m *mix) suffers(target string) bool {
	return slices.ContainsFunc(m.active, func(f activeFault) bool { return f.target == target })
}

func (m *mix) healWhere(due func(activeFault) bool) {
	for i := slices.IndexFunc(m.active, due); i >= 0; i = slices.IndexFunc(m.active, due) {
		f := m.active[i]
		m.active = slices.Delete(m.active, i, i+1)
		f.heal()
	}
}

// needDatabase comes before the start of a node, which ends at once without one.
func (m *mix) needDatabase() {
	m.healWhere(func(f activeFault) bool { return f.target == theDatabase })
}

// faults returns what can go wrong, in groups that are equally likely.
func (m *mix) faults() [][]fault {
	var groups [][]fault
	for i, n := range m.nodes() {
		groups = append(groups, m.nodeFaults(fmt.Sprint("node ", i), n))
	}
	groups = append(groups, m.receiverFaults(pick(m.dice, m.receivers)))
	if m.database == "" {
		return groups
	}
	var others []fault
	if len(m.nodes()) < maxNodes {
		others = append(others, fault{"a new node", "starts", func() func() {
			m.needDatabase()
			m.addNode()
			return func() {}
		}})
	}
	if m.server != nil {
		others = append(others, fault{theDatabase, "is killed", func() func() {
			rig.Check(m.t, m.server.Kill())
			return func() { rig.Check(m.t, m.server.Restart()) }
		}})
	}
	return append(groups, append(others, m.receiverFaults(pick(m.dice, m.receivers))...))
}

func (m *mix) nodeFaults(target string, n *node) []fault {
	down := func(end func()) func() func() {
		return func() func() {
			end()
			return func() {
				m.needDatabase()
				n.start()
			}
		}
	}
	faults := []fault{
		{target, "is killed", down(n.kill)},
		{target, "is stopped", down(n.stop)},
		{target, "is frozen", func() func() {
			n.freeze()
			return n.thaw
		}},
	}
	if n.link == nil {
		return append(faults, fault{target, "cannot write", n.forbidWrites})
	}
	return append(faults,
		fault{target, "has its connections cut", n.link.cut},
		fault{target, "has its connections stalled", n.link.stall},
		fault{target, "loses answers to COMMIT", func() func() { return n.link.loseCommits(3) }},
		fault{target, "has its commits arrive late", func() func() { return n.link.delayCommits(5) }},
	)
}

func (m *mix) receiverFaults(rc *receiver) (faults []fault) {
	for _, bad := range append(badMoods(), failing(), picky()) {
		faults = append(faults, fault{rc.name, bad.name, func() func() {
			rc.become(bad)
			return func() { rc.become(healthy()) }
		}})
	}
	return faults
}
