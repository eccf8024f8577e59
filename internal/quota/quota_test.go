package quota_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/waggle/waggle/internal/quota"
)

func limited(start time.Time, perSecond map[int64]int) *quota.Buckets {
	buckets := &quota.Buckets{}
	buckets.SetLimits(start, perSecond)
	return buckets
}

func TestALargeCallIsAdmittedAsDebt(t *testing.T) {
	start := time.Now()
	buckets := limited(start, map[int64]int{1: 10})
	if excess := buckets.Take(start, 1, 59); excess != nil {
		t.Fatalf("the large call was refused: %+v", excess)
	}
	// Reading the same limits again must not forgive the debt.
	buckets.SetLimits(start, map[int64]int{1: 10})
	excess := buckets.Take(start, 1, 1)
	if excess == nil || excess.Wait != 5*time.Second {
		t.Fatalf("the next call got %+v, want a wait of 5 s", excess)
	}
	if excess := buckets.Take(start.Add(5*time.Second), 1, 1); excess != nil {
		t.Errorf("after the wait, the call got %+v", excess)
	}
}

func TestAFloodGetsTheLimitAndNoMore(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + random.IntN(200)
		largest := 1 + random.IntN(3*limit)
		start := time.Now()
		buckets := limited(start, map[int64]int{1: limit})
		const seconds = 60
		admitted := 0
		for passed := time.Duration(0); passed < seconds*time.Second; passed += 10 * time.Millisecond {
			events := 1 + random.IntN(largest)
			for buckets.Take(start.Add(passed), 1, events) == nil {
				admitted += events
			}
		}
		if admitted < (seconds-2)*limit || admitted > (seconds+1)*limit+largest {
			t.Errorf("seed %d: %d events passed a limit of %d in %d s", seed, admitted, limit, seconds)
		}
	}
}
