// Package cluster decides which node runs which lanes. Lanes fall into shards,
// and each shard is leased to one node at a time.
//
// There is no leader. Each node works out its fair share, gives up the shards it
// has beyond that, and takes free ones. A node on SQLite has all shards, because
// the lock on its data folder keeps other nodes out.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

// HandOverFor is how long Lanes.Release may wait for the writes of stopped lanes.
// Past it, the next node may repeat some requests.
const HandOverFor = 3 * time.Second

// retryAfter is the pause after the database failed.
const retryAfter = 500 * time.Millisecond

// Store keeps the nodes and their leases. *models.Store implements it.
type Store interface {
	Shared() bool
	ServerChanged() bool
	AcceptServer()
	Join(ctx context.Context, ttl time.Duration) (models.ID, error)
	Renew(ctx context.Context, node models.ID, ttl time.Duration) error
	Leave(ctx context.Context, node models.ID) error
	Cluster(ctx context.Context) (models.Cluster, error)
	MoveShards(ctx context.Context, shards []int, from, to models.ID) error
}

// Lanes starts and stops the work of shards. Its methods are called one at a time.
type Lanes interface {
	// Adopt starts the lanes of some shards. Owns already reports these shards when Adopt is called, so no change to a lane is missed:
	// either Adopt reads it, or the node sees it as a change to a lane that it owns. Adopt may take long, since the lease is renewed
	// meanwhile. After an error it is called again, and must leave alone the lanes that it has started already.
	Adopt(ctx context.Context, shards []int) error
	// Release stops the lanes of some shards, which Owns no longer reports. With handOver,
	// it waits up to HandOverFor until the database shows what they have in flight,
	// so that the next node does not repeat it. Without, it returns at once.
	Release(shards []int, handOver bool)
	// Forget drops all that the node remembers from the database, since another server has
	// taken over and may lack the last commits. All shards were released before.
	Forget()
}

// Membership is one node's part in the cluster. Its methods may be called concurrently.
type Membership struct {
	store Store
	log   *slog.Logger

	owned     [models.Shards]atomic.Bool
	hasPeers  atomic.Bool
	leaseEnds atomic.Pointer[time.Time]
	// troubles keeps a database that is down from flooding the log.
	troubles rate.Sometimes
}

// New returns a Membership that owns nothing until it runs.
func New(store Store, log *slog.Logger) *Membership {
	return &Membership{store: store, log: log, troubles: rate.Sometimes{Interval: 10 * time.Second}}
}

// Run has lanes adopt and release shards until ctx ends, and then release them all.
func (m *Membership) Run(ctx context.Context, lanes Lanes) {
	if !m.store.Shared() {
		m.runAlone(ctx, lanes)
		return
	}
	var former models.ID
	for ctx.Err() == nil {
		former = m.runLease(ctx, lanes, former)
	}
}

func (m *Membership) runAlone(ctx context.Context, lanes Lanes) {
	shards := make([]int, models.Shards)
	for shard := range shards {
		shards[shard] = shard
	}
	m.setOwned(shards, true)
	m.persist(ctx, "read the webhooks", func() error { return lanes.Adopt(ctx, shards) })
	<-ctx.Done()
	m.setOwned(shards, false)
	lanes.Release(shards, false)
}

// Owns reports whether this node runs the lanes of a shard. They send only while MaySend holds too.
func (m *Membership) Owns(shard int) bool { return m.owned[shard].Load() }

// Owned returns the shards that Owns reports, in order.
func (m *Membership) Owned() []int {
	var shards []int
	for shard := range m.owned {
		if m.Owns(shard) {
			shards = append(shards, shard)
		}
	}
	return shards
}

// Share returns the number of shards that this node sends for. It is 0 while the node cannot renew its lease.
func (m *Membership) Share() int {
	if !m.MaySend(time.Now()) {
		return 0
	}
	return len(m.Owned())
}

// MaySend reports whether no other node can have taken this node's shards by now. The time
// must come from time.Now, whose monotonic reading runs on while the process is frozen.
func (m *Membership) MaySend(now time.Time) bool {
	if !m.store.Shared() {
		return true
	}
	ends := m.leaseEnds.Load()
	return ends != nil && now.Before(*ends)
}

// Alone reports whether no other node was alive when this one last looked.
func (m *Membership) Alone() bool { return !m.hasPeers.Load() }

// ErrNoLease says that a node sends nothing, because the database has not confirmed its lease lately.
var ErrNoLease = errors.New("this node cannot renew its lease in the database, and sends nothing")

// Health returns ErrNoLease unless the node may send.
func (m *Membership) Health() error {
	if !m.MaySend(time.Now()) {
		return ErrNoLease
	}
	return nil
}

func (m *Membership) setOwned(shards []int, owned bool) {
	for _, shard := range shards {
		m.owned[shard].Store(owned)
	}
}

// persist repeats a step until it succeeds, and reports whether that was before ctx ended.
func (m *Membership) persist(ctx context.Context, doing string, step func() error) bool {
	for {
		err := step()
		if err == nil {
			return true
		}
		m.trouble(ctx, doing, err)
		if !wait.For(ctx, retryAfter) {
			return false
		}
	}
}

// trouble logs a failure, unless the end of ctx caused it.
func (m *Membership) trouble(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil {
		m.troubles.Do(func() { m.log.Error("the database failed; trying again", "doing", doing, "error", err) })
	}
}
