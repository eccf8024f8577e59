package models_test

import (
	"path/filepath"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

func open(t *testing.T) *models.Store {
	t.Parallel()
	store, err := models.Open(t.Context(), models.Location{URL: rig.Database(t), File: filepath.Join(t.TempDir(), "with space?#.db")})
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, store.Close()) })
	rig.Check(t, store.Unlock(t.Context(), models.MasterKey{7}))
	return store
}

// newAccount makes a store's one account, whose key has the zero id.
func newAccount(t *testing.T, store *models.Store) int64 {
	name := store.NewID().String()
	rig.Check(t, store.CreateAccount(t.Context(), &models.Account{Name: name}, models.Key{Hash: make([]byte, 32), Scopes: []string{"publish"}}))
	account, err := store.AccountNamed(t.Context(), name)
	rig.Check(t, err)
	return account.ID
}

func newWebhook(t *testing.T, store *models.Store, account int64, filters ...string) models.LaneID {
	w := &models.Webhook{ID: store.NewID().String(), Format: "billbee", Filters: filter.Set(filters), MaxBatchSize: 100, MaxConcurrency: 1}
	w.Target = models.Target{URI: "https://shop.example", Secret: "secret"}
	rig.Check(t, store.CreateWebhook(t.Context(), account, models.ID{}, w))
	return w.LaneID
}

func stateOf(t *testing.T, store *models.Store, lane models.LaneID) models.LaneState {
	states, err := store.LaneStates(t.Context(), lane, lane)
	rig.Check(t, err)
	return states[0]
}

func named(names ...string) []models.NewEvent {
	events := make([]models.NewEvent, len(names))
	for i, name := range names {
		events[i] = models.NewEvent{Name: name, Data: []byte("{}")}
	}
	return events
}

// form stores one delivery for some events, as the lane in a state would.
func form(t *testing.T, store *models.Store, state models.LaneState, seqs ...int64) (models.Delivery, error) {
	log, err := store.Log(t.Context(), state.ID.Account())
	rig.Check(t, err)
	d := models.NewDelivery(store.NewID(), state.ID, seqs, 1)
	formed := &models.Formed{Cursor: state.Cursors()[0], To: seqs[len(seqs)-1], Deliveries: []models.Delivery{d}, Erasures: log.Erasures}
	return d, store.RecordNow(t.Context(), &models.Progress{Lane: state.ID, Epoch: state.Epoch, Formed: formed})
}

func TestATestThatACrashInterruptedEndsAsFailed(t *testing.T) {
	t.Parallel()
	store, _ := openBeside(t)
	ctx := t.Context()
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	recent := store.NewID()
	// An id starts with its time, so this one is from 1970.
	old := models.ID{5: 1}
	for _, id := range []models.ID{old, recent} {
		test := models.NewDelivery(id, lane, nil, 2)
		test.DueAt = 0
		rig.Check(t, errorOf(store.AddDelivery(ctx, test, models.Payload{Data: []byte("{}")}, models.Idempotency{})))
	}
	log, err := store.Log(ctx, account)
	rig.Check(t, err)
	rig.Check(t, store.Purge(ctx, log, 0))
	for id, want := range map[models.ID]models.State{old: models.Failed, recent: models.Pending} {
		if got, err := store.Delivery(ctx, account, id); err != nil || got.State != want {
			t.Errorf("the test from %v has the state %d, want %d (%v)", id.CreatedAt().Time(), got.State, want, err)
		}
	}
}
