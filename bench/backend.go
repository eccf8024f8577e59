package main

import (
	"context"
	"slices"

	"github.com/waggle/waggle/wire"
)

// The targets for one backend that publishes for all accounts.
const (
	leastGainOverPlatform = 1.5
	leastOutboxShare      = 0.5
	outboxLatencyMs       = 100
)

func backendScenarios() []scenario {
	return []scenario{
		{"publish-any", groupProduction, "Calls of 100 events for 100 accounts, against `platform`; and the outbox against those calls", (*bench).publishAny},
		{"publish-any-far", groupProduction, "The same, far", (*bench).publishAnyFar},
		{"outbox", groupProduction, "The outbox with one account: its drain against `bulk` with keys, and its latency", (*bench).outbox},
	}
}

func (b *bench) publishAny(ctx context.Context) error { return b.oneBackend(ctx, "publish-any", false) }

func (b *bench) publishAnyFar(ctx context.Context) error {
	if b.Database == "" {
		b.progress("publish-any-far is left out: it needs --database")
		return nil
	}
	return b.oneBackend(ctx, "publish-any-far", true)
}

// oneBackend has three ways of publishing take turns on the accounts and webhooks of `platform`.
func (b *bench) oneBackend(ctx context.Context, name string, far bool) error {
	all := productionWorkloads()
	platform := all[slices.IndexFunc(all, func(w workload) bool { return w.name == "platform" })]
	platform.accounts = b.scaled(platform.accounts)
	platform.far = far
	calls := platform
	calls.publishers = 8
	calls.perCall = 100
	calls.spread = true
	rows := calls
	rows.via = outboxRows

	return b.staged(ctx, b.startWaggle, platform, func(s *stage) error {
		runs := []run{s.under(ctx, platform, name+"-single"), s.under(ctx, calls, name)}
		if b.Database != "" {
			runs = append(runs, s.under(ctx, rows, name+"-outbox"))
		}
		sides, err := b.interleave(runs...)
		if err != nil {
			return err
		}
		what := "`" + name + "`, " + whole(platform.accounts) + " accounts: "
		b.add(ratio(what+"calls of 100 events, against one event a call", sides[1].rate(), sides[0].rate(), leastGainOverPlatform))
		if b.Database != "" {
			b.add(ratio(what+"the outbox's drain, against calls of 100 events", sides[2].rate(), sides[1].rate(), leastOutboxShare))
		}
		return nil
	})
}

func (b *bench) outbox(ctx context.Context) error {
	if b.Database == "" {
		b.progress("outbox is left out: it needs --database")
		return nil
	}
	calls := bulk()
	calls.keys = true
	rows := calls
	rows.via = outboxRows
	paced := rows
	paced.perCall = 1
	paced.perSecond = 100
	paced.webhooks = webhooks(1, wire.Standard)

	sides, err := b.interleave(
		b.fresh(ctx, b.startWaggle, calls, "outbox-direct"),
		b.fresh(ctx, b.startWaggle, rows, "outbox"),
		b.fresh(ctx, b.startWaggle, paced, "outbox-latency"))
	if err != nil {
		return err
	}
	b.add(ratio("`outbox`, one account: the drain, against calls of 100 events", sides[1].rate(), sides[0].rate(), leastOutboxShare))
	b.add(under("`outbox`: from the INSERT to the receiver at 100 events a second, median", sides[2].latency(), outboxLatencyMs, unitMs))
	return nil
}

// under is a run of another workload on the stage's accounts and webhooks.
func (s *stage) under(ctx context.Context, w workload, label string) run {
	other := *s
	other.workload = w
	return func() (sample, error) { return other.measure(ctx, label) }
}
