package models

import (
	"testing"
	"time"
)

func TestBatchesWaitOnlyWhileCommitsOfManyAccountsAreSlow(t *testing.T) {
	for _, c := range []struct {
		name              string
		commits, accounts int
		took, least, most time.Duration
	}{
		{"quick commits", 200, 500, 8 * time.Millisecond, 0, 0},
		{"slow commits of few accounts", 200, 3, time.Second, 0, 0},
		{"commits that begin to be slow", 200, 100, 12 * time.Millisecond, 110 * time.Millisecond, 120 * time.Millisecond},
		{"very slow commits", 200, 100, time.Second, maxCrowdedWindow, maxCrowdedWindow},
		{"one slow commit", 1, 100, 30 * time.Millisecond, 1, 80 * time.Millisecond},
	} {
		var seen crowding
		now := time.Unix(1000, 0)
		for range c.commits {
			now = now.Add(5 * time.Millisecond)
			seen.note(now, c.accounts, c.took)
		}
		if window := seen.window(now); window < c.least || window > c.most {
			t.Errorf("after %s the window is %v, want %v to %v", c.name, window, c.least, c.most)
		}
		if gap := seen.gap(now); gap > maxCommitGap || (gap > 0) != (c.most > 0) {
			t.Errorf("after %s commits start %v apart", c.name, gap)
		}
		if window := seen.window(now.Add(time.Second)); window != 0 {
			t.Errorf("a second after %s the window is still %v", c.name, window)
		}
	}
}
