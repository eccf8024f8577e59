package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

// steady returns the time on the monotonic clock. It is never 0, since a lane uses 0 to mean that no time is set.
func (d *Dispatcher) steady() time.Duration { return time.Since(d.startedAt) + time.Second }

func (d *Dispatcher) now() lane.Time { return lane.Time{Wall: models.Now(), Steady: d.steady()} }

// deadline is a time on the monotonic clock, which runs on while the process is frozen.
type deadline struct{ at atomic.Pointer[time.Time] }

func (d *deadline) extend(to time.Time) { d.at.Store(&to) }

func (d *deadline) holds(now time.Time) bool {
	at := d.at.Load()
	return at != nil && now.Before(*at)
}

// waitFor reports whether the group finished in time.
func waitFor(group *sync.WaitGroup, limit time.Duration) bool {
	ctx, finished := context.WithCancel(context.Background())
	go func() {
		group.Wait()
		finished()
	}()
	return !wait.For(ctx, limit)
}
