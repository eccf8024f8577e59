package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// gaugesFor is how long one count of the backlog serves scrapes.
const gaugesFor = time.Second

// count takes a step's attempts into the metrics and the charts.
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

// addGauges adds series for this node's lanes alone, so that they can be summed over nodes.
func (d *Dispatcher) addGauges() {
	var mu sync.Mutex
	var total models.Backlog
	var countedAt time.Time
	backlog := func() models.Backlog {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(countedAt) > gaugesFor {
			total, countedAt = d.backlog(context.Background()), time.Now()
		}
		return total
	}
	d.Metrics.Gauge("waggle_backlog_events", "Events that wait for this node's webhooks, paused ones included.",
		func() float64 { return float64(backlog().Events) })
	d.Metrics.Gauge("waggle_backlog_oldest_seconds", "Age of the oldest of those events.", func() float64 {
		if oldest := backlog().OldestAt; oldest != 0 {
			return time.Since(oldest.Time()).Seconds()
		}
		return 0
	})
	d.Metrics.Gauge("waggle_slots", "Shards that this node holds, of 128.", func() float64 { return float64(d.membership.Share()) })
}

// backlog asks the database only about accounts with a lane that is not waiting for new events.
func (d *Dispatcher) backlog(ctx context.Context) (total models.Backlog) {
	for _, a := range d.allAccounts() {
		if !a.mayLag() {
			continue
		}
		lanes, backlogs, err := d.backlogs(ctx, a.id)
		if err != nil {
			d.trouble("count the backlog", err)
			break
		}
		for i, b := range backlogs {
			if b.Events > 0 && d.membership.Owns(lanes[i].ID.Shard()) {
				if total.Events += b.Events; total.OldestAt == 0 || b.OldestAt < total.OldestAt {
					total.OldestAt = b.OldestAt
				}
			}
		}
	}
	return total
}

func (a *account) mayLag() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, r := range a.runners {
		if !id.Direct() && r.interest.Load() == nil {
			return true
		}
	}
	return false
}

// backlogs returns an account's webhooks, and what each waits for.
func (d *Dispatcher) backlogs(ctx context.Context, account int64) ([]models.LaneState, []models.Backlog, error) {
	lanes, err := d.Store.WebhookStates(ctx, account)
	if err != nil {
		return nil, nil, err
	}
	backlogs, err := d.Store.Backlogs(ctx, account, lanes)
	return lanes, backlogs, err
}
