package outbox

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/waggle/waggle/api"
)

// measureEvery is how long a measurement of the table is reused, so that callers, who need no credentials, cannot cause many queries.
const measureEvery = time.Second

var errStarting = errors.New("the outbox is starting")

// status is what the health check and the metrics show.
type status struct {
	// tableSeen is set once the table has passed its check. From then on, Run retries after every error.
	tableSeen atomic.Bool
	active    atomic.Bool
	published atomic.Int64

	mu            sync.Mutex
	healthy       bool
	failure       error
	lastPublished time.Time
}

func (s *status) succeed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.healthy = true
}

func (s *status) fail(err error) (wasHealthy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasHealthy = s.healthy
	s.healthy = false
	s.failure = err
	return wasHealthy
}

func (s *status) countPublished(rows int) {
	s.published.Add(int64(rows))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.healthy = true
	s.lastPublished = time.Now()
}

// health is nil while the command works or stands by. Refused rows and unknown accounts do not count, since no restart helps them.
func (o *Outbox) health() error {
	o.status.mu.Lock()
	defer o.status.mu.Unlock()
	switch {
	case o.status.healthy:
		return o.holds.gatewayFault(o.status.lastPublished)
	case o.status.failure != nil:
		return o.status.failure
	default:
		return errStarting
	}
}

// Monitor returns the handler of /healthz and /metrics.
func (o *Outbox) Monitor() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&collector{outbox: o})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := o.health(); err != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = json.MarshalWrite(w, api.Error{Message: err.Error()}, api.Verbatim()) // It fails only if the caller has gone.
			return
		}
		_ = json.MarshalWrite(w, api.Health{Status: "ok"})
	})
	return mux
}

// collector asks the table at each scrape, so the lag is right even while nothing can be published.
type collector struct {
	outbox *Outbox

	mu         sync.Mutex
	measuredAt time.Time
	backlog    backlog
	err        error
}

// Describe sends no descriptions. That makes this an unchecked collector, whose Collect may leave series out.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	add := func(name, help string, kind prometheus.ValueType, value float64) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("waggle_outbox_"+name, help, nil, nil), kind, value)
	}
	o := c.outbox
	add("healthy", "1 while /healthz answers 200.", prometheus.GaugeValue, oneIf(o.health() == nil))
	add("active", "1 while this command publishes, and 0 while it stands by or is stopped.", prometheus.GaugeValue, oneIf(o.status.active.Load()))
	add("published_total", "Rows that were acknowledged and deleted.", prometheus.CounterValue, float64(o.status.published.Load()))
	add("held_accounts", "Accounts whose rows wait to be tried again.", prometheus.GaugeValue, float64(len(o.holds.accounts())))

	// Without an answer from the database these are left out, since 0 would say that all is well.
	if b, err := c.measure(); err == nil {
		add("lag_seconds", "Age of the oldest row that waits.", prometheus.GaugeValue, b.lagSeconds)
		add("waiting_rows", "Rows that wait to be published.", prometheus.GaugeValue, float64(b.waiting))
		add("refused_rows", "Rows that are marked as wrong.", prometheus.GaugeValue, float64(b.refused))
	}
}

func (c *collector) measure() (backlog, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.measuredAt) > measureEvery {
		ctx, cancel := context.WithTimeout(context.Background(), databaseTimeout/2)
		defer cancel()
		db := c.outbox.database.Open(1)
		defer db.Close()
		c.backlog, c.err = table{db}.measure(ctx)
		c.measuredAt = time.Now()
	}
	return c.backlog, c.err
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
