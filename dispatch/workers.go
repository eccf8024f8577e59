package dispatch

import "time"

// workerIdle is how long a goroutine that has made an attempt waits for another.
const workerIdle = time.Second

// workers reuses goroutines. Growing a new one's stack to what a request needs
// costs a tenth of the request. There is no limit here: the budget is that.
type workers struct {
	idle    chan func()
	stopped chan struct{}
}

func newWorkers() workers { return workers{idle: make(chan func()), stopped: make(chan struct{})} }

// run calls f on another goroutine, at once.
func (w workers) run(f func()) {
	select {
	case w.idle <- f:
	default:
		go w.work(f)
	}
}

func (w workers) work(f func()) {
	timeout := time.NewTimer(workerIdle)
	for {
		f()
		timeout.Reset(workerIdle)
		select {
		case f = <-w.idle:
		case <-timeout.C:
			return
		case <-w.stopped:
			return
		}
	}
}
