//go:build linux

package faults

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// The times that waggle promises.
const (
	takeoverAfterKill = 15 * time.Second
	takeoverAfterStop = 2 * time.Second
	resumeOnSQLite    = 2 * time.Second
	newPrimaryFound   = 15 * time.Second
	changeSeenByAll   = 5 * time.Second
	// refusalAtLatest is the 10 s that a caller waits for the database, and a second to say so.
	refusalAtLatest = 11 * time.Second
	// healthLag is how old the answer of /healthz may be.
	healthLag = 250 * time.Millisecond
	lease     = 10 * time.Second
)

// settings are a run's seed and length.
type settings struct {
	seed uint64
	// long is how long the mix of a long run lasts, and 0 in a short run.
	long time.Duration
}

func readSettings(t *testing.T) settings {
	t.Helper()
	s := settings{seed: uint64(rand.Uint32()), long: readLength(t)}
	if text := os.Getenv("WAGGLE_TEST_SEED"); text != "" {
		var err error
		s.seed, err = strconv.ParseUint(text, 10, 64)
		rig.Check(t, err)
	}
	// The first cleanup runs last, so this is not buried under the nodes' logs.
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat with: WAGGLE_TEST_SEED=%d WAGGLE_TEST_LONG=%v go test -timeout=0 ./e2e/faults -run '^%s$'", s.seed, s.long, t.Name())
		}
	})
	return s
}

func readLength(t *testing.T) time.Duration {
	t.Helper()
	length, err := time.ParseDuration(cmp.Or(os.Getenv("WAGGLE_TEST_LONG"), "0"))
	rig.Check(t, err)
	return length
}

// scale picks a size by the length of the run.
func scale[T any](s settings, short, long T) T {
	if s.long > 0 {
		return long
	}
	return short
}

// dice are a seeded source of choices for any number of goroutines.
type dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

func newDice(seed uint64) *dice { return &dice{source: rand.New(rand.NewPCG(seed, 0))} }

// fork returns dice whose throws do not disturb the sequence of d.
func (d *dice) fork() *dice { return newDice(uint64(d.below(1 << 30))) }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(n)
}

func (d *dice) upTo(longest time.Duration) time.Duration {
	return longest / 1000 * time.Duration(d.below(1000))
}

func pick[T any](d *dice, from []T) T { return from[d.below(len(from))] }
