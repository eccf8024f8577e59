package dispatch_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// counter accepts every request, and closes done with the last.
type counter struct {
	left atomic.Int64
	done chan struct{}
}

func (c *counter) Do(context.Context, egress.Request) (egress.Response, error) {
	if c.left.Add(-1) == 0 {
		close(c.done)
	}
	return egress.Response{Status: http.StatusOK}, nil
}

// BenchmarkDrainOfPendingDeliveries compares an ordered lane with one that is not:
//
//	go test ./dispatch -run '^$' -bench Drain -benchtime 100000x
func BenchmarkDrainOfPendingDeliveries(b *testing.B) {
	for _, ordered := range []bool{false, true} {
		b.Run(fmt.Sprint("ordered=", ordered), func(b *testing.B) {
			store := storeWithPending(b, ordered)
			receiver := &counter{done: make(chan struct{})}
			receiver.left.Store(int64(b.N))
			dispatcher := dispatch.New(dispatch.Config{
				Store: store, Sender: receiver, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
				Timeout: time.Minute, Retention: time.Hour, Poll: time.Second,
			})
			ctx, stop := context.WithCancel(b.Context())
			go func() {
				<-receiver.done
				stop()
			}()
			b.ResetTimer()
			dispatcher.Run(ctx)
		})
	}
}

func storeWithPending(b *testing.B, ordered bool) *models.Store {
	ctx := b.Context()
	store, err := models.Open(ctx, models.Location{URL: rig.Database(b), File: filepath.Join(b.TempDir(), "waggle.db")})
	rig.Check(b, err)
	b.Cleanup(func() { rig.Check(b, store.Close()) })
	rig.Check(b, store.Unlock(ctx, models.MasterKey{1}))
	rig.Check(b, store.CreateAccount(ctx, &models.Account{Name: "shop"}, models.Key{Hash: make([]byte, 32), Scopes: []string{"publish"}}))
	w := &models.Webhook{
		ID: "webhook", Format: wire.Standard, MaxBatchSize: 1, MaxConcurrency: 1, Ordered: ordered, Filters: filter.Set{filter.All},
		Target: models.Target{URI: "https://shop.example", Secret: wire.NewSecret()},
	}
	rig.Check(b, store.CreateWebhook(ctx, account, models.ID{}, w))
	for position := 0; position < b.N; position += 1000 {
		count := min(1000, b.N-position)
		_, err := store.Append(ctx, account, slices.Repeat([]models.NewEvent{{Name: "order.updated", Data: []byte("{}")}}, count))
		rig.Check(b, err)
		formed := &models.Formed{Cursor: models.Cursor{Position: int64(position)}, To: int64(position + count)}
		for i := range count {
			formed.Deliveries = append(formed.Deliveries, models.NewDelivery(store.NewID(), w.LaneID, []int64{int64(position + i + 1)}, 2))
		}
		rig.Check(b, store.RecordNow(ctx, &models.Progress{Lane: w.LaneID, Formed: formed}))
		// Looking at the queue gives each a pending row.
		_, err = store.Queue(ctx, models.QueueQuery{Lane: w.LaneID, Limit: 1})
		rig.Check(b, err)
	}
	return store
}
