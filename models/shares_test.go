package models

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gorm.io/gorm"
)

func poolWith(limits *shares) *gorm.DB {
	return &gorm.DB{Config: &gorm.Config{Plugins: map[string]gorm.Plugin{limits.kind: limits}}}
}

func TestAFloodOfCallsDelaysOnlyItsOwnAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const query = 10 * time.Millisecond
		limits := newShares(callShares, 2, 3)
		pool := poolWith(limits)
		waited := func(ctx context.Context) (wait time.Duration) {
			asked := time.Now()
			err := withinShare(ctx, pool, func(context.Context) error {
				wait = time.Since(asked)
				time.Sleep(query)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
			return wait
		}
		var calls sync.WaitGroup
		flood := func(account int64) {
			for range 64 {
				calls.Go(func() { waited(ForAccount(t.Context(), account)) })
			}
			synctest.Wait()
		}

		flood(1)
		if wait := waited(ForAccount(t.Context(), 9)); wait != 0 {
			t.Errorf("beside one flood, another account waited %v", wait)
		}
		flood(2)
		if wait := waited(ForAccount(t.Context(), 9)); wait > query {
			t.Errorf("beside two floods, another account waited %v, for more than one query", wait)
		}
		if wait := waited(t.Context()); wait != 0 {
			t.Errorf("work that is no account's call waited %v", wait)
		}
		if wait := waited(ForLanes(t.Context(), 1)); wait != 0 {
			t.Errorf("the flooding account's own lanes waited %v", wait)
		}
		calls.Wait()
		if left := slices.Max([]int{len(limits.accounts), len(limits.running), len(limits.all)}); left != 0 {
			t.Errorf("%d entries are left behind", left)
		}
	})
}

func TestACallGivesUpWaitingForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolWith(newShares(callShares, 1, 1))
		ctx := ForAccount(t.Context(), 1)
		nothing := func(context.Context) error { return nil }
		err := withinShare(ctx, pool, func(context.Context) error { return withinShare(ctx, pool, nothing) })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if err := withinShare(ctx, pool, nothing); err != nil {
			t.Errorf("the next call: %v", err)
		}
	})
}

func TestLongWritesLeaveMostOfTheTimeToOthers(t *testing.T) {
	for length, wantBusy := range map[time.Duration]int{5 * time.Millisecond: 100, 300 * time.Millisecond: 36} {
		synctest.Test(t, func(t *testing.T) {
			const writes = 20
			pool := poolWith(newWriteShares(1))
			began := time.Now()
			for range writes {
				err := withinShare(ForAccount(t.Context(), 1), pool, func(context.Context) error {
					time.Sleep(length)
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			if busy := int(100 * writes * length / time.Since(began)); busy != wantBusy {
				t.Errorf("writes of %v took up %d%% of the time, want %d%%", length, busy, wantBusy)
			}
		})
	}
}

func TestOnlyAFloodOfLongReadsHasToPause(t *testing.T) {
	const read = 120 * time.Millisecond
	for calls, want := range map[int]time.Duration{8: 4 * read, 24: 12*read + 4*200*time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			pool := poolWith(newShares(callShares, 2, 5))
			began := time.Now()
			var running sync.WaitGroup
			for range calls {
				running.Go(func() {
					_ = withinShare(ForAccount(t.Context(), 1), pool, func(context.Context) error {
						time.Sleep(read)
						return nil
					})
				})
			}
			running.Wait()
			// Whether the last pair of the flood pauses depends on which of the two ends first.
			if took := time.Since(began); took < want || took > want+want/10 {
				t.Errorf("%d reads took %v, want %v", calls, took, want)
			}
		})
	}
}
