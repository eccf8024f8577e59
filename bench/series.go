package main

import (
	"context"
	"slices"
	"time"
)

// run makes one timed run.
type run func() (sample, error)

// fresh is a run on a subject of its own.
func (b *bench) fresh(ctx context.Context, start starter, w workload, label string) run {
	return func() (result sample, err error) {
		err = b.staged(ctx, start, w, func(s *stage) error {
			result, err = s.measure(ctx, label)
			return err
		})
		return result, err
	}
}

// interleave lets runs take turns, so that a change in the machine's speed hits all alike.
func (b *bench) interleave(runs ...run) ([]series, error) {
	all := make([]series, len(runs))
	for range b.Runs {
		for i, run := range runs {
			result, err := run()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], result)
		}
	}
	return all, nil
}

// series is the runs of one side.
type series []sample

func (s series) each(figure func(sample) float64) []float64 {
	figures := make([]float64, len(s))
	for i, one := range s {
		figures[i] = figure(one)
	}
	return figures
}

func (s series) median(figure func(sample) float64) float64 { return median(s.each(figure)) }

func (s series) rate() float64 {
	return s.median(func(x sample) float64 { return x.DeliveriesPerSecond })
}

func (s series) latency() float64 {
	return s.median(func(x sample) float64 { return x.LatencyMedianMs })
}

// peakMB is the highest of all runs, since a bound on memory must hold in each.
func (s series) peakMB() float64 {
	return slices.Max(s.each(func(x sample) float64 { return x.PeakMB }))
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile sorts values, and interpolates between the nearest two. It is 0 for none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	rank := q * float64(len(values)-1)
	below := int(rank)
	return values[below] + (rank-float64(below))*(values[min(below+1, len(values)-1)]-values[below])
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func megabytes(bytes uint64) float64 { return float64(bytes) / 1e6 }
