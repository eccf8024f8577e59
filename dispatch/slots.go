package dispatch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/waggle/waggle/models"
)

// adoptAccounts is how many accounts' lanes are read at a time.
const adoptAccounts = 200

// adopt starts the lanes of some slots, and calls between after each step. They are
// owned from before they are read, so a change is either in what is read or reaches revise.
func (d *Dispatcher) adopt(ctx context.Context, slots []int, between func(context.Context) error) error {
	for _, slot := range slots {
		d.owned[slot].Store(true)
	}
	accounts := d.allAccounts()
	slices.SortFunc(accounts, func(a, b *account) int { return cmp.Compare(a.id, b.id) })
	var first models.LaneID
	for i := adoptAccounts; i < len(accounts); i += adoptAccounts {
		next := models.FirstLane(accounts[i].id)
		if err := cmp.Or(d.startLanes(ctx, slots, first, next-1), between(ctx)); err != nil {
			return err
		}
		first = next
	}
	return d.startLanes(ctx, slots, first, math.MaxInt64)
}

func (d *Dispatcher) startLanes(ctx context.Context, slots []int, first, last models.LaneID) error {
	states, err := d.Store.LaneStates(ctx, first, last)
	if err != nil {
		return err
	}
	for _, state := range states {
		if !slices.Contains(slots, state.ID.Shard()) || state.ID.Direct() && state.DueAt == 0 {
			continue
		}
		a := d.account(state.ID.Account())
		a.mu.Lock()
		if a.lanes[state.ID] == nil {
			l := d.newLane(a, state.ID)
			l.post(func() { l.load(state) })
		}
		a.mu.Unlock()
	}
	return nil
}

// release stops the lanes of some slots. With handOver, it waits until the
// database shows what they have in flight, so that the next node does not repeat it.
func (d *Dispatcher) release(slots []int, handOver bool) {
	for _, slot := range slots {
		d.owned[slot].Store(false)
	}
	var released sync.WaitGroup
	for _, a := range d.allAccounts() {
		a.stopLanes(func(id models.LaneID) bool { return !d.owned[id.Shard()].Load() }, handOver, &released)
	}
	if handOver {
		waitFor(&released, handOverFor)
	}
}

func (d *Dispatcher) ownedSlots() (slots []int) {
	for slot := range d.owned {
		if d.owned[slot].Load() {
			slots = append(slots, slot)
		}
	}
	return slots
}
