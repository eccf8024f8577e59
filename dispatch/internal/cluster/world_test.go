package cluster_test

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waggle/waggle/dispatch/internal/cluster"
	"github.com/waggle/waggle/models"
)

var errDatabase = errors.New("the database failed")

// world is some nodes and their lease tables on a fake clock. e2e/faults runs the real tables.
type world struct {
	*testing.T
	shared bool
	nodes  []*node

	mu       sync.Mutex
	joins    uint64
	order    []models.ID
	expiries map[models.ID]time.Time
	holders  [models.Shards]models.ID
	// dropped counts the shards that were released without a hand-over.
	dropped int
}

// node is a Membership with its own link to the database, and lanes that only note whether they run.
type node struct {
	*cluster.Membership
	world *world
	stop  func()

	readOnly, losesAnswers, serverChanged atomic.Bool
	forgotten                             atomic.Int64
	lag                                   atomic.Int64

	failedAdoptions int
	adoptionTakes   time.Duration
	running         [models.Shards]atomic.Bool
}

func inWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(&world{T: t, shared: true, expiries: map[models.ID]time.Time{}})
	})
}

func (w *world) start(prepare func(*node)) *node {
	n := &node{world: w}
	if prepare != nil {
		prepare(n)
	}
	n.Membership = cluster.New(n, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx, n) })
	n.stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(n.stop)
	w.nodes = append(w.nodes, n)
	return n
}

// pass lets time go by, and fails if two nodes may ever send for the same shard.
func (w *world) pass(d time.Duration) {
	w.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		var taken [models.Shards]bool
		for _, n := range w.nodes {
			for _, shard := range n.sending() {
				if taken[shard] {
					w.Fatalf("two nodes send for shard %d", shard)
				}
				taken[shard] = true
			}
		}
	}
}

// requireShares checks for how many shards each node sends, smallest first.
func (w *world) requireShares(want ...int) {
	w.Helper()
	var got []int
	for _, n := range w.nodes {
		sending := len(n.sending())
		if n.Share() != sending {
			w.Errorf("a node reports %d shards and sends for %d", n.Share(), sending)
		}
		got = append(got, sending)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.Fatalf("the shares are %v, not %v", got, want)
	}
}

func (n *node) sending() []int {
	if !n.MaySend(time.Now()) {
		return nil
	}
	var shards []int
	for shard := range n.running {
		if n.running[shard].Load() {
			shards = append(shards, shard)
		}
	}
	return shards
}

// read runs a statement at once, and answers after the link's lag.
func (n *node) read(statement func(*world) error) error {
	n.world.mu.Lock()
	err := statement(n.world)
	n.world.mu.Unlock()
	time.Sleep(time.Duration(n.lag.Load()))
	return err
}

func (n *node) write(statement func(*world) error) error {
	if n.readOnly.Load() {
		return errDatabase
	}
	err := n.read(statement)
	if n.losesAnswers.Load() {
		return errDatabase
	}
	return err
}

func (n *node) Shared() bool { return n.world.shared }

func (n *node) ServerChanged() bool { return n.serverChanged.Load() }

func (n *node) AcceptServer() {
	if n.forgotten.Load() == 0 {
		n.world.Error("a new server was accepted before the old one was forgotten")
	}
	n.serverChanged.Store(false)
}

func (n *node) Join(_ context.Context, ttl time.Duration) (models.ID, error) {
	var id models.ID
	err := n.write(func(w *world) error {
		w.joins++
		binary.BigEndian.PutUint64(id[:], w.joins)
		w.order = append(w.order, id)
		w.expiries[id] = time.Now().Add(ttl)
		return nil
	})
	return id, err
}

func (n *node) Renew(_ context.Context, id models.ID, ttl time.Duration) error {
	return n.write(func(w *world) error {
		if !w.expiries[id].After(time.Now()) {
			return models.ErrNotFound
		}
		w.expiries[id] = time.Now().Add(ttl)
		return nil
	})
}

func (n *node) Leave(_ context.Context, id models.ID) error {
	return n.write(func(w *world) error {
		delete(w.expiries, id)
		return nil
	})
}

func (n *node) Cluster(context.Context) (models.Cluster, error) {
	var c models.Cluster
	err := n.read(func(w *world) error {
		c.Holders = w.holders
		for _, id := range w.order {
			if w.expiries[id].After(time.Now()) {
				c.Nodes = append(c.Nodes, id)
			}
		}
		return nil
	})
	return c, err
}

func (n *node) MoveShards(_ context.Context, shards []int, from, to models.ID) error {
	return n.write(func(w *world) error {
		for _, shard := range shards {
			if w.holders[shard] == from {
				w.holders[shard] = to
			}
		}
		return nil
	})
}
