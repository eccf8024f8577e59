package gateway

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/waggle/waggle/internal/quota"
)

// limitsFor is how long a node caches the accounts' limits.
const limitsFor = 3 * time.Second

// limits enforces each account's MaxEventsPerSecond.
type limits struct {
	quota.Buckets
	// generation rises with each change to accounts on this node.
	generation atomic.Int64
	reads      singleflight.Group
	// storing keeps a slow read from replacing the result of a later one.
	storing sync.Mutex
	latest  atomic.Pointer[limitsRead]
}

type limitsRead struct {
	at         time.Time
	generation int64
}

// admit charges events to their account's limit. The caller gives back with g.limits.Refund those that it then does not store.
func (g *Gateway) admit(ctx context.Context, account int64, events int) error {
	if err := g.refreshLimits(ctx); err != nil {
		return err
	}
	excess := g.limits.Take(time.Now(), account, events)
	if excess == nil {
		return nil
	}
	refusal := Refuse(TooMany, "the account is over its limit of %d events a second, so this call stored none of its events: wait, and repeat the call", excess.PerSecond)
	refusal.RetryAfter = excess.Wait
	return refusal
}

// refreshLimits reads the limits of all accounts at once, so that a call for many accounts costs no query for each.
func (g *Gateway) refreshLimits(ctx context.Context) error {
	read := &limitsRead{at: time.Now(), generation: g.limits.generation.Load()}
	latest := g.limits.latest.Load()
	if latest != nil && latest.generation == read.generation && read.at.Sub(latest.at) < limitsFor {
		return nil
	}
	_, err, _ := g.limits.reads.Do(strconv.FormatInt(read.generation, 10), func() (any, error) {
		perSecond, err := g.store.EventLimits(context.WithoutCancel(ctx))
		if err == nil {
			g.limits.store(read, perSecond)
		}
		return nil, err
	})
	return err
}

func (l *limits) store(read *limitsRead, perSecond map[int64]int) {
	l.storing.Lock()
	defer l.storing.Unlock()
	if latest := l.latest.Load(); latest == nil || latest.generation <= read.generation {
		l.SetLimits(read.at, perSecond)
		l.latest.Store(read)
	}
}
