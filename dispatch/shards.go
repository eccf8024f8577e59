package dispatch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/waggle/waggle/dispatch/internal/cluster"
	"github.com/waggle/waggle/models"
)

// adoptAccounts is how many accounts' lanes are read at a time.
const adoptAccounts = 200

// shardLanes starts and stops lanes as the node gains and loses shards.
type shardLanes struct{ *Dispatcher }

// Adopt implements cluster.Lanes.
func (d shardLanes) Adopt(ctx context.Context, shards []int) error {
	accounts := d.allAccounts()
	slices.SortFunc(accounts, func(a, b *account) int { return cmp.Compare(a.id, b.id) })
	var first models.LaneID
	for i := adoptAccounts; i < len(accounts); i += adoptAccounts {
		next := models.FirstLane(accounts[i].id)
		if err := d.startLanes(ctx, shards, first, next-1); err != nil {
			return err
		}
		first = next
	}
	return d.startLanes(ctx, shards, first, math.MaxInt64)
}

func (d *Dispatcher) startLanes(ctx context.Context, shards []int, first, last models.LaneID) error {
	states, err := d.Store.LaneStates(ctx, first, last)
	if err != nil {
		return err
	}
	for _, state := range states {
		if !slices.Contains(shards, state.ID.Shard()) || state.ID.Direct() && state.DueAt == 0 {
			continue
		}
		a := d.account(state.ID.Account())
		a.mu.Lock()
		if a.runners[state.ID] == nil {
			d.start(a, state.ID, &state)
		}
		a.mu.Unlock()
	}
	return nil
}

// Release implements cluster.Lanes.
func (d shardLanes) Release(_ []int, handOver bool) {
	var released sync.WaitGroup
	for _, a := range d.allAccounts() {
		a.stopLanes(func(id models.LaneID) bool { return !d.membership.Owns(id.Shard()) }, handOver, &released)
	}
	if handOver {
		waitFor(&released, cluster.HandOverFor)
	}
}
