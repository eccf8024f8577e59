package dispatch

import (
	"sync"
	"time"

	"github.com/waggle/waggle/models"
)

// leave is the end of a lane on this node. It sends nothing more, and stores the results that still come.
type leave struct {
	// released and finished are called once: when another node may take the lane, and when nothing is left.
	released, finished func()
}

// stop ends a lane that its account no longer lists.
func (l *lane) stop(handOver bool, released *sync.WaitGroup) {
	l.stale.Store(true)
	l.leaving.Add(1)
	released.Add(1)
	l.post(func() {
		l.dropReady()
		l.leave = &leave{released: sync.OnceFunc(released.Done), finished: sync.OnceFunc(l.leaving.Done)}
		for id, inFlight := range l.held {
			if inFlight && handOver {
				out := l.out()
				out.InFlight, out.InFlightUntil = append(out.InFlight, id), models.Now().Add(l.Timeout+time.Second)
			}
		}
	})
}

// close ends a lane whose webhook or account is gone.
func (l *lane) close() {
	l.stale.Store(true)
	l.account.mu.Lock()
	defer l.account.mu.Unlock()
	if l.account.lanes[l.id] == l {
		delete(l.account.lanes, l.id)
		l.stop(false, &sync.WaitGroup{})
	}
}

// retire frees a lane that is leaving, or that has sent all direct sends, once all is stored.
func (l *lane) retire(now time.Time) {
	if l.outbox != nil || l.writing != nil {
		return
	}
	if l.leave != nil {
		l.leave.released()
	}
	switch {
	case len(l.held) > 0:
	case l.leave != nil:
		l.leave.finished()
	case l.id.Direct() && l.dueAt == 0 && l.health.HeldUntil <= models.At(now):
		// Under this lock a new send either finds the lane and marks it, or makes another.
		l.account.mu.Lock()
		defer l.account.mu.Unlock()
		if !l.stale.Load() && l.account.lanes[l.id] == l {
			delete(l.account.lanes, l.id)
			l.leave = &leave{released: func() {}, finished: func() {}}
		}
	}
}
