package lane_test

import (
	"testing"
	"time"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

func TestAnEventThatComesDuringAScanThatFindsNothingIsScannedNext(t *testing.T) {
	const id = 1
	share := budget.New(budget.Default()).Share(&budget.Account{}, func() {})
	l := lane.NewLoading(id, &lane.Config{}, share)
	now := lane.Time{Wall: 1000, Steady: time.Second}
	webhook := &models.Webhook{LaneID: id, Format: wire.Standard, MaxConcurrency: 1}

	effects := l.Step(now, lane.Appended{Head: 1}, lane.Loaded{State: &models.LaneState{Webhook: webhook}})
	if effects.Read == nil || effects.Read.Scan == nil || effects.Read.Scan.UpTo != 1 {
		t.Fatalf("the lane did not scan the first event: %+v", effects)
	}
	effects = l.Step(now, lane.Appended{Head: 2}, lane.Loaded{Scanned: lane.Scanned{UpTo: 1}})
	if effects.Read == nil || effects.Read.Scan == nil || effects.Read.Scan.UpTo != 2 {
		t.Errorf("the lane went to sleep without scanning the second event: %+v", effects)
	}
}
