package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The groups of scenarios. Each is a section of the report.
const (
	groupProduction = "production"
	groupThroughput = "throughput"
	groupVariants   = "variants"
	groupFlat       = "flat"
)

// scenario is a part of the benchmark that can be picked by name. It adds what it finds to the report.
type scenario struct {
	name, group, title string
	run                func(*bench, context.Context) error
}

func scenarios() []scenario {
	return slices.Concat(
		comparisons(groupProduction, productionWorkloads()),
		backendScenarios(),
		comparisons(groupThroughput, throughputWorkloads()),
		comparisons(groupVariants, variantWorkloads()),
		[]scenario{
			{"round-trips", groupProduction, "How often each call and console page waits for the database", (*bench).roundTrips},
			{"idle", groupFlat, "The memory of an idle node", (*bench).idleNode},
			{"hanging", groupFlat, "500 webhooks that hang, beside a healthy one", (*bench).hanging},
			{"accounts", groupFlat, "1,000 accounts with 10 webhooks each", (*bench).manyAccounts},
			{"shaped", groupFlat, "20 webhooks with a condition and omitted fields, beside 20 plain ones", (*bench).shaped},
			{"million", groupFlat, "1,000,000 events: backlog, drain, publishing, pending retries, lists and search", (*bench).million},
		})
}

func comparisons(group string, workloads []workload) []scenario {
	var all []scenario
	for _, w := range workloads {
		all = append(all, scenario{w.name, group, w.title, func(b *bench, ctx context.Context) error { return b.compare(ctx, group, w) }})
	}
	return all
}

// pick returns the scenarios with these names or in these groups, and all for none.
func pick(names []string) ([]scenario, error) {
	all := scenarios()
	var picked []scenario
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s scenario) bool { return s.answersTo(name) }) {
			return nil, fmt.Errorf("no scenario or group is called %q: --list shows them", name)
		}
	}
	for _, s := range all {
		if len(names) == 0 || slices.ContainsFunc(names, s.answersTo) {
			picked = append(picked, s)
		}
	}
	return picked, nil
}

func (s scenario) answersTo(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return name == s.name || name == s.group
}

// compare runs a workload on waggle and on the ceiling in turn.
func (b *bench) compare(ctx context.Context, group string, w workload) error {
	if w.needsServer() && b.Database == "" {
		b.progress("%s is left out: it needs --database", w.name)
		return nil
	}
	if w.accounts > 1 {
		w.accounts = b.scaled(w.accounts)
	}
	sides, err := b.bothSides(ctx, w)
	if err != nil {
		return err
	}
	waggle, ceiling := sides[0], sides[1]
	c := comparison{
		Name: w.name, Group: group, Title: w.title, Waggle: waggle, Ceiling: ceiling,
		Share: waggle.rate() / ceiling.rate(), TargetShare: b.goal(w.share),
		LagMs: waggle.latency() - ceiling.latency(), TargetLagMs: b.goal(w.lagMs),
		TargetRate: b.goal(w.rate),
	}
	switch {
	case c.TargetShare > 0:
		c.Holds = new(c.Share >= c.TargetShare)
	case c.TargetRate > 0:
		c.Holds = new(waggle.rate() >= c.TargetRate)
	case c.TargetLagMs > 0:
		c.Holds = new(c.LagMs <= c.TargetLagMs)
	}
	b.report.Comparisons = append(b.report.Comparisons, c)
	if group == groupThroughput {
		b.add(under("Peak memory in `"+w.name+"`", waggle.peakMB(), busyMB, unitMB))
	}
	return nil
}

// bothSides returns the runs of waggle and of the ceiling. Each run has a new subject,
// unless there are many accounts, whose password hashes take longer than all the runs.
func (b *bench) bothSides(ctx context.Context, w workload) (sides []series, err error) {
	ceiling := b.fresh(ctx, b.startCeiling, w, w.name+"-ceiling")
	if w.accounts == 1 {
		return b.interleave(b.fresh(ctx, b.startWaggle, w, w.name), ceiling)
	}
	err = b.staged(ctx, b.startWaggle, w, func(s *stage) error {
		sides, err = b.interleave(func() (sample, error) { return s.measure(ctx, w.name) }, ceiling)
		return err
	})
	return sides, err
}

func (b *bench) goal(t target) float64 {
	if b.Database == "" {
		return t.sqlite
	}
	return t.mysql
}
