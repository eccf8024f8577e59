package models_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestNoEventGetsIntoTwoDeliveries(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	_, err := store.Append(t.Context(), account, named("a", "b"))
	rig.Check(t, err)

	before := stateOf(t, store, lane)
	_, err = form(t, store, before, 1)
	rig.Check(t, err)
	if _, err := form(t, store, before, 1, 2); !errors.Is(err, models.ErrStale) {
		t.Errorf("a delivery from an old cursor: %v", err)
	}
	before = stateOf(t, store, lane)
	rig.Check(t, store.UpdateWebhook(t.Context(), lane, models.ID{}, func(w *models.Webhook) { w.Paused = true }))
	if _, err := form(t, store, before, 2); !errors.Is(err, models.ErrStale) {
		t.Errorf("a delivery from before a change: %v", err)
	}
	if all, err := store.Deliveries(t.Context(), models.DeliveryQuery{Account: account, Limit: 10}); err != nil || len(all) != 1 {
		t.Errorf("deliveries: %v, %v", all, err)
	}
}

func TestStoringAResultAgainChangesNothing(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	d, err := form(t, store, stateOf(t, store, lane), 1)
	rig.Check(t, err)

	result := models.Result{Delivery: d, WasDueAt: d.DueAt, Attempt: models.Attempt{Number: 1, Status: 500, Response: "a\x00b"}}
	result.Delivery.State, result.Delivery.Attempts, result.Delivery.DueAt = models.Failed, 1, 0
	result.Alert = &models.Alert{LaneID: lane, Kind: "delivery.failed"}
	progress := &models.Progress{Lane: lane, Results: []models.Result{result}}
	rig.Check(t, store.RecordNow(t.Context(), progress))
	if err := store.RecordNow(t.Context(), progress); !errors.Is(err, models.ErrStale) {
		t.Errorf("the second time: %v", err)
	}
	attempts, err := store.Attempts(t.Context(), account, d.ID)
	rig.Check(t, err)
	alerts, err := store.Alerts(t.Context(), account, "", models.ID{}, 10)
	rig.Check(t, err)
	if !slices.Equal(attempts, []models.Attempt{result.Attempt}) || len(alerts) != 1 || alerts[0].Occurrences != 1 {
		t.Errorf("attempts %+v, alerts %+v", attempts, alerts)
	}
}

func TestABadItemFailsOnlyItsCaller(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	taken := models.NewDelivery(store.NewID(), models.DirectLane(account, "origin"), nil, 1)
	_, err := store.AddDelivery(t.Context(), taken, models.Payload{}, models.Idempotency{})
	rig.Check(t, err)

	var callers sync.WaitGroup
	for i := range 60 {
		callers.Go(func() {
			if i%10 == 5 {
				if _, err := store.AddDelivery(t.Context(), taken, models.Payload{}, models.Idempotency{}); err == nil {
					t.Error("an id was stored twice")
				}
			} else if _, err := store.Append(t.Context(), account, named("a")); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if log, err := store.Log(t.Context(), account); err != nil || log.Head != 54 {
		t.Errorf("the log has %d events, want 54 (%v)", log.Head, err)
	}
}

// The quotes double in size when they are escaped for MySQL.
func TestTheLargestCallFitsTheDatabasesPacket(t *testing.T) {
	store := open(t)
	events := named(slices.Repeat([]string{"a"}, 10)...)
	for i := range events {
		events[i].Data = []byte(`{"a":"` + strings.Repeat(`\"`, 1<<19-4) + `"}`)
	}
	account := newAccount(t, store)
	appended, err := store.Append(t.Context(), account, events)
	rig.Check(t, err)
	if event, err := store.Event(t.Context(), account, appended.IDs[9]); err != nil || !slices.Equal(event.Data, events[9].Data) {
		t.Errorf("the last event came back with %d bytes (%v)", len(event.Data), err)
	}
}
