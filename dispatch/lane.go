package dispatch

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// lane sends one webhook's deliveries, or one origin's direct sends. It is an
// actor: others post to it, and it has a goroutine only while it has something
// to do. Everything below the mailbox belongs to that goroutine.
type lane struct {
	*Dispatcher
	id      models.LaneID
	account *account

	// stale stops all sending until the lane has reloaded.
	stale    atomic.Bool
	revision atomic.Int64
	// interest is the filters while the lane waits for new events, and else nil.
	interest atomic.Pointer[filter.Set]

	mailbox sync.Mutex
	inbox   []func()
	poked   bool
	running bool

	// What was loaded.
	target   *target
	epoch    int64
	erasures int64
	// void makes the next reload drop what the lane holds, as a new epoch does.
	void bool
	// startedAt is since when all sends of this lane are known to this node.
	startedAt models.Millis
	feeds     []*feed
	limiter   *rate.Limiter

	// held has every delivery from its loading until its result is stored: true while it is in flight.
	held     map[models.ID]bool
	ready    []*parcel
	inFlight int
	// dueAt is when the first pending delivery that is not held is due, and 0 if there is none.
	dueAt models.Millis
	share share
	// refused is the cost of the delivery that the budget had no room for.
	refused int
	flow    flow

	health health
	// outbox collects progress while writing is with the store.
	outbox, writing *write
	flushedAt       time.Time
	leave           *leave

	// restUntil is the end of a pause after the database failed.
	restUntil time.Time
	timer     *time.Timer
	// timerAt is when the timer fires, and wanted when this step has asked it to.
	timerAt, wanted time.Time
}

// newLane adds a lane to an account whose mu is held.
func (d *Dispatcher) newLane(a *account, id models.LaneID) *lane {
	l := &lane{Dispatcher: d, id: id, account: a, held: map[models.ID]bool{}, share: share{account: a}, startedAt: models.Now()}
	a.lanes[id] = l
	return l
}

// post has the lane run f, which may be nil, and then take a step.
func (l *lane) post(f func()) {
	if l.enqueue(f) {
		l.workers.run(l.drain)
	}
}

// enqueue reports whether the caller must see to it that the lane is drained.
func (l *lane) enqueue(f func()) bool {
	l.mailbox.Lock()
	defer l.mailbox.Unlock()
	if f != nil {
		l.inbox = append(l.inbox, f)
	}
	idle := !l.running
	l.poked, l.running = true, true
	return idle
}

func (l *lane) drain() {
	for {
		l.mailbox.Lock()
		inbox, poked := l.inbox, l.poked
		l.inbox, l.poked, l.running = nil, false, poked
		l.mailbox.Unlock()
		if !poked {
			return
		}
		for _, f := range inbox {
			f()
		}
		l.step(time.Now())
		l.setTimer()
	}
}

// step does all that can be done now. Whatever it waits for will step it again:
// a finished attempt, a finished write, a change, new events or its timer.
func (l *lane) step(now time.Time) {
	l.interest.Store(nil)
	if now.Before(l.restUntil) {
		l.wakeAt(l.restUntil)
		return
	}
	// Before the work, an overdue lane leaves its pool. After it, the requests just started get their timer.
	l.notePace(now)
	if l.leave == nil {
		if err := l.work(now); err != nil {
			l.rest("read a lane", err)
		}
	}
	l.flush(now)
	l.notePace(now)
	l.retire(now)
}

func (l *lane) work(now time.Time) error {
	if current, err := l.refresh(); !current {
		return err
	}
	if l.target.paused || l.outbox.holdsBack() || l.writing.holdsBack() {
		return nil
	}
	if heldUntil := l.health.HeldUntil.Time(); now.Before(heldUntil) {
		l.wakeAt(heldUntil)
		return nil
	}
	l.send()
	err := l.fill(now)
	l.send()
	return err
}

// rest pauses the lane after the database failed. It then starts over from what is stored.
func (l *lane) rest(doing string, err error) {
	l.trouble(doing, err)
	l.startOver()
	l.restUntil = time.Now().Add(troubleDelay)
	l.wakeAt(l.restUntil)
}

// wakeAt asks for another step at or before a time. Each step asks anew for what it still waits for.
func (l *lane) wakeAt(at time.Time) {
	if l.wanted.IsZero() || at.Before(l.wanted) {
		l.wanted = at
	}
}

// setTimer leaves a timer that fires too early as it is, since a busy lane would move it with every step.
func (l *lane) setTimer() {
	at := l.wanted
	l.wanted = time.Time{}
	switch {
	case at.IsZero() && l.timerAt.IsZero(), !at.IsZero() && !l.timerAt.IsZero() && !at.Before(l.timerAt):
		return
	case at.IsZero():
		l.timer.Stop()
	case l.timer == nil:
		l.timer = time.AfterFunc(time.Until(at), func() { l.post(func() { l.timerAt = time.Time{} }) })
	default:
		l.timer.Reset(time.Until(at))
	}
	l.timerAt = at
}
