package fresh_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/internal/fresh"
)

func TestCallersShareAReadThatBeganAfterTheirTime(t *testing.T) {
	t.Parallel()
	var value fresh.Value[int64]
	var reads atomic.Int64
	read := func() (int64, error) { return reads.Add(1), t.Context().Err() }
	since := time.Now()
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			if got, err := value.Since(since, read); got != 1 || err != nil {
				t.Errorf("got read %d, %v", got, err)
			}
		})
	}
	callers.Wait()
	if got, _ := value.Since(time.Now().Add(time.Nanosecond), read); got != 2 {
		t.Errorf("a later caller got read %d", got)
	}
}

func TestAFailureIsNotKept(t *testing.T) {
	t.Parallel()
	var value fresh.Value[int]
	down := errors.New("down")
	if _, err := value.Since(time.Time{}, func() (int, error) { return 0, down }); !errors.Is(err, down) {
		t.Errorf("the error is %v", err)
	}
	if got, err := value.Since(time.Time{}, func() (int, error) { return 7, nil }); got != 7 || err != nil {
		t.Errorf("after a failure: %d, %v", got, err)
	}
}
