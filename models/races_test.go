package models_test

import (
	"errors"
	"slices"
	"testing"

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

func TestLongQueuesAreChangedInSteps(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	const count = 2500
	state := stateOf(t, store, lane)
	_, err := store.Append(t.Context(), account, named(slices.Repeat([]string{"a"}, count)...))
	rig.Check(t, err)
	many := &models.Formed{Cursor: state.Cursors()[0], To: count}
	for seq := range int64(count) {
		many.Deliveries = append(many.Deliveries, models.NewDelivery(store.NewID(), lane, []int64{seq + 1}, 1))
	}
	rig.Check(t, store.RecordNow(t.Context(), &models.Progress{Lane: lane, Epoch: state.Epoch, Formed: many}))

	for _, dryRun := range []bool{true, false} {
		skipped, err := store.Skip(t.Context(), lane, 0, dryRun)
		if err != nil || skipped != (models.Skipped{Deliveries: count}) {
			t.Errorf("a skip with the dry run %t counts %+v (%v)", dryRun, skipped, err)
		}
	}
	cancelled := models.DeliveryQuery{Account: account, State: new(models.Cancelled)}
	counted, err := store.CountAll(t.Context(), cancelled, models.BulkRetry)
	rig.Check(t, err)
	retried, err := store.ChangeAll(t.Context(), cancelled, models.BulkRetry)
	rig.Check(t, err)
	for _, order := range []models.QueueOrder{models.RetriesByTime, models.ByAge} {
		first, err := store.Queue(t.Context(), models.QueueQuery{Lane: lane, Order: order, Limit: 1})
		if err != nil || counted != count || retried != count || first[0].ID != many.Deliveries[0].ID {
			t.Errorf("counted %d and retried %d of %d, and %v goes first (%v)", counted, retried, count, first, err)
		}
	}
}
