package outbox

import (
	"net/http"
	"slices"
	"testing"
	"time"
)

func TestWaitsGrowAndFollowRetryAfter(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		retryAfter time.Duration
		failures   int
		want       time.Duration
	}{
		{0, 1, 100 * time.Millisecond},
		{0, 3, 400 * time.Millisecond},
		{0, 1000, 5 * time.Second},
		{20 * time.Second, 1, 20 * time.Second},
		{time.Hour, 1, time.Minute},
	} {
		if got := (setback{retryAfter: tc.retryAfter}).wait(tc.failures); got != tc.want {
			t.Errorf("%+v: the wait is %v", tc, got)
		}
	}
}

func TestAnAccountHasOneTurnAtATimeAndALimitedOneStaysHeldUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	h := holds{byAccount: map[string]*hold{}}
	start := time.Now()
	wantDue := func(after time.Duration, want ...string) {
		t.Helper()
		if got := h.due(start.Add(after)); !slices.Equal(got, want) {
			t.Fatalf("after %v %q are due, want %q", after, got, want)
		}
	}
	h.put(start, "limited", setback{status: http.StatusTooManyRequests, retryAfter: time.Second})
	h.put(start, "unknown", setback{status: http.StatusBadRequest})
	wantDue(0)
	wantDue(time.Second, "unknown", "limited")
	wantDue(time.Hour)

	if !h.endTurn("unknown", advanced) || h.endTurn("limited", advanced) {
		t.Fatalf("after a good turn each, %q are held", h.accounts())
	}
	wantDue(time.Second, "limited")
	if !h.endTurn("limited", caughtUp) || len(h.accounts()) > 0 {
		t.Errorf("%q are still held", h.accounts())
	}
}
