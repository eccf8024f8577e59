package dispatch_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/internal/alerts"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/server"
	"github.com/waggle/waggle/wire"
)

const account = 1

// node is a dispatcher and a notifier on a real SQLite file and a fake clock,
// for what takes hours. Sockets would stop that clock, so it is its own receiver
// and its own mailbox.
type node struct {
	*testing.T
	file     string
	schedule []time.Duration
	// crowded is the window that a crowded database would ask for.
	crowded atomic.Int64
	store   *models.Store
	stop    func()

	mu       sync.Mutex
	answer   func(request) egress.Response
	requests []request
	mails    []api.Alert
}

type request struct {
	wire.Received
	url    string
	at     time.Time
	status int
}

func onFakeClock(t *testing.T, test func(*node)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n := &node{T: t, file: filepath.Join(t.TempDir(), "waggle.db"), schedule: server.Defaults().RetrySchedule}
		n.answerWith(http.StatusOK)
		n.start()
		defer func() { n.stop() }()
		n.check(n.store.CreateAccount(t.Context(), &models.Account{Name: "shop"}, models.Key{Hash: []byte("key"), Scopes: []string{"publish"}}))
		test(n)
	})
}

func (n *node) start() {
	var err error
	n.store, err = models.Open(n.Context(), models.Location{File: n.file})
	n.check(err)
	n.check(n.store.Unlock(n.Context(), models.MasterKey{1}))
	log := slog.New(slog.DiscardHandler)
	dispatcher := dispatch.New(dispatch.Config{
		Store: n.store, Sender: n, Metrics: metrics.New(), Log: log,
		Schedule: n.schedule, Timeout: 30 * time.Second, Retention: 30 * 24 * time.Hour, Poll: time.Hour,
		CrowdedWindow: func() time.Duration { return time.Duration(n.crowded.Load()) },
	})
	notifier := &alerts.Notifier{Store: n.store, Channels: []alerts.Channel{n}, Log: log, Poll: 5 * time.Minute}

	ctx, cancel := context.WithCancel(n.Context())
	var running sync.WaitGroup
	running.Go(func() { dispatcher.Run(ctx) })
	running.Go(func() { notifier.Run(ctx) })
	n.stop = func() {
		cancel()
		running.Wait()
		n.check(n.store.Close())
	}
	synctest.Wait()
}

func (n *node) restart() {
	n.stop()
	n.start()
}

func (n *node) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// Do implements dispatch.Sender.
func (n *node) Do(_ context.Context, sent egress.Request) (egress.Response, error) {
	header := http.Header{}
	for _, h := range sent.Headers {
		header.Add(h.Name, h.Value)
	}
	received, err := wire.Parse(header, sent.Body)
	if err != nil {
		n.Error(err)
	}
	r := request{Received: received, url: sent.URL, at: time.Now()}
	n.mu.Lock()
	answer := n.answer
	n.mu.Unlock()
	response := answer(r)
	r.status = response.Status
	n.mu.Lock()
	defer n.mu.Unlock()
	n.requests = append(n.requests, r)
	return response, nil
}

// Send implements alerts.Channel, whose Name is the test's.
func (n *node) Send(_ context.Context, alert api.Alert, _ []string) ([]string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.mails = append(n.mails, alert)
	return nil, nil
}

func (n *node) answerBy(answer func(request) egress.Response) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer = answer
}

func (n *node) answerWith(status int) {
	n.answerBy(func(request) egress.Response { return egress.Response{Status: status} })
}

func (n *node) webhook(format string, change func(*models.Webhook)) *models.Webhook {
	w := &models.Webhook{
		ID: n.store.NewID().String(), Holder: "owner", Format: format, MaxBatchSize: 100, MaxConcurrency: 1, Filters: filter.Set{filter.All},
		Target: models.Target{URI: "https://shop.example/hook?token=private", Secret: wire.NewSecret()},
	}
	if change != nil {
		change(w)
	}
	n.check(n.store.CreateWebhook(n.Context(), account, models.ID{}, w))
	return w
}

// publish appends events whose Data is {"n":…}, and lets the node do all it can at this instant.
func (n *node) publish(numbers ...int) {
	events := make([]models.NewEvent, len(numbers))
	for i, number := range numbers {
		events[i] = models.NewEvent{Name: "order.updated", Module: "waggle", Data: fmt.Appendf(nil, `{"n":%d}`, number)}
	}
	_, err := n.store.Append(n.Context(), account, events)
	n.check(err)
	synctest.Wait()
}

// after lets time pass, and returns all requests so far.
func (n *node) after(d time.Duration) []request {
	time.Sleep(d)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.requests)
}

func (n *node) mailed(kind api.AlertKind) []api.Alert {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.mails), func(a api.Alert) bool { return a.Kind != kind })
}

func (r request) numbers() (numbers []int) {
	for _, event := range r.Events {
		var number int
		_, _ = fmt.Sscanf(string(event.Data), `{"n":%d}`, &number)
		numbers = append(numbers, number)
	}
	return numbers
}

// taken returns the events of the requests that were answered with 200, in their order.
func taken(requests []request) (numbers []int) {
	for _, r := range requests {
		if r.status == http.StatusOK {
			numbers = append(numbers, r.numbers()...)
		}
	}
	return numbers
}

func upTo(last int) (numbers []int) {
	for number := range last {
		numbers = append(numbers, number+1)
	}
	return numbers
}
