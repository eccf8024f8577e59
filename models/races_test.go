package models_test

import (
	"errors"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

// A node takes a key for good for a few seconds after another process revoked it.
func TestARevokedKeyCannotUndoItsPause(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	rig.Check(t, store.RevokeKey(t.Context(), account, models.ID{}))

	resuming := store.UpdateWebhook(t.Context(), lane, models.ID{}, func(w *models.Webhook) { w.Paused = false })
	registering := store.CreateWebhook(t.Context(), account, models.ID{}, &models.Webhook{})
	if !errors.Is(resuming, models.ErrRevoked) || !errors.Is(registering, models.ErrRevoked) || !stateOf(t, store, lane).Webhook.Paused {
		t.Errorf("resuming: %v; registering: %v", resuming, registering)
	}
}

// fail cuts one event and stores a failed attempt, after which the delivery is due at a time, or failed for 0.
func fail(t *testing.T, store *models.Store, lane models.LaneID, seq int64, dueAt models.Millis) models.ID {
	d, err := cut(t, store, stateOf(t, store, lane), seq)
	rig.Check(t, err)
	result := models.Result{Delivery: d, WasDueAt: d.DueAt, Attempt: models.Attempt{Number: 1}}
	if result.Delivery.Attempts, result.Delivery.DueAt = 1, dueAt; dueAt == 0 {
		result.Delivery.State = models.Failed
	}
	rig.Check(t, store.RecordNow(t.Context(), &models.Progress{Lane: lane, Results: []models.Result{result}}))
	return d.ID
}

func TestTheEndOfAnOutageRevivesOnlyItsOwnDeliveries(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane, deleted := newWebhook(t, store, account, "*"), newWebhook(t, store, account, "*")
	tomorrow := models.Now().Add(24 * time.Hour)
	want := map[models.ID]models.Millis{fail(t, store, lane, 1, tomorrow): tomorrow, fail(t, store, lane, 2, 0): 0}
	since := models.Now() + 1
	rig.Eventually(t, "the next millisecond", func() bool { return models.Now() >= since })
	want[fail(t, store, lane, 3, tomorrow)], want[fail(t, store, lane, 4, 0)], want[fail(t, store, deleted, 1, 0)] = models.LongAgo, models.LongAgo, 0

	// The deleted webhook's probe was in flight, and succeeds too.
	rig.Check(t, store.DeleteWebhooks(t.Context(), models.WebhookQuery{Account: account, Lanes: []models.LaneID{deleted}}))
	for _, id := range []models.LaneID{lane, deleted} {
		rig.Check(t, store.RecordNow(t.Context(), &models.Progress{Lane: id, ReviveSince: since}))
	}
	for id, dueAt := range want {
		if d, err := store.Delivery(t.Context(), account, id); err != nil || d.DueAt != dueAt {
			t.Errorf("the delivery of %v is due at %d, want %d (%v)", d.Seqs, d.DueAt, dueAt, err)
		}
	}
}

func TestLongQueuesAreChangedInSteps(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	const count = 2500
	state := stateOf(t, store, lane)
	many := &models.Cut{Cursor: state.Cursors()[0], To: count}
	for seq := range int64(count) {
		many.Deliveries = append(many.Deliveries, models.NewDelivery(store.NewID(), lane, []int64{seq + 1}, 1))
	}
	rig.Check(t, store.RecordNow(t.Context(), &models.Progress{Lane: lane, Epoch: state.Epoch, Cut: many}))

	_, cancelled, err := store.Skip(t.Context(), lane, 0)
	rig.Check(t, err)
	retried, err := store.RetryAll(t.Context(), models.DeliveryQuery{Account: account, Undelivered: true})
	rig.Check(t, err)
	first, err := store.Queue(t.Context(), models.QueueQuery{Lane: lane, Tried: models.TriedOrNot, Limit: 1})
	if err != nil || cancelled != count || retried != count || first[0].ID != many.Deliveries[0].ID {
		t.Errorf("cancelled %d and retried %d of %d, and %v goes first (%v)", cancelled, retried, count, first, err)
	}
}
