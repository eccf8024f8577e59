// Package metrics counts what a node does, for Prometheus. No label has a value
// that a user chooses, so the number of series is bounded.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt.
const (
	Delivered  Outcome = "delivered"
	Rejected   Outcome = "rejected"
	Unanswered Outcome = "unanswered"
	Throttled  Outcome = "throttled"
	Gone       Outcome = "gone"
	Split      Outcome = "split"
)

// Metrics is one node's series.
type Metrics struct {
	registry *prometheus.Registry

	// Published counts the events that this node stored.
	Published prometheus.Counter
	// GivenUp counts the deliveries whose schedule ran out.
	GivenUp prometheus.Counter
	// Latency is the time from publishing an event to its delivery.
	Latency prometheus.Histogram

	attempts    map[Outcome]prometheus.Counter
	attemptTime prometheus.Histogram
	requests    *prometheus.HistogramVec
}

// New returns metrics at zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), attempts: map[Outcome]prometheus.Counter{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	short := []float64{.001, .005, .025, .1, .25, 1, 5, 30}

	m.Published = with.NewCounter(prometheus.CounterOpts{Name: "waggle_events_published_total", Help: "Events stored."})
	m.GivenUp = with.NewCounter(prometheus.CounterOpts{Name: "waggle_deliveries_failed_total", Help: "Deliveries whose last scheduled attempt failed."})
	m.Latency = with.NewHistogram(prometheus.HistogramOpts{
		Name: "waggle_delivery_latency_seconds", Help: "Time from publishing a delivery's first event to the receiver's 2xx.",
		Buckets: []float64{.005, .025, .1, .25, 1, 5, 30, 300, 3600, 86400},
	})
	m.attemptTime = with.NewHistogram(prometheus.HistogramOpts{Name: "waggle_attempt_duration_seconds", Help: "Time that an attempt took.", Buckets: short})
	m.requests = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "waggle_http_request_duration_seconds", Help: "Time that an API call took.", Buckets: short,
	}, []string{"route", "code"})
	attempts := with.NewCounterVec(prometheus.CounterOpts{Name: "waggle_attempts_total", Help: "Attempts by outcome."}, []string{"outcome"})
	for _, outcome := range []Outcome{Delivered, Rejected, Unanswered, Throttled, Gone, Split} {
		m.attempts[outcome] = attempts.WithLabelValues(string(outcome))
	}
	return m
}

// Attempt counts a finished attempt.
func (m *Metrics) Attempt(outcome Outcome, took time.Duration) {
	m.attempts[outcome].Inc()
	m.attemptTime.Observe(took.Seconds())
}

// Request counts an answered call. route is its pattern, never its path.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Gauge adds a series whose value is read at each scrape.
func (m *Metrics) Gauge(name, help string, value func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value))
}

// StateGauge is Gauge for one value of the label state. All of a name's states must have the same help.
func (m *Metrics) StateGauge(name, help, state string, value func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"state": state}}, value))
}

// Handler serves the series as Prometheus text.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
