package auth

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/waggle/waggle/models"
)

const (
	maxGuesses  = 10
	guessWindow = time.Minute
)

// LockedError says that a username had too many wrong passwords from one address.
type LockedError struct{ For time.Duration }

func (e *LockedError) Error() string {
	return fmt.Sprintf("%d wrong passwords in a minute for this username from this address: wait, then check the password", maxGuesses)
}

// guesses has the times of the latest wrong passwords of each username and address.
type guesses struct {
	// quietFrom is the time, in Unix nanoseconds, by which every lockout has ended. After it, locked can return without taking the mutex.
	quietFrom atomic.Int64

	mu    sync.Mutex
	times *simplelru.LRU[[2]string, []time.Time]
}

func newGuesses() *guesses {
	times, _ := simplelru.NewLRU[[2]string, []time.Time](maxRemembered, nil) // The size is positive.
	return &guesses{times: times}
}

func guesser(c Credentials) [2]string { return [2]string{models.FoldName(c.Username), c.Address()} }

func (g *guesses) add(c Credentials) {
	who, now := guesser(c), time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	times, _ := g.times.Get(who)
	times = append(slices.DeleteFunc(times, func(at time.Time) bool { return now.Sub(at) >= guessWindow }), now)
	g.times.Add(who, times)
	if len(times) >= maxGuesses {
		g.quietFrom.Store(now.Add(guessWindow).UnixNano())
	}
}

func (g *guesses) locked(c Credentials) error {
	if time.Now().UnixNano() >= g.quietFrom.Load() {
		return nil
	}
	who := guesser(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	if times, _ := g.times.Peek(who); len(times) >= maxGuesses {
		if left := time.Until(times[len(times)-maxGuesses].Add(guessWindow)); left > 0 {
			return &LockedError{For: left}
		}
	}
	return nil
}
