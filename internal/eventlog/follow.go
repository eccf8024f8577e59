package eventlog

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waggle/waggle/internal/fresh"
	"github.com/waggle/waggle/models"
)

// followedFor is how long new events stay in memory for a log that has no lanes, after someone last waited for them.
const followedFor = 2 * time.Minute

// followers is what a log keeps for the calls that read its feed.
type followers struct {
	// turn is held by the feed call that is reading a page, so that a lane never has to wait behind more than one such call.
	turn   chan struct{}
	extent fresh.Value[models.Extent]
	// until is the time, as models.Millis, up to which the feed counts as being read.
	until atomic.Int64

	mu sync.Mutex
	// changed is closed at the next change. It is nil while nobody has asked for it.
	changed   chan struct{}
	changedAt models.Millis
}

// Changed returns a channel that is closed when the log next grows, or something else of its account
// changes. A caller gets it before it looks at the log, so that it misses nothing.
func (l *Log) Changed() <-chan struct{} {
	f := &l.followers
	f.until.Store(int64(models.Now().Add(followedFor)))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return f.changed
}

// Stop says that the node no longer looks for changes, so that nobody should wait for one. It is called once.
func (c *Cache) Stop() { close(c.stopped) }

// Stopped returns a channel that is closed by the cache's Stop.
func (l *Log) Stopped() <-chan struct{} { return l.cache.stopped }

func (f *followers) present() bool { return int64(models.Now()) < f.until.Load() }

// notify wakes the waiting feed calls if the log has grown, or if its account has changed since the last notification.
func (f *followers) notify(grown bool, changedAt models.Millis) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if (grown || changedAt > f.changedAt) && f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
	f.changedAt = max(f.changedAt, changedAt)
}

// Extent returns both ends of the log as the database has them now. Calls at the same
// time share one query. observe is given its result, and must pass it on to Observe.
func (l *Log) Extent(ctx context.Context, observe func(models.Change)) (models.Extent, error) {
	return l.followers.extent.Since(time.Now(), func() (models.Extent, error) {
		shared := models.ForLanes(context.WithoutCancel(ctx), l.account)
		extent, err := l.cache.store.Extent(shared, l.account)
		if err == nil {
			observe(models.Change{Log: extent.Log})
		}
		return extent, err
	})
}

// readInTurn calls read for a call of the feed, and lets only one such call read at a
// time. Lanes may be waiting for the same page, so it uses their share of the connections.
func (l *Log) readInTurn(ctx context.Context, cursor models.Cursor, upTo, bytes int64) (*page, error) {
	select {
	case l.followers.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-l.followers.turn }()
	return l.read(models.ForLanes(ctx, l.account), cursor, upTo, bytes)
}
