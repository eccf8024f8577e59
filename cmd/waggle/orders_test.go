package main_test

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/demo"
	"github.com/waggle/waggle/wire"
)

var orderCount = flag.Int("orders", 2500, "how many orders TestOrdersReachTheirWebhooksInOrder publishes")

// subscriber checks each arrival against the next event that it should get.
type subscriber struct {
	events  []string
	filters api.List
	want    []api.NewEvent
	got     atomic.Int64
}

func (s *subscriber) subscribe(t *testing.T, u user) {
	secret := wire.NewSecret()
	server := httptest.NewServer(client.Receiver{Secret: secret, Handle: func(_ context.Context, d client.Delivery) error {
		for _, event := range d.Events {
			at := int(s.got.Add(1)) - 1
			if (at >= len(s.want) || event.Name != s.want[at].Event || !bytes.Equal(event.Data, s.want[at].Data)) && !t.Failed() {
				t.Errorf("arrival %d for %v is the wrong one: %s %s", at, s.filters, event.Name, event.Data)
			}
		}
		return nil
	}})
	t.Cleanup(server.Close)
	_, err := u.CreateWebhook(t.Context(), api.WebhookRequest{URI: server.URL, Secret: secret, Filters: s.filters})
	rig.Check(t, err)
}

// writeOrders writes the file, tells each subscriber what to expect, and returns the file's size.
func writeOrders(t *testing.T, path string, subscribers []*subscriber) int {
	file, err := os.Create(path)
	rig.Check(t, err)
	defer file.Close()
	text, size, start := bufio.NewWriter(file), 0, time.Now()
	names := []string{"order.created", "order.updated", "order.updated", "order.created", "order.archived", "order.updated", "order.restored"}
	for n := range *orderCount {
		event := api.NewEvent{Event: names[n%len(names)], Data: demo.Order(n, "paid", start)}
		written, _ := fmt.Fprintf(text, "{\"Event\":%q,\"Data\":%s}\n", event.Event, event.Data)
		size += written
		for _, s := range subscribers {
			if slices.Contains(s.events, event.Event) {
				s.want = append(s.want, event)
			}
		}
	}
	rig.Check(t, text.Flush())
	return size
}

// With -v it reports time and memory: go test ./cmd/waggle -v -run Orders -orders 100000.
func TestOrdersReachTheirWebhooksInOrder(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Start(t))
	subscribers := []*subscriber{
		{filters: api.List{"order.*"}, events: []string{"order.created", "order.updated", "order.archived", "order.restored"}},
		{filters: api.List{"*.created"}, events: []string{"order.created"}},
		{filters: api.List{"order.updated", "order.archived"}, events: []string{"order.updated", "order.archived"}},
	}
	size, pairs := writeOrders(t, filepath.Join(u.home, "orders.jsonl"), subscribers), 0
	for _, s := range subscribers {
		s.subscribe(t, u)
		pairs += len(s.want)
	}

	start := time.Now()
	command := rig.Background(t, u.command("publish", "orders.jsonl", "--json"))
	var used rig.Usage
	rig.Eventually(t, "the command to end", func() bool {
		if now, err := command.Usage(); err == nil && now.PeakMemory > 0 {
			used = now
		}
		return !command.Running()
	})
	published := time.Since(start)
	rig.Check(t, command.Wait())
	type counts struct{ Published, Queued int }
	equal(t, "result", decoded[counts](t, command.Log()), counts{*orderCount, pairs})
	for _, s := range subscribers {
		rig.Eventually(t, fmt.Sprint("the orders for ", s.filters), func() bool { return int(s.got.Load()) >= len(s.want) })
	}
	delivered := time.Since(start)

	server, _ := u.node.Usage() // Only Linux tells.
	u.node.Stop()
	for _, s := range subscribers {
		equal(t, fmt.Sprint("arrivals for ", s.filters), int(s.got.Load()), len(s.want))
	}
	t.Logf("%d orders, %d MB, %d notifications: published in %.1f s, delivered in %.1f s",
		*orderCount, size/1e6, pairs, published.Seconds(), delivered.Seconds())
	t.Logf("command: %d MB at most, %v of CPU; server: %d MB at most, %v of CPU", used.PeakMemory/1e6, used.CPU, server.PeakMemory/1e6, server.CPU)
}
