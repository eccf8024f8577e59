//go:build linux

package faults

import (
	"slices"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestBadReceivers(t *testing.T) {
	t.Parallel()
	r := startRun(t, 1, setup{database: rig.Database(t), secure: true, flags: []string{"--delivery-timeout", "2s"}})
	n, moods := r.nodes()[0], badMoods()
	// A long run takes every mood to every kind of webhook.
	first := r.dice.below(len(r.receivers))
	for round := range scale(r.settings, 1, len(r.receivers)/2) {
		var bad, good []*receiver
		for i := range r.receivers {
			rc := r.receivers[(first+round+i)%len(r.receivers)]
			if i < len(moods) {
				rc.become(moods[i])
				bad = append(bad, rc)
			} else {
				good = append(good, rc)
			}
		}
		for i, rc := range bad {
			rig.Eventually(t, "three tries at a receiver that "+moods[i].name, func() bool { return rc.suffered.Load() >= 3 })
		}
		r.awaitFlow(n, good...)
		for _, rc := range bad {
			rc.become(healthy())
		}
		r.awaitFlow(n)
	}
	r.verify()
}

func TestRejectedBatchesAreHalvedAndNothingIsDoubled(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{database: rig.Database(t)})
	n := r.addNode()
	r.populate()
	for _, rc := range r.receivers {
		rc.become(picky())
	}
	for _, account := range r.accounts {
		r.publishOn(n, account, slices.Repeat([]string{"order.created"}, 20)...)
	}
	if r.verify().Repeats() == 0 {
		t.Error("no batch was rejected twice")
	}
}
