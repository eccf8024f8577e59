package models

import (
	"sync"
	"sync/atomic"
	"time"
)

// Millis is a time as it is stored: Unix milliseconds, and 0 for none.
type Millis int64

// At returns t as it is stored.
func At(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Add returns the time d later.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Time returns m in UTC.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// Optional returns m in UTC, or nil for none.
func (m Millis) Optional() *time.Time {
	if m == 0 {
		return nil
	}
	return new(m.Time())
}

// orNull returns NULL for a time that is not set, which keeps its row out of an index.
func (m Millis) orNull() any {
	if m == 0 {
		return nil
	}
	return int64(m)
}

// Now returns the present as it is stored. It ignores a large jump of
// the system's clock until the new time has held for jumpLastsFor.
func Now() Millis {
	now := time.Now()
	// Round(0) drops the monotonic reading, so the first difference includes the wall clock's jumps and the second does not.
	jumped := now.Round(0).Sub(startedAt.Round(0)) - now.Sub(startedAt)
	return At(now.Add(-systemClock.distrusted(jumped, now.Sub(startedAt))))
}

var (
	startedAt   = time.Now()
	systemClock jumpFilter
)

const (
	// smallJump is how far the clock may move at once and be believed.
	smallJump = 2 * time.Second
	// jumpLastsFor is how long a larger jump must hold.
	jumpLastsFor = 30 * time.Second
)

// jumpFilter keeps a clock that is wrong for a moment out of stored times. The times in a log can never go back, and they decide what
// retention removes, so a wrong one would do lasting harm.
type jumpFilter struct {
	// believed is the sum of the clock's jumps that Now follows. doubting is set while there is a jump that it does not follow yet.
	believed atomic.Int64
	doubting atomic.Bool

	mu sync.Mutex
	// doubted is the sum of all jumps, including the one that Now does not
	// follow yet. since is the monotonic time at which that one was first seen.
	doubted, since time.Duration
}

// distrusted returns how much of the clock's jumps Now must ignore. jumped is
// the sum of all jumps so far, and now is the monotonic time since the start.
func (f *jumpFilter) distrusted(jumped, now time.Duration) time.Duration {
	believed := time.Duration(f.believed.Load())
	if (jumped-believed).Abs() < smallJump/2 && !f.doubting.Load() {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	believed = time.Duration(f.believed.Load())
	isNew := !f.doubting.Load() || (jumped-f.doubted).Abs() > smallJump
	if (jumped-believed).Abs() < smallJump || !isNew && now-f.since >= jumpLastsFor {
		f.believed.Store(int64(jumped))
		f.doubting.Store(false)
		return 0
	}
	if isNew {
		f.doubted = jumped
		f.since = now
		f.doubting.Store(true)
	}
	return jumped - believed
}
