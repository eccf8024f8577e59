package dispatch

import (
	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// count adds a step's attempts to the metrics and to the statistics for the charts.
func (d *Dispatcher) count(account int64, holder string, attempts []lane.Judged) {
	if len(attempts) == 0 {
		return
	}
	var sum models.Stat
	for _, attempt := range attempts {
		d.Metrics.Attempt(attempt.Outcome, attempt.Took)
		if attempt.GivenUp {
			d.Metrics.GivenUp.Inc()
		}
		sum.DurationMs += attempt.Took.Milliseconds()
		if attempt.Outcome == metrics.Delivered {
			sum.Delivered++
			sum.Events += int64(attempt.Events)
		} else {
			sum.Failed++
		}
	}
	d.stats.add(account, holder, sum)
}
