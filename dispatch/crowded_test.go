package dispatch_test

import (
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/wire"
)

func TestABatchFillsWhileTheDatabaseIsCrowded(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.webhook(wire.Billbee, nil)
		n.after(time.Second)
		n.crowded.Store(int64(300 * time.Millisecond))
		for number := range 3 {
			n.publish(number + 1)
			if early := n.after(99 * time.Millisecond); len(early) > 0 {
				n.Fatalf("%v went out within the window", taken(early))
			}
		}
		if requests := n.after(3 * time.Millisecond); len(requests) != 1 || !slices.Equal(taken(requests), upTo(3)) {
			n.Fatalf("at the window's end, %v had gone out in %d requests", taken(requests), len(requests))
		}

		n.after(time.Second)
		n.publish(upTo(19)[3:]...)
		if got := taken(n.after(0)); !slices.Equal(got, upTo(19)) {
			n.Fatalf("16 events at once had to wait: %v", got)
		}

		n.after(time.Second)
		n.publish(20)
		n.after(50 * time.Millisecond)
		n.crowded.Store(0)
		if got := taken(n.after(10 * time.Millisecond)); !slices.Equal(got, upTo(20)) {
			n.Fatalf("an event went on waiting after the crowding had ended: %v", got)
		}
		n.publish(21)
		if got := taken(n.after(0)); !slices.Equal(got, upTo(21)) {
			n.Fatalf("an event had to wait after the crowding had ended: %v", got)
		}
	})
}

func TestABatchThatWasFullEarlyDoesNotShortenTheNextWait(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.webhook(wire.Billbee, nil)
		n.after(time.Second)
		n.crowded.Store(int64(300 * time.Millisecond))
		n.publish(1)
		n.after(0)
		n.publish(upTo(16)[1:]...)
		n.after(200 * time.Millisecond)
		n.publish(17)
		if got := taken(n.after(290 * time.Millisecond)); !slices.Equal(got, upTo(16)) {
			n.Fatalf("within the second window, %v had gone out", got)
		}
		if got := taken(n.after(20 * time.Millisecond)); !slices.Equal(got, upTo(17)) {
			n.Fatalf("after the second window, %v had gone out", got)
		}
	})
}

func TestAFormatWithoutBatchesDoesNotWaitForACrowdedDatabase(t *testing.T) {
	onFakeClock(t, func(n *node) {
		n.webhook(wire.Standard, nil)
		n.after(time.Second)
		n.crowded.Store(int64(300 * time.Millisecond))
		n.publish(1)
		if requests := n.after(0); len(requests) != 1 {
			n.Errorf("%d requests went out at once", len(requests))
		}
	})
}
