package main

import (
	"context"
	"fmt"

	"github.com/waggle/waggle/wire"
)

// The bounds on memory.
const (
	idleMB = 40
	busyMB = 150
)

func (b *bench) idleNode(ctx context.Context) error {
	return b.staged(ctx, b.startWaggle, oneStandard(), func(s *stage) error {
		idle, err := s.idle(ctx)
		if err == nil {
			b.add(under("Idle with one webhook: memory", idle.memoryMB, idleMB, unitMB))
		}
		return err
	})
}

func (b *bench) manyAccounts(ctx context.Context) error {
	w := twentyStandard()
	w.accounts, w.webhooks = b.scaled(1000), webhooks(10, wire.Standard)
	name := fmt.Sprintf("%s accounts with %d webhooks each: ", whole(w.accounts), len(w.webhooks))
	b.progress("making %s accounts, at two slow password hashes each", whole(w.accounts))
	return b.staged(ctx, b.startWaggle, w, func(s *stage) error {
		sides, err := b.interleave(
			func() (sample, error) { return s.measure(ctx, "accounts") },
			b.fresh(ctx, b.startWaggle, twentyStandard(), "accounts-one"))
		if err != nil {
			return err
		}
		b.add(ratio(name+"deliveries a second, against `standard-20`", sides[0].rate(), sides[1].rate(), 0.5))
		b.add(figure(name+"peak memory", sides[0].peakMB(), unitMB))
		if err := s.checkIdle(ctx, name+"idle CPU after the load"); err != nil {
			return err
		}
		seconds, err := s.startTime()
		if err != nil {
			return err
		}
		b.add(under(name+"start until `/healthz`", seconds, 2, unitSeconds))
		return s.checkIdle(ctx, name+"idle CPU after a start")
	})
}

func (s *stage) checkIdle(ctx context.Context, what string) error {
	idle, err := s.idle(ctx)
	if err == nil {
		s.bench.add(under(what, idle.cpu, 2, unitCore).noting("%s", idle))
	}
	return err
}

// String returns the idle figures other than the node's CPU time, as a note for the check of that time.
func (r rest) String() string {
	if r.databaseCPU == 0 {
		return unitMB.format(r.memoryMB)
	}
	return fmt.Sprintf("%s; database %s", unitMB.format(r.memoryMB), unitCore.format(r.databaseCPU))
}

// startTime is the median of as many restarts as there are runs.
func (s *stage) startTime() (seconds float64, err error) {
	var starts []float64
	for range s.bench.Runs {
		took, err := s.subject.restart()
		if err != nil {
			return 0, err
		}
		starts = append(starts, took.Seconds())
	}
	return median(starts), nil
}
