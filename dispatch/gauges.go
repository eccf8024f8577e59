package dispatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

const (
	// countsFor is the shortest time for which scrapes reuse one count of the queues.
	countsFor = time.Second
	// countRest keeps slow counts to a small part of the database's time: the pause after a count is this many times as long as the count
	// took.
	countRest = 10
	// countPatience is how long scrapes wait for a count, before they make do with the one before.
	countPatience = 2 * time.Second
	// lanesAtOnce is how many lanes one query of a count reads.
	lanesAtOnce = 500
)

// queues is what waits in this node's lanes.
type queues struct {
	backlog models.Backlog
	open    models.OpenCounts
}

// queueCounter lets all gauges and scrapes share one count.
type queueCounter struct {
	count func() (queues, error)

	mu     sync.Mutex
	latest queues
	// nextAt is when another count may start, and running is set until it has ended.
	nextAt  time.Time
	running bool
	// awaited is done when the latest count has finished, or countPatience after it began.
	awaited context.Context
}

func (c *queueCounter) read() queues {
	c.mu.Lock()
	if !c.running && time.Now().After(c.nextAt) {
		c.start()
	}
	awaited := c.awaited
	c.mu.Unlock()

	<-awaited.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest
}

// start begins a count. c.mu is held. A count that fails leaves the previous figures in place, since zeros would say that all is well.
func (c *queueCounter) start() {
	awaited, done := context.WithTimeout(context.Background(), countPatience)
	c.awaited = awaited
	c.running = true
	go func() {
		defer done()
		began := time.Now()
		counted, err := c.count()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running = false
		c.nextAt = time.Now().Add(countsFor)
		if err == nil {
			c.latest = counted
			c.nextAt = time.Now().Add(max(countsFor, countRest*time.Since(began)))
		}
	}()
}

// addGauges adds series for this node's lanes alone, so that they can be summed over nodes.
func (d *Dispatcher) addGauges() {
	counter := &queueCounter{count: d.countQueues}
	d.Metrics.Gauge("waggle_backlog_events", "Events that wait for this node's webhooks, paused ones included.",
		func() float64 { return float64(counter.read().backlog.Events) })
	d.Metrics.Gauge("waggle_backlog_oldest_seconds", "Age of the oldest of those events.", func() float64 {
		if oldest := counter.read().backlog.OldestAt; oldest != 0 {
			return time.Since(oldest.Time()).Seconds()
		}
		return 0
	})
	const deliveries = "Deliveries that wait for an attempt (pending), or were given up and not retried or cancelled since (failed)."
	d.Metrics.StateGauge("waggle_deliveries", deliveries, string(api.Pending), func() float64 { return float64(counter.read().open.Pending) })
	d.Metrics.StateGauge("waggle_deliveries", deliveries, string(api.Failed), func() float64 { return float64(counter.read().open.Failed) })
	for _, state := range []api.WebhookState{api.WebhookActive, api.WebhookPaused, api.WebhookFailing, api.WebhookDamaged} {
		d.Metrics.StateGauge("waggle_webhooks", "Webhooks that this node sends for.", string(state), func() float64 {
			return float64(len(d.webhookLanes(func(r *runner) bool { return r.webhookState() == state })))
		})
	}
	d.Metrics.Gauge("waggle_slots", "Shards that this node holds, of 128.", func() float64 { return float64(d.membership.Share()) })
}

// webhookLanes returns the lanes of this node's webhooks for which pick returns true.
func (d *Dispatcher) webhookLanes(pick func(*runner) bool) []models.LaneID {
	var lanes []models.LaneID
	for _, a := range d.allAccounts() {
		a.mu.Lock()
		for id, r := range a.runners {
			if !id.Direct() && pick(r) {
				lanes = append(lanes, id)
			}
		}
		a.mu.Unlock()
	}
	return lanes
}

// webhookState is empty until the lane has read its webhook.
func (r *runner) webhookState() api.WebhookState {
	w := r.target.Load().webhook
	switch {
	case r.damaged.Load():
		return api.WebhookDamaged
	case w == nil:
		return ""
	default:
		return models.WebhookSummary{Paused: w.Paused, FailingSince: models.Millis(r.failingSince.Load())}.State()
	}
}

func (d *Dispatcher) countQueues() (total queues, err error) {
	defer func() { d.trouble("count what waits", err) }()
	open, err := d.Store.AllOpenCounts(d.work)
	if err != nil {
		return total, err
	}
	for lane, counts := range open {
		if d.membership.Owns(lane.Shard()) {
			total.open.Pending += counts.Pending
			total.open.Failed += counts.Failed
		}
	}
	// A lane that waits for new events has no backlog.
	lagging := d.webhookLanes(func(r *runner) bool { return r.interest.Load() == nil })
	for lanes := range slices.Chunk(lagging, lanesAtOnce) {
		if err := d.addBacklogs(&total.backlog, lanes); err != nil {
			return total, err
		}
	}
	return total, nil
}

func (d *Dispatcher) addBacklogs(total *models.Backlog, lanes []models.LaneID) error {
	states, err := d.Store.LaneStatesOf(d.work, lanes)
	if err != nil {
		return err
	}
	byAccount := map[int64][]models.LaneState{}
	for _, state := range states {
		byAccount[state.ID.Account()] = append(byAccount[state.ID.Account()], state)
	}
	for account, own := range byAccount {
		backlogs, err := d.Store.Backlogs(d.work, account, own)
		if err != nil {
			return err
		}
		for _, backlog := range backlogs {
			total.Events += backlog.Events
			if backlog.Events > 0 && (total.OldestAt == 0 || backlog.OldestAt < total.OldestAt) {
				total.OldestAt = backlog.OldestAt
			}
		}
	}
	return nil
}
