package lane

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/waggle/waggle/dispatch/internal/budget"
)

const (
	// aheadFor sizes what a lane keeps ready so that it need not wait for commits: as many deliveries as its receiver accepted in this
	// time.
	aheadFor      = 100 * time.Millisecond
	maxAhead      = 512
	maxAheadBytes = 4 << 20
	// promptFor is how long an answer may take and still be prompt.
	promptFor = time.Second
)

// throughput is how fast a lane's receiver has been taking deliveries.
type throughput struct {
	// brief and long are decaying counts of the successes in about the last aheadFor and promptFor. They were last updated at movedAt.
	brief, long float64
	movedAt     time.Duration
	// size is the size in bytes of the last delivery that was answered.
	size           int
	prompt, silent bool
}

func (t *throughput) move(now time.Duration) {
	passed := float64(now - t.movedAt)
	if passed > 0 {
		t.brief *= math.Exp(-passed / float64(aheadFor))
		t.long *= math.Exp(-passed / float64(promptFor))
		t.movedAt = now
	}
}

func (t *throughput) note(now time.Duration, size int, a *Answer) {
	t.move(now)
	t.size = size
	t.prompt = a.Took < promptFor
	t.silent = !t.prompt && a.Attempt.Status == 0
	if a.accepted() {
		t.brief++
		t.long++
	} else {
		t.brief = 0
	}
}

// ahead returns how many deliveries are worth having ready beyond those that can start now.
func (t *throughput) ahead(now time.Duration) int {
	t.move(now)
	return min(int(t.brief), maxAhead, maxAheadBytes/(t.size+1))
}

// need describes a request to the budget. A request counts as prompt only while those in flight are at most three times the recent
// successes. So when many quick receivers begin to hang at once, they take little of the prompt pool.
func (t *throughput) need(now time.Duration, bytes, inFlight int) budget.Need {
	t.move(now)
	return budget.Need{Bytes: bytes, Only: inFlight == 0, Prompt: t.prompt && float64(inFlight) <= 3*t.long, Silent: t.silent}
}

// limiter keeps to a webhook's MaxPerSecond. The zero value has no limit.
type limiter struct{ bucket *rate.Limiter }

func newLimiter(perSecond float64) limiter {
	if perSecond == 0 {
		return limiter{}
	}
	// The burst only makes up for timers that fire late.
	return limiter{rate.NewLimiter(rate.Limit(perSecond), max(1, int(perSecond/100)))}
}

// allowed returns how many requests may start now. If that is 0, the duration says how long until the next may start.
func (l limiter) allowed(now time.Duration) (int, time.Duration) {
	if l.bucket == nil {
		return math.MaxInt, 0
	}
	tokens := l.bucket.TokensAt(time.Unix(0, int64(now)))
	wait := (1 - tokens) / float64(l.bucket.Limit()) * float64(time.Second)
	return int(max(tokens, 0)), time.Duration(wait) + time.Microsecond
}

func (l limiter) spend(now time.Duration) {
	if l.bucket != nil {
		l.bucket.ReserveN(time.Unix(0, int64(now)), 1)
	}
}

// sizeLimit is the largest batch, in bytes, that the receiver is thought to take. It shrinks
// with each 413 and grows back with successes, ever more slowly if the 413 comes again.
type sizeLimit struct {
	// bytes is 0 for no limit but the format's.
	bytes int
	// patience is how many successes it takes to double the limit.
	patience, successes int
	grown               bool
}

const (
	firstPatience = 4
	maxPatience   = 1024
)

func (s *sizeLimit) shrink(refused int) {
	if s.bytes == 0 {
		s.bytes = refused
	}
	s.bytes = max(min(s.bytes, refused*3/4), 1)
	s.patience = max(s.patience, firstPatience)
	if s.grown {
		s.patience = min(2*s.patience, maxPatience)
	}
	s.successes = 0
	s.grown = false
}

func (s *sizeLimit) succeed(accepted, most int) {
	if s.bytes == 0 || s.bytes >= most {
		return
	}
	s.successes++
	if s.successes < s.patience {
		return
	}
	if s.grown {
		// The last doubling met no 413, so the next may come sooner.
		s.patience = max(s.patience/2, firstPatience)
	}
	s.bytes = 2 * max(s.bytes, accepted)
	s.successes = 0
	s.grown = true
}

// within returns the limit in bytes, capped at the format's own maximum.
func (s *sizeLimit) within(most int) int {
	if s.bytes == 0 {
		return most
	}
	return min(s.bytes, most)
}
