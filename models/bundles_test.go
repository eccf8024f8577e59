package models_test

import (
	"database/sql"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

// bundled is a lane that has formed five deliveries at once, of which the first has succeeded.
type bundled struct {
	*testing.T
	store      *models.Store
	db         *sql.DB
	account    int64
	lane       models.LaneID
	deliveries []models.Delivery
}

func (b *bundled) formNext() {
	_, err := b.store.Append(b.Context(), b.account, named("a", "a", "a", "a", "a"))
	rig.Check(b, err)
	b.deliveries = nil
	cursor := stateOf(b.T, b.store, b.lane).Cursors()[0]
	for i := range int64(5) {
		b.deliveries = append(b.deliveries, models.NewDelivery(b.store.NewID(), b.lane, []int64{cursor.Position + 1 + i}, 100))
	}
	b.record(models.Progress{Formed: &models.Formed{Cursor: cursor, To: cursor.Position + 5, Deliveries: b.deliveries}})
	b.record(models.Progress{Results: []models.Result{successOf(b.deliveries[0])}})
	if b.bundles() != 1 {
		b.Fatalf("%d bundles are stored, want 1", b.bundles())
	}
}

func (b *bundled) record(p models.Progress) {
	b.Helper()
	p.Lane = b.lane
	p.Epoch = stateOf(b.T, b.store, b.lane).Epoch
	rig.Check(b, b.store.RecordNow(b.Context(), &p))
}

func (b *bundled) bundles() int {
	return len(rowsOf(b.db, "SELECT id FROM lanes WHERE bundle IS NOT NULL"))
}

func newBundled(t *testing.T) *bundled {
	t.Parallel()
	b := &bundled{T: t}
	b.store, b.db = openBeside(t)
	b.account = newAccount(t, b.store)
	b.lane = newWebhook(t, b.store, b.account, "*")
	return b
}

func TestABundleGoesWithItsLastSuccessAndNoEarlier(t *testing.T) {
	b := newBundled(t)
	b.formNext()
	for _, d := range slices.Backward(b.deliveries[1:]) {
		if b.bundles() != 1 {
			t.Fatal("the bundle went before its last success")
		}
		// A result that is stored twice counts once.
		b.record(models.Progress{Results: []models.Result{successOf(d), successOf(b.deliveries[0])}})
	}
	if delivered := rowsOf(b.db, "SELECT id FROM deliveries WHERE state = 1"); b.bundles() != 0 || len(delivered) != 5 {
		t.Errorf("%d bundles and %d delivered rows are left", b.bundles(), len(delivered))
	}
}

func TestNobodyCanTellABundleFromPendingRows(t *testing.T) {
	b := newBundled(t)
	ctx := t.Context()
	// Each of these is the first to look at a new bundle, and returns how many pending deliveries it has found.
	looks := map[string]func() (int, error){
		"the queue": func() (int, error) {
			queue, err := b.store.Queue(ctx, models.QueueQuery{Lane: b.lane, Limit: 10})
			return len(queue), err
		},
		"a list": func() (int, error) {
			list, err := b.store.Deliveries(ctx, models.DeliveryQuery{Account: b.account, State: new(models.Pending), Limit: 10})
			return len(list), err
		},
		"the status": func() (int, error) {
			counts, err := b.store.OpenCounts(ctx, b.account, []models.LaneState{stateOf(t, b.store, b.lane)})
			return int(counts[b.lane].Pending), err
		},
		"the gauges": func() (int, error) {
			counts, err := b.store.AllOpenCounts(ctx)
			return int(counts[b.lane].Pending), err
		},
		"a list of all accounts": func() (int, error) {
			list, err := b.store.AllDeliveries(ctx, models.AllDeliveriesQuery{DeliveryQuery: models.DeliveryQuery{State: new(models.Pending), Limit: 10}})
			return len(list), err
		},
		"a search for an id": func() (int, error) {
			owners, err := b.store.PossibleOwners(ctx, b.deliveries[4].ID)
			if !slices.Contains(owners, b.account) {
				return 0, err
			}
			return 4, err
		},
		"an event's deliveries": func() (int, error) {
			found, err := b.store.DeliveriesOf(ctx, b.account, b.deliveries[4].Seqs[0])
			return 4 * len(found), err
		},
		"one delivery": func() (int, error) { return 4, errorOf(b.store.Delivery(ctx, b.account, b.deliveries[4].ID)) },
		"a failure": func() (int, error) {
			err := b.store.RecordNow(ctx, &models.Progress{Lane: b.lane, Results: []models.Result{failureOf(b.deliveries[1])}})
			return 4 * len(rowsOf(b.db, "SELECT id FROM deliveries WHERE state = 0 AND attempts = 1")), err
		},
		"retention": func() (int, error) {
			log, err := b.store.Log(ctx, b.account)
			rig.Check(t, err)
			rig.Check(t, b.store.Purge(ctx, log, models.Now().Add(time.Hour)))
			kept, _, err := b.store.Events(ctx, b.account, models.EventQuery{Pattern: "*", Limit: 100})
			return len(kept), err
		},
		"a skip": func() (int, error) {
			skipped, err := b.store.Skip(ctx, b.lane, 0, true)
			return int(skipped.Deliveries), err
		},
	}
	for name, look := range looks {
		b.formNext()
		if pending, err := look(); err != nil || pending != 4 {
			t.Errorf("%s has found %d pending deliveries, want 4 (%v)", name, pending, err)
		}
		skipped, err := b.store.Skip(ctx, b.lane, 0, false)
		if err != nil || skipped.Deliveries != 4 {
			t.Errorf("after %s, %d deliveries were left to skip, want 4 (%v)", name, skipped.Deliveries, err)
		}
	}
}

func TestADamagedBundleStopsOnlyItsLane(t *testing.T) {
	b := newBundled(t)
	b.formNext()
	state := stateOf(t, b.store, b.lane)
	_, err := b.db.ExecContext(t.Context(), "UPDATE lanes SET bundle = SUBSTR(bundle, 1, 30)")
	rig.Check(t, err)
	if damaged := stateOf(t, b.store, b.lane); damaged.Damage == "" || damaged.Cursor != 0 {
		t.Errorf("the lane has the cursor %d and the damage %q", damaged.Cursor, damaged.Damage)
	}
	if _, err := b.store.Queue(t.Context(), models.QueueQuery{Lane: b.lane, Limit: 10}); !errors.Is(err, models.ErrDamaged) {
		t.Errorf("reading the queue gave %v", err)
	}
	newWebhook(t, b.store, b.account, "*")
	more := &models.Formed{Cursor: state.Cursors()[0], To: state.Cursor, Deliveries: b.deliveries[:1]}
	if err := b.store.RecordNow(t.Context(), &models.Progress{Lane: b.lane, Epoch: state.Epoch, Formed: more}); !errors.Is(err, models.ErrDamaged) {
		t.Errorf("adding to the bundle gave %v", err)
	}
	rig.Check(t, errorOf(b.store.Deliveries(t.Context(), models.DeliveryQuery{Account: b.account, Limit: 10})))
}
