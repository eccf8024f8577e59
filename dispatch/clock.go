package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// deadline is a time on the monotonic clock, which runs on while the process is frozen.
type deadline struct{ at atomic.Pointer[time.Time] }

func (d *deadline) extend(to time.Time) { d.at.Store(&to) }

func (d *deadline) holds(now time.Time) bool {
	at := d.at.Load()
	return at != nil && now.Before(*at)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// waitFor reports whether the group finished in time.
func waitFor(group *sync.WaitGroup, limit time.Duration) bool {
	ctx, finished := context.WithCancel(context.Background())
	go func() {
		group.Wait()
		finished()
	}()
	return !sleep(ctx, limit)
}
