package main_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

// pickyShop drops repeated ids, and answers 422 to a batch with an order that it dislikes.
type pickyShop struct {
	webhookID string
	// numbers has each order's place in the file, by its Data.
	numbers  map[string]int
	dislikes map[int]bool

	mu        sync.Mutex
	processed map[int]int
	accepted  map[string]bool
}

func (s *pickyShop) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet {
		rig.Echo(w, request)
		return
	}
	body, err := io.ReadAll(request.Body)
	received, parseErr := wire.Parse(request.Header, body)
	if err != nil || parseErr != nil {
		// The gateway was killed while it wrote.
		panic(http.ErrAbortHandler)
	}
	var orders []int
	for _, event := range received.Events {
		orders = append(orders, s.numbers[string(event.Data)])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.accepted[received.ID]:
	case slices.ContainsFunc(orders, func(order int) bool { return s.dislikes[order] }):
		w.WriteHeader(http.StatusUnprocessableEntity)
	default:
		s.accepted[received.ID] = true
		for _, order := range orders {
			s.processed[order]++
		}
	}
}

func (s *pickyShop) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.processed)
}

// The full size is: go test ./cmd/waggle -v -run Rejected -orders 100000 -timeout 0.
func TestRejectedOrdersAndKillsLoseNoGoodOrder(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Start(t))
	all := &subscriber{events: []string{"order.created", "order.updated", "order.archived", "order.restored"}}
	writeOrders(t, filepath.Join(u.home, "orders.jsonl"), []*subscriber{all})
	numbers := map[string]int{}
	for i, event := range all.want {
		numbers[string(event.Data)] = i + 1
	}
	dislikes := map[int]bool{}
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(*orderCount)[:max(*orderCount/1000, 10)] {
		dislikes[i+1] = true
	}
	good := *orderCount - len(dislikes)
	shops := make([]*pickyShop, 3)
	for i := range shops {
		shops[i] = &pickyShop{numbers: numbers, dislikes: dislikes, processed: map[int]int{}, accepted: map[string]bool{}}
		server := httptest.NewServer(shops[i])
		t.Cleanup(server.Close)
		webhook, err := u.CreateWebhook(t.Context(), api.WebhookRequest{URI: server.URL})
		rig.Check(t, err)
		shops[i].webhookID = webhook.ID
	}

	// On MySQL each kill costs the wait for a lease.
	kills := min(1+*orderCount/20_000, 5)
	start := time.Now()
	command := rig.Background(t, u.command("publish", "orders.jsonl"))
	for kill := range kills {
		rig.Eventually(t, "the next kill's turn", func() bool { return shops[0].count() >= (kill+1)*good/(kills+2) })
		u.node.Kill()
		u.node.Restart()
	}
	rig.Check(t, command.Wait())

	for _, s := range shops {
		split := s.splitWhatIsInDoubt(t, u)
		rig.Eventually(t, "all good orders", func() bool { return s.count() >= good })
		for order, times := range s.processed {
			if times != 1 || order == 0 {
				t.Fatalf("order %d was processed %d times", order, times)
			}
		}
		t.Logf("%d good orders arrived once after %v, with %d kills and %d splits by hand", s.count(), time.Since(start), kills, split)
		// A lane has one batch in flight. Only until its first rejection does it have more ready.
		if split > kills && *orderCount >= 50_000 {
			t.Errorf("more batches needed a split than kills can have interrupted")
		}
	}
}

// splitWhatIsInDoubt waits until the gateway has done what it can by itself, and then splits the batches that are left.
func (s *pickyShop) splitWhatIsInDoubt(t *testing.T, u user) int {
	var batches []api.Delivery
	rig.Eventually(t, "only rejected deliveries to be left", func() bool {
		status, err := u.WebhookStatus(t.Context(), s.webhookID)
		rig.Check(t, err)
		batches = nil
		for d, err := range u.Deliveries(t.Context(), api.DeliveryFilter{WebhookID: s.webhookID, State: api.Pending}) {
			rig.Check(t, err)
			if !d.NextAttemptAt.After(time.Now()) {
				return false
			}
			if d.EventCount > 1 {
				batches = append(batches, d)
			}
		}
		return status.Waiting == 0
	})
	for _, d := range batches {
		detail, err := u.Delivery(t.Context(), d.ID)
		rig.Check(t, err)
		equal(t, fmt.Sprint("whether the batch that is left is in doubt: ", detail.Attempts), detail.Doubtful, true)
		says(t, u.waggle("deliveries", "retry", "--split", d.ID), "Split")
	}
	return len(batches)
}
