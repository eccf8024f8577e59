package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// sample is what one timed run measured. A delivery is an event arriving at a webhook.
type sample struct {
	Events, Deliveries, Requests int
	// Repeats are deliveries that came twice, and Refusals are calls that got 503 and were made again.
	Repeats, Refusals int
	// Seconds run from the first publish call to the last arrival.
	Seconds             float64
	DeliveriesPerSecond float64
	// PublishedPerSecond is measured up to the last answer to a publish call, and not to the last arrival.
	PublishedPerSecond float64
	// Latency is from an event's publish call to its arrival at all webhooks.
	AnswerMedianMs, LatencyMedianMs, LatencyP99Ms float64
	// CPU time is in microseconds for each delivery.
	SubjectCPU, DatabaseCPU, DriverCPU float64
	PeakMB                             float64
	// RoundTrips is the number of round trips to the database for each event. It is counted only if the database is far.
	RoundTrips float64 `json:",omitzero"`
	// CommandPeakMB is the memory of `waggle publish`.
	CommandPeakMB float64 `json:",omitzero"`
}

// measure warms the subject up and makes one timed run. The label names it in
// the progress and in profiles, and remembers how many events fill a run.
func (s *stage) measure(ctx context.Context, label string) (sample, error) {
	load, err := s.openLoad()
	if err != nil {
		return sample{}, err
	}
	defer load.close()
	b := s.bench
	if err := s.warmUp(ctx, load, label); err != nil {
		return sample{}, err
	}
	count := max(s.fewest(), int(b.pace[label]*b.runTime().Seconds()))
	if s.events > 0 {
		count = b.scaled(s.events)
	}
	result, err := s.round(ctx, load, count, label)
	if err != nil {
		return sample{}, err
	}
	b.pace[label] = float64(result.Events) / result.Seconds
	b.progress("%-28s %9s deliveries/s in %.1f s, median %.1f ms, %.0f MB",
		label, whole(result.DeliveriesPerSecond), result.Seconds, result.LatencyMedianMs, result.PeakMB)
	return result, nil
}

// warmUp opens connections, fills caches and grows the heap. A run cannot simply
// publish for a set time, since delivering that could take many times as long. So
// a label's first warm-up also finds its pace, with rounds that double.
func (s *stage) warmUp(ctx context.Context, load load, label string) error {
	enough := s.bench.runTime().Seconds() / 10
	pace, known := s.bench.pace[label]
	if known {
		_, err := s.round(ctx, load, max(s.fewest(), int(pace*enough)), "")
		return err
	}
	for count := s.fewest(); ; count *= 2 {
		result, err := s.round(ctx, load, count, "")
		if err != nil {
			return err
		}
		// The first round pays for the connections, and says little.
		if count > s.fewest() && result.Seconds >= enough {
			s.bench.pace[label] = float64(count) / result.Seconds
			return nil
		}
	}
}

// round publishes count events and waits until each has arrived at each webhook. With a label it may be profiled.
func (s *stage) round(ctx context.Context, load load, count int, label string) (sample, error) {
	t := s.expect(count)
	if err := load.prepare(t); err != nil {
		return sample{}, err
	}
	before, err := s.usage()
	if err != nil {
		return sample{}, err
	}
	profiled := s.profile(ctx, label)
	start := time.Now()
	if err := load.publish(ctx, t); err != nil {
		return sample{}, err
	}
	publishing := time.Since(start)
	last, err := t.waitAll(ctx, s.bench.patience)
	if err != nil {
		return sample{}, err
	}
	after, err := s.usage()
	result := summarize(t, last.Sub(start), before, after)
	result.PublishedPerSecond = float64(count) / publishing.Seconds()
	if file, ok := load.(*fileLoad); ok {
		result.CommandPeakMB = megabytes(file.usage.PeakMemory)
	}
	return result, errors.Join(err, profiled())
}

func summarize(t *tally, elapsed time.Duration, before, after usage) sample {
	deliveries := t.count * len(t.webhooks)
	each := func(before, after rig.Usage) float64 {
		return float64((after.CPU - before.CPU).Microseconds()) / float64(deliveries)
	}
	answers, arrivals := t.latencies()
	return sample{
		Events: t.count, Deliveries: deliveries, Requests: int(t.requests.Load()),
		Repeats: int(t.repeats.Load()), Refusals: int(t.refusals.Load()),
		Seconds: elapsed.Seconds(), DeliveriesPerSecond: float64(deliveries) / elapsed.Seconds(),
		AnswerMedianMs: median(answers), LatencyMedianMs: median(arrivals), LatencyP99Ms: quantile(arrivals, 0.99),
		SubjectCPU: each(before.subject, after.subject), DatabaseCPU: each(before.database, after.database),
		DriverCPU: each(before.driver, after.driver), PeakMB: megabytes(after.subject.PeakMemory),
		RoundTrips: float64(after.roundTrips-before.roundTrips) / float64(t.count),
	}
}

// usage is what the processes of a run have used so far.
type usage struct {
	subject, database, driver rig.Usage
	roundTrips                int64
}

func (s *stage) usage() (u usage, err error) {
	if u.subject, err = s.subject.child.Usage(); err != nil {
		return u, err
	}
	for _, peer := range s.subject.peers {
		used, err := peer.Usage()
		if err != nil {
			return u, err
		}
		u.subject.CPU += used.CPU
	}
	if s.subject.proxy != nil {
		u.roundTrips = s.subject.proxy.RoundTrips()
	}
	if pid := s.bench.databasePID; pid != 0 && s.subject.node != nil {
		if u.database, err = rig.UsageOf(pid); err != nil {
			return u, err
		}
	}
	u.driver, err = rig.UsageOf(os.Getpid())
	return u, err
}

// rest is what an idle node uses: percentages of a core, and resident memory.
type rest struct{ cpu, databaseCPU, memoryMB float64 }

// idle lets the node settle for the time of one run, and watches it for two.
func (s *stage) idle(ctx context.Context) (rest, error) {
	if err := pause(ctx, s.bench.runTime()); err != nil {
		return rest{}, err
	}
	before, err := s.usage()
	if err != nil {
		return rest{}, err
	}
	window := max(2*s.bench.runTime(), time.Second) // CPU time comes in steps of 10 ms.
	if err := pause(ctx, window); err != nil {
		return rest{}, err
	}
	after, err := s.usage()
	percent := func(before, after rig.Usage) float64 {
		return 100 * (after.CPU - before.CPU).Seconds() / window.Seconds()
	}
	return rest{percent(before.subject, after.subject), percent(before.database, after.database), megabytes(after.subject.Memory)}, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
