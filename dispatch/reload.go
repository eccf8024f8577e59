package dispatch

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/waggle/waggle/models"
)

// refresh reloads the lane if need be, and reports whether it may go on.
func (l *lane) refresh() (current bool, err error) {
	if l.target != nil && l.erasures != l.account.erasures.Load() {
		l.startOver()
	}
	if !l.stale.Load() {
		return true, nil
	}
	if l.writing != nil && l.writing.Cut != nil {
		// What is read now could be from before that cut or after it.
		return false, nil
	}
	l.stale.Store(false)
	states, err := l.Store.LaneStates(context.Background(), l.id, l.id)
	if err != nil {
		return false, err
	}
	if len(states) == 0 {
		l.close()
		return false, nil
	}
	l.load(states[0])
	// Direct sends are announced with every commit, so waiting for calm would starve them.
	return l.id.Direct() || !l.stale.Load(), nil
}

// startOver has the lane drop what it holds and read its state again, at its next step.
func (l *lane) startOver() {
	l.void = true
	l.stale.Store(true)
}

func (l *lane) load(state models.LaneState) {
	l.revision.Store(state.Revision)
	if l.target == nil {
		// From here on the lane knows its receiver's health better than the database does.
		l.health, l.void = health{Health: state.Health, stored: state.Health}, true
	}
	// The node before may have been asked to wait after it handed the lane over.
	l.health.HeldUntil = max(l.health.HeldUntil, state.HeldUntil)
	if l.void || state.Epoch != l.epoch {
		if l.writing != nil {
			// The change may concern a delivery that is held until that write is done.
			l.writing.barrier = true
		}
		l.dropReady()
		l.void, l.epoch, l.erasures = false, state.Epoch, l.account.erasures.Load()
		l.retarget(newTarget(state.Webhook))
		l.feeds = nil
		for _, stored := range state.Cursors() {
			l.feeds = append(l.feeds, &feed{Cursor: stored, scanned: stored.Position})
		}
	}
	l.dueAt = state.DueAt
}

func (l *lane) retarget(next *target) {
	previous := l.target
	l.target = next
	if previous == nil || previous.url != next.url || previous.paused != next.paused {
		l.health.probeSoon(time.Now())
	}
	if previous != nil && previous.url != next.url {
		// What the old URL answered is over. The write clears a hold that was stored late.
		l.health.HeldUntil, l.out().Pause = 0, false
	}
	if previous != nil && previous.url == next.url {
		next.batchBytes = previous.batchBytes
	}
	switch {
	case next.perSecond == 0:
		l.limiter = nil
	case previous == nil || previous.perSecond != next.perSecond:
		// The burst only makes up for timers that fire late.
		l.limiter = rate.NewLimiter(rate.Limit(next.perSecond), max(1, int(next.perSecond/100)))
	}
}

// dropReady lets go of the deliveries that are stored and not sent. They come back through the queue.
func (l *lane) dropReady() {
	if l.writing != nil {
		l.ready, l.writing.parcels = append(l.ready, l.writing.parcels...), nil
	}
	for _, p := range l.ready {
		l.budget.give(&l.share, p.cost)
		delete(l.held, p.ID)
	}
	l.ready, l.dueAt, l.flow.recent = nil, models.LongAgo, 0
}
