package cluster_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/dispatch/internal/cluster"
	"github.com/waggle/waggle/models"
)

func TestANodeOnSQLiteHasAllShardsAndNeedsNoLease(t *testing.T) {
	inWorld(t, func(w *world) {
		w.shared = false
		n := w.start(func(n *node) { n.failedAdoptions = 2 })
		w.pass(time.Minute)
		w.requireShares(models.Shards)
		if !n.Alone() || len(w.expiries) != 0 {
			w.Errorf("alone: %v, with %d nodes in the database", n.Alone(), len(w.expiries))
		}
	})
}

func TestNodesShareEvenlyAndHandOverWhenTheyStop(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.start(nil)
		w.pass(time.Second)
		w.requireShares(128)
		second, third := w.start(nil), w.start(nil)
		w.pass(2 * time.Second)
		w.requireShares(42, 43, 43)
		if first.Alone() {
			w.Error("a node with two peers says that it is alone")
		}

		first.stop()
		second.stop()
		w.pass(time.Second)
		w.requireShares(0, 0, 128)
		if !third.Alone() || w.dropped != 0 {
			w.Errorf("alone: %v, and %d shards were dropped without a hand-over", third.Alone(), w.dropped)
		}
	})
}

func TestANodeThatCannotRenewIsUnhealthyAndHasNoShareUntilItJoinsAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		cutOff := w.start(nil)
		w.start(nil)
		w.pass(3 * time.Second)

		cutOff.readOnly.Store(true)
		w.pass(9 * time.Second)
		if err := cutOff.Health(); !errors.Is(err, cluster.ErrNoLease) || cutOff.Share() != 0 {
			w.Errorf("health is %v, with a share of %d", err, cutOff.Share())
		}
		w.pass(2 * time.Second)
		w.requireShares(0, 128)

		cutOff.readOnly.Store(false)
		w.pass(2 * time.Second)
		w.requireShares(64, 64)
		if err := cutOff.Health(); err != nil {
			w.Error(err)
		}
	})
}

func TestANodeStartsAfreshWithANewServerAndDoesNotWaitForItsOwnLease(t *testing.T) {
	inWorld(t, func(w *world) {
		n := w.start(nil)
		w.pass(time.Second)
		n.serverChanged.Store(true)
		w.pass(time.Second)
		w.requireShares(128)
		if n.forgotten.Load() != 1 || w.joins != 2 {
			w.Errorf("the node forgot %d times, and joined %d times", n.forgotten.Load(), w.joins)
		}
	})
}

func TestTheLeaseOutlastsASlowAdoption(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(func(n *node) { n.adoptionTakes = time.Minute })
		w.pass(61 * time.Second)
		w.requireShares(128)
		if w.joins != 1 {
			w.Errorf("the node joined %d times", w.joins)
		}
	})
}

// The world checks all along that no two nodes may send for one shard.
func TestShardsHaveOneSenderThroughRandomFaults(t *testing.T) {
	for seed := range uint64(10) {
		t.Run("", func(t *testing.T) {
			inWorld(t, func(w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				nodes := []*node{w.start(nil), w.start(nil), w.start(nil), w.start(nil)}
				for range 30 {
					i := random.IntN(len(nodes))
					switch random.IntN(5) {
					case 0:
						nodes[i].stop()
						nodes[i] = w.start(func(n *node) { n.failedAdoptions = random.IntN(3) })
					case 1:
						nodes[i].readOnly.Store(!nodes[i].readOnly.Load())
					case 2:
						nodes[i].losesAnswers.Store(!nodes[i].losesAnswers.Load())
					case 3:
						nodes[i].serverChanged.Store(true)
					case 4:
						nodes[i].lag.Store(random.Int64N(int64(6 * time.Second)))
					}
					w.pass(time.Duration(random.Int64N(int64(8 * time.Second))))
				}

				for _, n := range nodes {
					n.readOnly.Store(false)
					n.losesAnswers.Store(false)
					n.lag.Store(0)
				}
				w.pass(30 * time.Second)
				w.nodes = slices.Clone(nodes)
				w.requireShares(32, 32, 32, 32)
			})
		})
	}
}

// Adopt implements cluster.Lanes.
func (n *node) Adopt(ctx context.Context, shards []int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(n.adoptionTakes):
	}
	if n.failedAdoptions > 0 {
		n.failedAdoptions--
		return errDatabase
	}
	n.setRunning(shards, true)
	return nil
}

// Release implements cluster.Lanes.
func (n *node) Release(shards []int, handOver bool) {
	n.setRunning(shards, false)
	if !handOver {
		n.world.mu.Lock()
		defer n.world.mu.Unlock()
		n.world.dropped += len(shards)
	}
}

// Forget implements cluster.Lanes.
func (n *node) Forget() {
	if owned := n.Owned(); len(owned) > 0 {
		n.world.Errorf("the node forgets while it owns %d shards", len(owned))
	}
	n.forgotten.Add(1)
}

func (n *node) setRunning(shards []int, running bool) {
	for _, shard := range shards {
		if n.Owns(shard) != running {
			n.world.Errorf("Owns(%d) is not yet %v when the lanes are told", shard, running)
		}
		n.running[shard].Store(running)
	}
}
