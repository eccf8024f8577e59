package models

import (
	"sync"
	"time"
)

// When events are spread over many accounts, each event makes a batch of its own, and costs the database several rows for each webhook. If
// the database can hardly keep up with that, it is crowded, and batches wait a little so that they carry more events. These constants say
// when the database counts as crowded, and how long batches then wait.
const (
	// A commit shows crowding if it has calls of at least crowdAccounts accounts and takes longer than quickCommit.
	crowdAccounts = 16
	quickCommit   = 10 * time.Millisecond
	// Batches wait windowFactor times the average by which such commits have lately exceeded quickCommit, up to maxCrowdedWindow.
	windowFactor     = 60
	maxCrowdedWindow = 500 * time.Millisecond
	// The crowding ends crowdingLasts after the last such commit, plus twice the time
	// that commit took. A caller who waits for each answer has called again by then.
	crowdingLasts = 100 * time.Millisecond
	// Commits start that average excess apart, up to maxCommitGap, so that there are
	// fewer of them. A commit itself costs the database as much as dozens of rows.
	maxCommitGap = 5 * time.Millisecond
)

// crowding follows how long commits of many accounts take.
type crowding struct {
	mu     sync.Mutex
	excess time.Duration
	// endsAt is when the crowding is over unless another commit shows it.
	endsAt time.Time
}

// note adds a commit to the moving average. One slow commit alone changes it little.
func (c *crowding) note(now time.Time, accounts int, took time.Duration) {
	if accounts < crowdAccounts {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.endsAt) > time.Second {
		c.excess = 0
	}
	excess := min(max(took-quickCommit, 0), maxCrowdedWindow/4)
	c.excess += (excess - c.excess) / 16
	c.endsAt = now.Add(crowdingLasts + min(2*took, maxCrowdedWindow))
}

// recentExcess returns the moving average, or 0 once the crowding has ended.
func (c *crowding) recentExcess(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.After(c.endsAt) {
		return 0
	}
	return c.excess
}

func (c *crowding) window(now time.Time) time.Duration {
	return min(windowFactor*c.recentExcess(now), maxCrowdedWindow)
}

// gap returns how long after the start of one commit the next should start.
func (c *crowding) gap(now time.Time) time.Duration { return min(c.recentExcess(now), maxCommitGap) }

// CrowdedWindow returns how long after its first event a batch should wait to fill, for the
// database's sake. It is 0 unless events for many accounts come as fast as they can be stored.
func (s *Store) CrowdedWindow() time.Duration { return s.writer.crowding.window(time.Now()) }
