package dispatch

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/waggle/waggle/models"
)

// account is what a node knows of an account's log, and the lanes it runs for it.
type account struct {
	id int64
	// head and erasures only rise, and may lag the database.
	head, erasures atomic.Int64

	mu    sync.Mutex
	lanes map[models.LaneID]*lane
	// revision is the Log.Revision up to which the lanes have been told to reload.
	revision int64

	// pages is guarded by the tail, and used by the budget.
	pages []*page
	used  [paces]int
	// reading is held while a page is read, so that lanes at one position read it once.
	reading sync.Mutex
}

func (d *Dispatcher) account(id int64) *account {
	d.mu.RLock()
	a := d.accounts[id]
	d.mu.RUnlock()
	if a != nil {
		return a
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.accounts[id] == nil {
		d.accounts[id] = &account{id: id, lanes: map[models.LaneID]*lane{}}
	}
	return d.accounts[id]
}

func (d *Dispatcher) allAccounts() []*account {
	d.mu.RLock()
	defer d.mu.RUnlock()
	accounts := make([]*account, 0, len(d.accounts))
	for _, a := range d.accounts {
		accounts = append(accounts, a)
	}
	return accounts
}

// observe takes in a change. For one of this node's own commits it runs before
// the caller is answered, so no request starts on what that caller just changed.
func (d *Dispatcher) observe(change models.Change) {
	if change.Log.Deleted {
		d.forget(change.Log.AccountID)
		return
	}
	a := d.account(change.Log.AccountID)
	d.tail.erased(a, change.Log.Erasures)

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.revision+int64(len(change.Lanes)) == change.Log.Revision {
		a.revision = change.Log.Revision
	}
	for _, id := range change.Lanes {
		d.revise(a, id, change.Log.Revision)
	}
	if n := int64(len(change.Events)); n > 0 && len(a.lanes) > 0 {
		d.tail.add(a, models.Page{After: change.Log.Head - n, UpTo: change.Log.Head, Events: change.Events}, change.Log.Erasures)
	}
	if head := a.head.Load(); change.Log.Head > head {
		a.head.Store(change.Log.Head)
		a.wake(change.Events, int64(len(change.Events)) >= change.Log.Head-head)
	}
}

// wake steps the lanes that wait for new events. If those are all known, it
// leaves out the lanes that match none.
func (a *account) wake(events []models.Event, known bool) {
	var names []string
	for i := 0; known && i < len(events); i++ {
		if !slices.Contains(names, events[i].Name) {
			names = append(names, events[i].Name)
			known = len(names) < 32
		}
	}
	for _, l := range a.lanes {
		if filters := l.interest.Load(); filters != nil && (!known || slices.ContainsFunc(names, filters.Match)) {
			l.post(nil)
		}
	}
}

// revise has a lane reload unless it knows of a revision, and starts it if need be. a.mu is held.
func (d *Dispatcher) revise(a *account, id models.LaneID, revision int64) {
	l := a.lanes[id]
	switch {
	case !d.membership.Owns(id.Shard()), l != nil && l.revision.Load() >= revision:
		return
	case l == nil:
		l = d.newLane(a, id)
	}
	l.stale.Store(true)
	l.post(nil)
}

// forget stops the lanes of an account that was deleted.
func (d *Dispatcher) forget(id int64) {
	d.mu.Lock()
	a := d.accounts[id]
	delete(d.accounts, id)
	d.mu.Unlock()
	if a != nil {
		d.tail.erased(a, math.MaxInt64)
		a.stopLanes(func(models.LaneID) bool { return true }, false, &sync.WaitGroup{})
	}
}

// stopLanes stops the lanes that are picked. released is done once another node may take them.
func (a *account) stopLanes(pick func(models.LaneID) bool, handOver bool, released *sync.WaitGroup) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, l := range a.lanes {
		if pick(id) {
			delete(a.lanes, id)
			l.stop(handOver, released)
		}
	}
}
