package main

import (
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

// shortTimeout is a delivery timeout that expires within a run, which the default one never does.
const shortTimeout = "2s"

// hanging puts the hanging webhooks where they can do most harm: in the healthy
// one's account, subscribed to its events.
func (b *bench) hanging(ctx context.Context) error {
	stuck := oneStandard()
	stuck.webhooks, stuck.conduct = webhooks(b.scaled(500), wire.Standard), conduct{hang: true}
	var open int64
	beside := func(label string, flags ...string) run {
		start := func(w workload) (*subject, error) { return b.startNode(w, rig.Config{Flags: flags}) }
		return func() (result sample, err error) {
			err = b.staged(ctx, start, stuck, func(others *stage) error {
				return b.stagedOn(ctx, others.subject, oneStandard(), func(healthy *stage) error {
					hanging, err := healthy.fillUp(ctx, others.receiver)
					if err != nil {
						return err
					}
					open = max(open, hanging)
					result, err = healthy.measure(ctx, label)
					return err
				})
			})
			return result, err
		}
	}
	sides, err := b.interleave(
		beside("hanging"),
		beside("hanging-timeouts", "--delivery-timeout", shortTimeout),
		b.fresh(ctx, b.startWaggle, oneStandard(), "hanging-none"))
	if err != nil {
		return err
	}
	name := whole(len(stuck.webhooks)) + " hanging webhooks: "
	hung, timedOut, alone := sides[0].rate(), sides[1].rate(), sides[2].rate()
	b.add(under(name+"a healthy one is slower by", 100*(1-hung/alone), 10, unitPercent).against(hung, alone))
	b.add(figure(name+"the same, while all time out after "+shortTimeout, 100*(1-timedOut/alone), unitPercent).against(timedOut, alone))
	b.add(figure(name+"peak memory", sides[0].peakMB(), unitMB).noting("%s requests hanging", whole(open)))
	return nil
}

// fillUp publishes until the number of requests that hang at r stops growing, and returns that number.
// Opening those connections happens only once for each timeout, and would distort a short run.
func (s *stage) fillUp(ctx context.Context, r *receiver) (int64, error) {
	load, err := s.openLoad()
	if err != nil {
		return 0, err
	}
	defer load.close()
	var most int64
	for deadline := time.Now().Add(s.bench.patience); time.Now().Before(deadline); {
		if _, err := s.round(ctx, load, s.fewest(), ""); err != nil {
			return 0, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return 0, err
		}
		now := r.hanging.Load()
		if most > 0 && now <= most {
			return most, nil
		}
		most = now
	}
	return 0, errors.New("the hanging webhooks were sent no requests")
}
