//go:build linux

package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

const (
	neighboursMedian = 50 * time.Millisecond
	longestWAL       = 128_000_000
	floodLasts       = 10 * time.Second
	floodConnections = 64
)

// noisyAccount has much to list, change, retry and search.
type noisyAccount struct {
	rig.Account
	t        *testing.T
	node     *rig.Node
	http     *http.Client
	webhooks []api.Webhook
}

func newNoisyAccount(t *testing.T, node *rig.Node) *noisyAccount {
	ctx := t.Context()
	a := &noisyAccount{
		Account: node.NewAccount(), t: t, node: node,
		http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: floodConnections}},
	}
	note := strings.Repeat("Lorem ipsum dolor sit amet. ", 40)
	events := slices.Repeat([]api.NewEvent{{Event: "article.updated", Data: fmt.Appendf(nil, `{"Note":%q}`, note)}}, 1000)
	for range 300 {
		_, err := a.Publish(ctx, events...)
		rig.Check(t, err)
	}

	down := httptest.NewServer(rig.Status(http.StatusInternalServerError))
	t.Cleanup(down.Close)
	for range 1000 {
		webhook, err := a.CreateWebhook(ctx, api.WebhookRequest{URI: down.URL, Format: "standard", Filters: api.List{"order.*"}})
		rig.Check(t, err)
		a.webhooks = append(a.webhooks, webhook)
	}
	_, err := a.Publish(ctx, slices.Repeat([]api.NewEvent{{Event: "order.created", Data: []byte("{}")}}, 3)...)
	rig.Check(t, err)
	return a
}

// call does not parse the answer, which would take the cores from the node. It reports whether it was a success.
func (a *noisyAccount) call(ctx context.Context, method, path, body string) bool {
	request, err := http.NewRequestWithContext(ctx, method, a.node.URL+api.Prefix+path, strings.NewReader(body))
	if err != nil {
		panic(err) // Only a bad URL is refused, and this one has answered.
	}
	request.SetBasicAuth(a.Username, a.Password)
	request.Header.Set(api.HeaderAPIKey, a.APIKey)
	response, err := a.http.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	if response.StatusCode >= 300 && response.StatusCode != http.StatusServiceUnavailable {
		a.t.Errorf("%s %s was answered with %s", method, path, response.Status)
	}
	return response.StatusCode < 300
}

// publishSteadily begins a call every 5 ms whether or not the last is answered, and returns their times, shortest first.
func publishSteadily(t *testing.T, account rig.Account, node *rig.Node) (times []time.Duration, longestWAL int64) {
	times = make([]time.Duration, floodLasts/(5*time.Millisecond))
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	var calls sync.WaitGroup
	for i := range times {
		<-ticker.C
		calls.Go(func() {
			began := time.Now()
			if _, err := account.Once().Publish(t.Context(), api.NewEvent{Event: "order.created", Data: []byte("{}")}); err != nil {
				t.Error(err)
			}
			times[i] = time.Since(began)
		})
		if wal, err := os.Stat(filepath.Join(node.Config.Data, "waggle.db-wal")); err == nil {
			longestWAL = max(longestWAL, wal.Size())
		}
	}
	calls.Wait()
	slices.Sort(times)
	return times, longestWAL
}

func TestFloodsLeaveOtherAccountsAlone(t *testing.T) {
	if os.Getenv("WAGGLE_TEST_FLOODS") == "" {
		t.Skip("measures times, and so needs a quiet machine: set WAGGLE_TEST_FLOODS=1")
	}
	node := rig.Start(t)
	noisy, quiet := newNoisyAccount(t, node), node.NewAccount()
	_, err := quiet.CreateWebhook(t.Context(), api.WebhookRequest{URI: rig.NewReceiver(t).URL})
	rig.Check(t, err)

	for _, flood := range []struct {
		name string
		call func(ctx context.Context, turn int64) bool
	}{
		{"none", nil},
		{"list", func(ctx context.Context, _ int64) bool { return noisy.call(ctx, http.MethodGet, "/webhooks", "") }},
		{"put", func(ctx context.Context, turn int64) bool {
			webhook := noisy.webhooks[int(turn)%len(noisy.webhooks)]
			body := fmt.Sprintf(`{"WebHookUri":%q,"Filters":["order.*"],"Description":"%d"}`, webhook.URI, turn)
			return noisy.call(ctx, http.MethodPut, "/webhooks/"+webhook.ID, body)
		}},
		{"search", func(ctx context.Context, _ int64) bool {
			return noisy.call(ctx, http.MethodGet, "/events?Search=nowhere", "")
		}},
		{"retry", func(ctx context.Context, _ int64) bool {
			return noisy.call(ctx, http.MethodPost, "/deliveries/retry", `{"State":"pending"}`)
		}},
	} {
		t.Run(flood.name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			var callers sync.WaitGroup
			var turns, answered atomic.Int64
			for range floodConnections {
				callers.Go(func() {
					for flood.call != nil && ctx.Err() == nil {
						if flood.call(ctx, turns.Add(1)) {
							answered.Add(1)
						}
					}
				})
			}
			times, wal := publishSteadily(t, quiet, node)
			stop()
			callers.Wait()

			median := times[len(times)/2]
			t.Logf("%d calls of the flood were answered; the other account's publishes took %v at the median and %v at the 99th percentile; the WAL reached %d MB",
				answered.Load(), median.Round(100*time.Microsecond), times[len(times)*99/100].Round(time.Millisecond), wal/1e6)
			if median > neighboursMedian || wal > longestWAL || flood.call != nil && answered.Load() == 0 {
				t.Fail()
			}
		})
	}
}
