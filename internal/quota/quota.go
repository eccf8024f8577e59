// Package quota holds accounts to their limits of events a second, on one node.
//
// Each limited account has a token bucket that holds one second's worth. A call that is larger
// than the bucket could never pass, so it is admitted as a debt that later calls wait for.
// golang.org/x/time/rate refuses such a call, and cannot give back a part of one.
package quota

import (
	"sync"
	"time"
)

// Excess says that a call is over its account's limit.
type Excess struct {
	PerSecond int
	// Wait is how long it takes until the call would be admitted.
	Wait time.Duration
}

// Buckets has a bucket for each limited account. Its zero value limits nobody.
type Buckets struct {
	mu        sync.Mutex
	byAccount map[int64]*bucket
}

type bucket struct {
	perSecond int
	// tokens is how many events were allowed at filledAt. It is negative for a debt.
	tokens   float64
	filledAt time.Time
}

// SetLimits replaces all limits. An account whose limit has changed starts with a full bucket.
func (b *Buckets) SetLimits(now time.Time, perSecond map[int64]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := make(map[int64]*bucket, len(perSecond))
	for account, limit := range perSecond {
		kept := b.byAccount[account]
		if kept == nil || kept.perSecond != limit {
			kept = &bucket{perSecond: limit, tokens: float64(limit), filledAt: now}
		}
		next[account] = kept
	}
	b.byAccount = next
}

// Take charges a call's events to an account, unless it returns an Excess.
func (b *Buckets) Take(now time.Time, account int64, events int) *Excess {
	b.mu.Lock()
	defer b.mu.Unlock()
	limited := b.byAccount[account]
	if limited == nil || events == 0 {
		return nil
	}
	limited.fill(now)
	if wait := limited.waitFor(events); wait > 0 {
		return &Excess{PerSecond: limited.perSecond, Wait: wait}
	}
	limited.tokens -= float64(events)
	return nil
}

// Refund gives back what was taken for events that were not stored after all.
func (b *Buckets) Refund(account int64, events int) {
	if events == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if limited := b.byAccount[account]; limited != nil {
		limited.add(float64(events))
	}
}

func (b *bucket) fill(now time.Time) {
	if now.After(b.filledAt) {
		b.add(now.Sub(b.filledAt).Seconds() * float64(b.perSecond))
		b.filledAt = now
	}
}

func (b *bucket) add(tokens float64) { b.tokens = min(b.tokens+tokens, float64(b.perSecond)) }

// waitFor returns how long a call must wait, which is not positive if it may pass now.
func (b *bucket) waitFor(events int) time.Duration {
	needed := events
	if events > b.perSecond {
		// A call larger than the bucket needs only one token. If it had to wait for a full bucket, a trickle of small calls could keep it out
		// for ever.
		needed = 1
	}
	missing := float64(needed) - b.tokens
	return time.Duration(missing / float64(b.perSecond) * float64(time.Second))
}
