package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// history is one node that comes to hold a million events, with a delivery of its
// own for each. Its steps build on each other.
type history struct {
	*stage
	// backlog is the first round, which was published between began and ended.
	backlog      *tally
	began, ended time.Time
}

// liveWorkloads returns one workload for each of the history's webhooks, in order.
// A webhook's rate of draining its backlog is compared with that workload's rate.
func liveWorkloads() []workload { return []workload{bulk(), oneStandard()} }

func (b *bench) million(ctx context.Context) error {
	w := bulk()
	w.webhooks = nil
	for _, live := range liveWorkloads() {
		w.webhooks = append(w.webhooks, live.webhooks...)
	}
	start := func(w workload) (*subject, error) {
		return b.startNode(w, rig.Config{Data: b.Keep, Flags: []string{"--retry-schedule", "24h"}})
	}
	return b.staged(ctx, start, w, func(s *stage) error {
		h := &history{stage: s}
		for _, step := range []func(context.Context) error{h.buildUp, h.drain, h.publishMore, h.pendingRetries, h.queries, h.search} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return s.subject.node.Stop() // A clean stop leaves a complete data folder for --keep.
	})
}

func (h *history) backlogName() string { return "Backlog of " + whole(h.backlog.count) + " events: " }

func (h *history) storedName() string { return whole(h.backlog.count) + " events stored: " }

func (h *history) buildUp(ctx context.Context) error {
	for _, id := range h.webhookIDs {
		if err := h.admin.PauseWebhook(ctx, id); err != nil {
			return err
		}
	}
	load, err := h.openLoad()
	if err != nil {
		return err
	}
	defer load.close()
	h.backlog = h.expect(max(h.bench.scaled(1_000_000), h.fewest()))
	h.bench.progress("publishing %s events to paused webhooks", whole(h.backlog.count))
	profiled := h.profile(ctx, "backlog")
	h.began = time.Now()
	err = load.publish(ctx, h.backlog)
	h.ended = time.Now()
	if err := errors.Join(err, profiled()); err != nil {
		return err
	}
	if h.backlog.requests.Load() > 0 {
		return errors.New("a paused webhook was sent events")
	}
	rate := float64(h.backlog.count) / h.ended.Sub(h.began).Seconds()
	if err := h.checkPeak("peak memory while it builds up", whole(rate)+" events a second"); err != nil {
		return err
	}
	return h.timeCalls(ctx, h.backlogName(), h.backlogCalls)
}

func (h *history) checkPeak(what, note string) error {
	used, err := h.usage()
	if err == nil {
		h.bench.add(under(h.backlogName()+what, megabytes(used.subject.PeakMemory), busyMB, unitMB).noting("%s", note))
	}
	return err
}

// drain resumes one webhook after the other. A backlog drains once, so only the live side has several runs.
func (h *history) drain(ctx context.Context) error {
	b := h.bench
	for i, w := range liveWorkloads() {
		format := w.webhooks[0].Format
		live, err := b.interleave(b.fresh(ctx, b.startWaggle, w, "live-"+format))
		if err != nil {
			return err
		}
		b.progress("draining the backlog of the %s webhook", format)
		profiled := h.profile(ctx, "drain-"+format)
		start := time.Now()
		if err := h.admin.ResumeWebhook(ctx, h.webhookIDs[i]); err != nil {
			return err
		}
		last, err := h.backlog.wait(ctx, i, b.patience)
		if err := errors.Join(err, profiled()); err != nil {
			return err
		}
		rate := float64(h.backlog.count) / last.Sub(start).Seconds()
		b.add(ratio(h.backlogName()+"draining to a `"+format+"` webhook, against `"+w.name+"`", rate, live[0].rate(), 1))
	}
	return h.checkPeak("peak memory until it has drained", "")
}

// publishMore compares the rate of publishing on the full database with
// that on an empty one. On both, the two webhooks deliver meanwhile.
func (h *history) publishMore(ctx context.Context) error {
	b, single := h.bench, *h.stage
	single.workload = oneStandard()
	single.webhooks = slices.Clone(h.webhooks)
	sides, err := b.interleave(
		func() (sample, error) { return single.measure(ctx, "stored") },
		b.fresh(ctx, b.startWaggle, single.workload, "stored-none"))
	if err != nil {
		return err
	}
	published := func(x sample) float64 { return x.PublishedPerSecond }
	b.add(ratio(h.storedName()+"publishing, against an empty database", sides[0].median(published), sides[1].median(published), 0.8))
	return nil
}

// pendingRetries makes direct sends that fail once, and are not due again for a day.
func (h *history) pendingRetries(ctx context.Context) error {
	b := h.bench
	before, err := h.idle(ctx)
	if err != nil {
		return err
	}
	w := sends()
	w.conduct.refuse, w.events = true, 100_000
	return b.stagedOn(ctx, h.subject, w, func(s *stage) error {
		load, err := s.openLoad()
		if err != nil {
			return err
		}
		defer load.close()
		count := b.scaled(w.events)
		b.progress("making %s direct sends that fail", whole(count))
		if _, err := s.round(ctx, load, count, "retries"); err != nil {
			return err
		}
		after, err := s.idle(ctx)
		if err != nil {
			return err
		}
		name := whole(count) + " pending retries: "
		// They should cost nothing. The bound is what a few steps of the CPU clock come to.
		b.add(under(name+"idle CPU that they add", after.cpu-before.cpu, 1, unitCore).noting("%s in all; %s", unitCore.format(after.cpu), after))
		seconds, err := s.startTime()
		if err != nil {
			return err
		}
		b.add(figure(name+"start until `/healthz`", seconds, unitSeconds))
		b.add(none(name+"requests before they are due", s.receiver.tally.Load().repeats.Load()))
		return nil
	})
}
