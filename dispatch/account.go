package dispatch

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/internal/eventlog"
	"github.com/waggle/waggle/models"
)

// maxNamesToMatch is how many different names of new events are matched against each lane's filters. With more, all lanes are woken.
const maxNamesToMatch = 32

// account is an account's log, and the lanes that this node runs for it.
type account struct {
	id     int64
	log    *eventlog.Log
	budget budget.Account
	// name is the account's username. It is nil until a log message needs it.
	name atomic.Pointer[string]

	mu      sync.Mutex
	runners map[models.LaneID]*runner
	// revision is the Log.Revision up to which the lanes have been told of changes.
	revision int64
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
		d.accounts[id] = &account{id: id, log: d.events.Open(id), runners: map[models.LaneID]*runner{}}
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

// observe applies a change to an account, and tells its lanes. For this node's own commits it runs before the API caller is answered, so
// that no request starts afterwards with what the caller has just changed.
func (d *Dispatcher) observe(change models.Change) {
	if change.Log.Deleted {
		d.forget(change.Log.AccountID)
		return
	}
	a := d.account(change.Log.AccountID)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.revision+int64(len(change.Lanes)) == change.Log.Revision {
		a.revision = change.Log.Revision
	}
	grown := a.log.Observe(change, len(a.runners) > 0)
	for _, id := range change.Lanes {
		d.revise(a, id, change.Log.Revision)
	}
	if grown > 0 {
		a.wake(change.Events, int64(len(change.Events)) >= grown)
	}
}

// wake wakes the lanes that wait for new events. If known is set, events has all the new ones, and lanes whose filters match none are left
// asleep.
func (a *account) wake(events []models.Event, known bool) {
	var names []string
	for i := 0; known && i < len(events); i++ {
		if !slices.Contains(names, events[i].Name) {
			names = append(names, events[i].Name)
			known = len(names) < maxNamesToMatch
		}
	}
	head := a.log.Head()
	for _, r := range a.runners {
		filters := r.interest.Load()
		if filters != nil && head >= r.waitsFor.Load() && (!known || slices.ContainsFunc(names, filters.Match)) {
			r.wake()
		}
	}
}

// revise tells a lane of a change unless it has read that revision, and starts it if need be. a.mu is held.
func (d *Dispatcher) revise(a *account, id models.LaneID, revision int64) {
	r := a.runners[id]
	switch {
	case !d.membership.Owns(id.Shard()):
	case r == nil:
		d.start(a, id, nil)
	case r.revision.Load() < revision:
		r.changes.Add(1)
		r.wake()
	}
}

// forget stops the lanes of an account that was deleted.
func (d *Dispatcher) forget(id int64) {
	d.mu.Lock()
	a := d.accounts[id]
	delete(d.accounts, id)
	d.mu.Unlock()
	if a != nil {
		a.log.Close()
		a.stopLanes(func(models.LaneID) bool { return true }, false, &sync.WaitGroup{})
	}
}

// stopLanes stops the lanes for which pick returns true. released is done once another node may take them.
func (a *account) stopLanes(pick func(models.LaneID) bool, handOver bool, released *sync.WaitGroup) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, r := range a.runners {
		if pick(id) {
			r.stop(handOver, released)
		}
	}
}
