package dispatch

import (
	"math"
	"time"
)

const (
	// aheadFor is how much sending a lane keeps ready, so that it does not wait for commits.
	aheadFor      = 100 * time.Millisecond
	maxAhead      = 512
	maxAheadBytes = 4 << 20
	// promptFor is how long an answer may take and still be prompt.
	promptFor = time.Second
	// overdueAfter is the least silence that counts. It is no longer than budgetDelay, so
	// that lanes which hang together cannot take turns with the room that each gives up.
	overdueAfter = budgetDelay
)

// flow is how fast a lane's receiver has been taking deliveries.
type flow struct {
	// recent counts the successes of about the last aheadFor, as of movedAt. A failure clears it.
	recent float64
	// movedAt is when an attempt last ended, or one began with none in flight.
	movedAt time.Time
	// took is how long the last answer took.
	took time.Duration
	// size is that of the last delivery.
	size int
}

func (f *flow) recentAt(now time.Time) float64 {
	return f.recent * math.Exp(-float64(now.Sub(f.movedAt))/float64(aheadFor))
}

func (f *flow) move(now time.Time) { f.recent, f.movedAt = f.recentAt(now), now }

// ahead returns how many deliveries are worth having ready beyond the free slots.
func (f *flow) ahead(now time.Time) int {
	return min(int(f.recentAt(now)), maxAhead, maxAheadBytes/(f.size+1))
}

func (l *lane) noteAnswer(p *parcel, a answer) {
	l.flow.move(a.endedAt)
	l.flow.recent, l.flow.took, l.flow.size = l.flow.recent+1, a.took, p.Size
	if !a.delivered() {
		l.flow.recent = 0
	}
	switch {
	case a.took < promptFor:
		l.budget.move(&l.share, prompt)
	case a.Status != 0:
		l.budget.move(&l.share, slow)
	default:
		l.budget.move(&l.share, silent)
	}
}

// notePace moves a lane whose requests have begun to hang out of the way, long before they time out.
// The next answer moves it back.
func (l *lane) notePace(now time.Time) {
	if l.inFlight == 0 || l.share.pace == silent {
		return
	}
	if overdue := l.flow.movedAt.Add(max(overdueAfter, 3*l.flow.took)); now.Before(overdue) {
		l.wakeAt(overdue)
	} else {
		l.budget.move(&l.share, silent)
	}
}
