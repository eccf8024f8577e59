package dispatch

import (
	"slices"
	"sync"
	"time"
)

const (
	// nearlyFull is the number of new events at which holdsBack stops waiting, since a larger batch would save little.
	nearlyFull = 16
	// admitEvery is how often the waiting room lets out the lanes that have waited long enough.
	admitEvery = 10 * time.Millisecond
)

// holdsBack reports whether the lane should not yet hear that its log has grown to head. While the
// database is crowded, that lets a webhook's batch fill for the Store's CrowdedWindow.
func (r *runner) holdsBack(head int64) bool {
	to := r.target.Load()
	fullAt := r.seenHead
	if to.webhook != nil && to.format.Batches {
		fullAt += int64(min(nearlyFull, to.webhook.MaxBatchSize))
	}
	switch {
	case head >= fullAt:
		r.holding = false
		r.waitsFor.Store(0)
	case r.holding:
		r.holding = r.waitsFor.Load() != 0
	case r.dispatcher.CrowdedWindow() > 0:
		r.holding = true
		r.waitsFor.Store(fullAt)
		r.dispatcher.letWait(r, fullAt)
	}
	return r.holding
}

// waitingRoom has the lanes whose batches are filling, in the order in which they came.
type waitingRoom struct {
	mu    sync.Mutex
	lanes []waitingLane
}

type waitingLane struct {
	runner *runner
	// fullAt is the runner's waitsFor during this wait. It keeps an entry from ending a later wait of the same runner.
	fullAt int64
	since  time.Duration
}

// letWait puts a lane into the waiting room, from which it is woken after the CrowdedWindow.
// The window is read anew at each check, so all lanes are woken as soon as the crowding ends.
func (d *Dispatcher) letWait(r *runner, fullAt int64) {
	d.room.mu.Lock()
	defer d.room.mu.Unlock()
	d.room.lanes = append(d.room.lanes, waitingLane{r, fullAt, d.steady()})
	if len(d.room.lanes) == 1 {
		time.AfterFunc(admitEvery, d.admitWaiting)
	}
}

// admitWaiting wakes the lanes whose wait is over.
func (d *Dispatcher) admitWaiting() {
	for _, lane := range d.leaveRoom() {
		if lane.runner.waitsFor.CompareAndSwap(lane.fullAt, 0) {
			lane.runner.wake()
		}
	}
}

// leaveRoom takes out the lanes whose wait is over, and has admitWaiting come again if others are left.
func (d *Dispatcher) leaveRoom() []waitingLane {
	cameBy := d.steady() - d.CrowdedWindow()
	d.room.mu.Lock()
	defer d.room.mu.Unlock()
	lanes := d.room.lanes
	firstToStay := slices.IndexFunc(lanes, func(lane waitingLane) bool { return lane.since > cameBy })
	if firstToStay < 0 {
		d.room.lanes = nil
		return lanes
	}
	d.room.lanes = lanes[firstToStay:]
	time.AfterFunc(admitEvery, d.admitWaiting)
	return lanes[:firstToStay]
}
