// Package dispatch sends stored events and direct sends to their receivers. Each webhook, and each origin of an account's direct sends, has
// a lane, which decides what to do. This package carries that out: it reads, commits, sends and keeps the timers. See docs/architecture.md.
package dispatch

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/dispatch/internal/cluster"
	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/eventlog"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/internal/retention"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const (
	// drainFor is how long a stopping node waits for its requests. What is cut off is sent again.
	drainFor = 25 * time.Second
	// troubleDelay is the pause after the database failed.
	troubleDelay = 500 * time.Millisecond
)

// Sender makes a request to a user's URL.
type Sender interface {
	Do(context.Context, egress.Request) (egress.Response, error)
}

// Config is what a Dispatcher is made of.
type Config struct {
	Store   *models.Store
	Sender  Sender
	Metrics *metrics.Metrics
	Log     *slog.Logger

	// Schedule has the gaps between a delivery's attempts.
	Schedule []time.Duration
	// Timeout bounds one attempt.
	Timeout   time.Duration
	Retention time.Duration
	// Poll is how often all accounts are checked for changes that others made.
	// A node that has not managed that for four times as long sends nothing.
	Poll time.Duration
	// CrowdedWindow, if it is set, is used instead of Store.CrowdedWindow.
	CrowdedWindow func() time.Duration
}

// Dispatcher runs the lanes of the shards that its node holds.
type Dispatcher struct {
	Config
	// work is the context of the lanes' reads and requests. It ends when a stopping node gives up waiting for them.
	work       context.Context
	startedAt  time.Time
	laneConfig lane.Config
	budget     *budget.Budget
	events     *eventlog.Cache
	payloads   payloads
	readers    readers
	stats      stats
	room       waitingRoom

	directTarget             *target
	smallBodies, largeBodies sync.Pool

	// mu guards accounts.
	mu       sync.RWMutex
	accounts map[int64]*account

	membership *cluster.Membership
	// watched is extended by each full poll for changes. Once it has passed, the node may have missed a change, and sends nothing.
	watched deadline

	// leaving counts the stopped lanes that still have requests or results.
	leaving  sync.WaitGroup
	troubles rate.Sometimes
}

// New returns a Dispatcher that hears of the Store's commits from now on.
func New(config Config) *Dispatcher {
	if config.CrowdedWindow == nil {
		config.CrowdedWindow = config.Store.CrowdedWindow
	}
	d := &Dispatcher{
		Config:       config,
		startedAt:    time.Now(),
		laneConfig:   lane.Config{Schedule: config.Schedule, Timeout: config.Timeout, NewID: config.Store.NewID, Random: rand.Int64N},
		budget:       budget.New(budget.Default()),
		events:       eventlog.NewCache(config.Store),
		payloads:     payloads{store: config.Store, byID: map[models.ID]*payload{}},
		directTarget: newTarget(nil),
		accounts:     map[int64]*account{},
		membership:   cluster.New(config.Store, config.Log),
		troubles:     rate.Sometimes{Interval: 10 * time.Second},
	}
	d.Store.Observe(d.observe)
	d.addGauges()
	return d
}

// Run dispatches until ctx ends. It then hands its shards over, and waits for
// the requests in flight and for their results to be stored.
func (d *Dispatcher) Run(ctx context.Context) {
	var abandon context.CancelFunc
	d.work, abandon = context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	d.persist(ctx, "read the accounts", d.pollAll)
	var loops sync.WaitGroup
	loops.Go(func() { d.watch(ctx) })
	purging := retention.Service{Store: d.Store, Log: d.Log, Keep: d.Retention, Owns: d.membership.Owns}
	loops.Go(func() { purging.Run(ctx) })
	loops.Go(func() { d.storeStats(ctx) })
	d.membership.Run(ctx, shardLanes{d})
	loops.Wait()

	if !waitFor(&d.leaving, min(d.Timeout+time.Second, drainFor)) {
		d.Log.Warn("stopping with requests unfinished; they will be sent again under the same ids")
	}
	d.trouble("store statistics", d.flushStats(context.WithoutCancel(ctx)))
}

// Health returns an error while the node cannot deliver, because it has no lease.
func (d *Dispatcher) Health() error { return d.membership.Health() }

// maySend reports whether the node still holds its shards and knows of recent changes.
func (d *Dispatcher) maySend(now time.Time) bool {
	return d.membership.MaySend(now) && d.watched.holds(now)
}

// trouble logs a failure of the database, at most once in 10 seconds. It does nothing if err is nil.
func (d *Dispatcher) trouble(doing string, err error) {
	if err != nil {
		d.troubles.Do(func() { d.Log.Error("the database failed; trying again", "doing", doing, "error", err) })
	}
}

// persist repeats a pass until it succeeds or ctx ends.
func (d *Dispatcher) persist(ctx context.Context, doing string, pass func(context.Context) error) {
	for err := pass(ctx); err != nil && wait.For(ctx, troubleDelay); err = pass(ctx) {
		d.trouble(doing, err)
	}
}

// every runs a pass after each interval until ctx ends.
func (d *Dispatcher) every(ctx context.Context, interval time.Duration, doing string, pass func(context.Context) error) {
	for wait.For(ctx, interval) {
		if err := pass(ctx); ctx.Err() == nil {
			d.trouble(doing, err)
		}
	}
}
