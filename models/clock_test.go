package models

import (
	"testing"
	"time"
)

func TestOnlyAJumpOfTheClockThatLastsIsFollowed(t *testing.T) {
	var filter jumpFilter
	for _, step := range []struct{ at, jumped, ignored time.Duration }{
		{0, 0, 0},
		{time.Second, 300 * time.Millisecond, 0},
		{2 * time.Second, time.Hour, time.Hour},
		{3 * time.Second, time.Hour, time.Hour},
		{4 * time.Second, 0, 0},
		// The first jump is forgotten, so this one must last by itself.
		{time.Minute, time.Hour, time.Hour},
		{time.Minute + 20*time.Second, -time.Hour, -time.Hour},
		{time.Minute + 40*time.Second, -time.Hour, -time.Hour},
		{time.Minute + 50*time.Second, -time.Hour, 0},
		{2 * time.Minute, -time.Hour, 0},
		{3 * time.Minute, 0, time.Hour},
	} {
		if ignored := filter.distrusted(step.jumped, step.at); ignored != step.ignored {
			t.Errorf("at %v, %v of a jump of %v is ignored, want %v", step.at, ignored, step.jumped, step.ignored)
		}
	}
}

func TestIDsDoNotKeepAFutureTime(t *testing.T) {
	var ids IDSource
	const now Millis = 1_800_000_000_000
	first, second := ids.Next(now, [8]byte{0xff}), ids.Next(now-5, [8]byte{})
	ids.Next(now.Add(time.Hour), [8]byte{})
	if later := ids.Next(now+1000, [8]byte{}); first.Compare(second) >= 0 || later.CreatedAt() != now+1000 {
		t.Errorf("the ids are %s, %s and %s", first, second, later)
	}
}
