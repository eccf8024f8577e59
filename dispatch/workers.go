package dispatch

import (
	"sync/atomic"
	"time"
)

// Up to maxIdleWorkers goroutines wait for more to do, each for workerIdle.
const (
	maxIdleWorkers = 512
	workerIdle     = time.Second
)

// workers reuses goroutines. Growing a new one's stack to what a request needs
// costs a tenth of the request. There is no limit here: the budget is that.
type workers struct {
	idle    chan func()
	waiting atomic.Int32
	stopped chan struct{}
}

func newWorkers() *workers {
	return &workers{idle: make(chan func()), stopped: make(chan struct{})}
}

// run calls f on another goroutine, at once.
func (w *workers) run(f func()) {
	select {
	case w.idle <- f:
	default:
		go w.work(f)
	}
}

func (w *workers) work(f func()) {
	timeout := time.NewTimer(workerIdle)
	for ; f != nil; f = w.next(timeout) {
		f()
	}
}

// next returns nil if the goroutine is to end.
func (w *workers) next(timeout *time.Timer) (f func()) {
	defer w.waiting.Add(-1)
	if w.waiting.Add(1) > maxIdleWorkers {
		return nil
	}
	timeout.Reset(workerIdle)
	select {
	case f = <-w.idle:
	case <-timeout.C:
	case <-w.stopped:
	}
	return f
}
