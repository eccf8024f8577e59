package models_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// openBeside returns a new Store, and a connection that looks at its database from outside.
func openBeside(t *testing.T) (*models.Store, *sql.DB) {
	t.Helper()
	at := models.Location{URL: rig.Database(t), File: filepath.Join(t.TempDir(), "waggle.db")}
	store := openAt(t, at)
	db, err := sql.Open("sqlite", at.File)
	if at.URL != "" {
		db, err = rig.OpenSQL(at.URL)
	}
	rig.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return store, db
}

func openAt(t *testing.T, at models.Location) *models.Store {
	t.Helper()
	store, err := models.Open(t.Context(), at)
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, store.Close()) })
	rig.Check(t, store.Unlock(t.Context(), models.MasterKey{7}))
	return store
}

// rowsOf returns a query's rows as text, sorted.
func rowsOf(db *sql.DB, query string) []string {
	rows, err := db.Query(query)
	if err != nil {
		panic(err) // This runs on the Store's goroutines too, where a test cannot be ended.
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		if err := rows.Scan(values...); err != nil {
			panic(err)
		}
		var fields []string
		for _, value := range values {
			fields = append(fields, value.(*sql.NullString).String)
		}
		lines = append(lines, strings.Join(fields, " "))
	}
	if err := rows.Err(); err != nil {
		panic(err)
	}
	slices.Sort(lines)
	return lines
}

// dumper returns a function that gives all rows of all tables.
func dumper(store *models.Store, db *sql.DB) func() string {
	tables := "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if store.Shared() {
		tables = "SHOW TABLES"
	}
	names := rowsOf(db, tables)
	return func() string {
		var dump strings.Builder
		for _, name := range names {
			fmt.Fprintf(&dump, "%s: %q\n", name, rowsOf(db, "SELECT * FROM "+name))
		}
		return dump.String()
	}
}

// sabotage is a Store whose writes pass a saboteur.
type sabotage struct {
	*saboteur
	t *testing.T
}

// each runs a change again and again, with another of its statements failing each
// time, until none is left to fail. Then the change must succeed and leave a trace.
func (s sabotage) each(name string, change func() error) {
	s.t.Helper()
	s.failures = map[string]int{}
	start := s.dump()
	for failed := 0; ; failed++ {
		s.arm(true)
		err := change()
		if untouched := s.arm(false); untouched {
			if err != nil || failed == 0 || s.dump() == start {
				s.t.Fatalf("%s: after %d failed statements, the change gave %v or changed nothing", name, failed, err)
			}
			return
		}
		if !errors.Is(err, errSabotage) {
			s.t.Fatalf("%s: got %v although this failed: %s", name, err, s.victim)
		}
		if s.before != s.after {
			s.t.Fatalf("%s is half done after this failed: %s\nbefore:\n%s\nafter:\n%s", name, s.victim, s.before, s.after)
		}
	}
}

// arm returns whether the saboteur was still armed.
func (s *saboteur) arm(armed bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was = s.armed
	s.armed = armed
	return was
}

func errorOf[T any](_ T, err error) error { return err }

func TestNoFailedStatementLeavesAChangeHalfDone(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	s := sabotage{t: t, saboteur: &saboteur{dump: dumper(store, db)}}
	rig.Check(t, store.WriteThrough(s.wrap))
	ctx := t.Context()

	s.each("create an account", func() error {
		return store.CreateAccount(ctx, &models.Account{Name: "shop"}, models.Key{Hash: make([]byte, 32), Scopes: []string{"publish"}})
	})
	shop, err := store.AccountNamed(ctx, "shop")
	rig.Check(t, err)
	account := shop.ID
	key := models.Key{ID: store.NewID(), AccountID: account, Holder: "partner", Hash: []byte(strings.Repeat("k", 32)), Scopes: []string{"webhooks"}}
	s.each("create a key", func() error { return store.CreateKey(ctx, key) })
	s.each("put a secret", func() error { return store.PutSecret(ctx, models.Secret{AccountID: account, Name: "s"}, "value") })
	s.each("put a source", func() error { return errorOf(store.PutSource(ctx, account, "source", "secret")) })
	webhook := &models.Webhook{
		ID: "w", Holder: "partner", Format: "billbee", Filters: filter.Set{"*"}, MaxBatchSize: 100, MaxConcurrency: 1,
		Target: models.Target{URI: "https://shop.example/", Secret: "secret"},
	}
	s.each("create a webhook", func() error { return store.CreateWebhook(ctx, account, key.ID, webhook) })
	lane := webhook.LaneID

	// On MySQL the first of these starts with a read, and the second is built from memory.
	var events []models.ID
	for _, name := range []string{"first", "second"} {
		s.each("publish the "+name+" events", func() error {
			batch := named("a", "b", "a", "b")
			batch[0].Idempotency = models.NewIdempotency("e", name, nil)
			appended, err := store.Append(ctx, account, batch)
			events = append(events, appended.IDs...)
			return err
		})
	}
	send := models.NewDelivery(store.NewID(), models.DirectLane(account, "https://shop.example"), nil, 2)
	s.each("send", func() error {
		return errorOf(store.AddDelivery(ctx, send, models.Payload{URL: "https://shop.example/", Data: []byte("{}")}, models.NewIdempotency("s", "key", nil)))
	})
	batch := s.eachStepOfALane(store, lane)

	s.each("withhold an event", func() error { return store.Withhold(ctx, batch, batch.Seqs[:1], false) })
	s.each("retry", func() error { return errorOf(store.Retry(ctx, batch)) })
	s.each("split", func() error { return errorOf(store.Split(ctx, batch)) })
	s.each("cancel", func() error {
		return errorOf(store.ChangeAll(ctx, models.DeliveryQuery{Account: account, Lanes: []models.LaneID{send.LaneID}}, models.BulkCancel))
	})
	s.each("erase an event", func() error { return store.EraseEvent(ctx, account, events[0]) })
	s.each("erase a payload", func() error { return store.ErasePayload(ctx, send) })
	s.each("change a webhook", func() error {
		return store.UpdateWebhook(ctx, lane, key.ID, func(w *models.Webhook) { w.Filters = filter.Set{"a"} })
	})
	s.each("skip", func() error { return errorOf(store.Skip(ctx, lane, 0, false)) })
	s.each("raise an alert", func() error { return store.Raise(ctx, models.Alert{LaneID: lane, Kind: api.AlertBacklogOld}) })
	s.each("add statistics", func() error {
		return store.AddStats(ctx, map[models.StatKey]models.Stat{{Account: account, Minute: 60_000}: {Delivered: 1}})
	})
	s.eachChangeOfSettings(store, account)
	s.eachStepOfAnErasure(store, account)
	s.each("revoke a key", func() error { return store.RevokeKey(ctx, account, key.ID) })
	s.each("delete a webhook", func() error { return store.DeleteWebhooks(ctx, models.WebhookQuery{Account: account}) })
	rig.Check(t, store.Unlock(ctx, models.MasterKey{8}, models.MasterKey{7}))
	for i, step := range store.RekeySteps(ctx) {
		s.each(fmt.Sprint("step ", i, " of a rekey"), step)
	}
	purge := func() error {
		log, err := store.Log(ctx, account)
		rig.Check(t, err)
		return store.Purge(ctx, log, models.Now().Add(time.Hour))
	}
	s.each("retention", purge)
	s.each("delete an account", func() error { return store.DeleteAccount(ctx, account) })
	s.each("retention of a deleted account", purge)
}

// eachChangeOfSettings makes changes with their entries in the audit trail.
func (s sabotage) eachChangeOfSettings(store *models.Store, account int64) {
	audited := func(name string, change func(context.Context) error) {
		s.t.Helper()
		s.each(name, func() error { return change(models.Audited(s.t.Context(), models.Entry{Action: api.Action(name)})) })
	}
	audited("change an account", func(ctx context.Context) error {
		return store.ChangeAccount(ctx, account, models.AccountChange{PasswordHash: new("other"), MaxEventsPerSecond: new(5)})
	})
	audited("change a grant", func(ctx context.Context) error {
		return errorOf(store.ChangeHolder(ctx, account, "partner", func(h *models.Holder) error {
			h.Grant.Filters = filter.Set{"a"}
			return nil
		}))
	})
	eventType := models.EventType{Name: "invoice.paid"}
	audited("declare an event type", func(ctx context.Context) error { return store.CreateEventType(ctx, eventType) })
	eventType.Display = "Paid"
	audited("replace an event type", func(ctx context.Context) error { return store.ReplaceEventType(ctx, eventType) })
	audited("delete an event type", func(ctx context.Context) error { return store.DeleteEventType(ctx, eventType.Name) })
	audited("delete a source", func(ctx context.Context) error { return store.DeleteSource(ctx, account, "source") })
	audited("delete a secret", func(ctx context.Context) error { return store.DeleteSecret(ctx, account, "s", "") })
	audited("spend a token", func(ctx context.Context) error { return store.SpendToken(ctx, account, "token", models.Now()) })
	audited("only record", func(ctx context.Context) error { return store.Audit(ctx, account) })
}

func (s sabotage) eachStepOfAnErasure(store *models.Store, account int64) {
	ctx := s.t.Context()
	var erasure models.Erasure
	s.each("begin an erasure", func() (err error) {
		erasure, err = store.BeginErasure(ctx, account, "{}")
		return err
	})
	s.each("take an erasure over", func() error { return errorOf(store.TakeOverErasure(ctx, models.Now()+1)) })
	s.each("finish an erasure", func() error { return errorOf(store.FinishErasure(ctx, erasure, func([]byte) bool { return true })) })
}

// eachStepOfALane takes a lane with eight events through every kind of Progress. It returns a batch that is still pending.
func (s sabotage) eachStepOfALane(store *models.Store, lane models.LaneID) models.Delivery {
	ctx := s.t.Context()
	record := func(name string, p models.Progress) {
		p.Lane = lane
		p.Epoch = stateOf(s.t, store, lane).Epoch
		s.each(name, func() error { return store.RecordNow(ctx, &p) })
	}
	batches := []models.Delivery{
		models.NewDelivery(store.NewID(), lane, []int64{1, 2, 3}, 3),
		models.NewDelivery(store.NewID(), lane, []int64{4, 5}, 2),
		models.NewDelivery(store.NewID(), lane, []int64{6}, 1),
		models.NewDelivery(store.NewID(), lane, []int64{7}, 1),
	}
	record("form batches", models.Progress{Formed: &models.Formed{Cursor: stateOf(s.t, store, lane).Cursors()[0], To: 7, Deliveries: batches}})

	failed := failureOf(batches[0])
	failed.Alert = &models.Alert{LaneID: lane, Kind: api.AlertWebhookFailing}
	halved := failureOf(batches[1])
	halved.Split = true
	record("store results", models.Progress{
		Results: []models.Result{failed, halved, successOf(batches[2])}, Succeeded: true, Health: &models.Health{FailingSince: 1},
	})
	record("claim a batch", models.Progress{Claims: []models.Claim{{ID: batches[0].ID, Attempts: 1, Now: 5}}})
	record("end an outage", models.Progress{Revivals: []models.Revival{{UpTo: 1}}, AttemptedAfter: 1, Health: &models.Health{}})

	s.each("replay", func() error { return errorOf(store.Replay(ctx, stateOf(s.t, store, lane), models.Replay{}, false)) })
	again := []models.Delivery{models.NewDelivery(store.NewID(), lane, []int64{1}, 1)}
	record("form a replay's batch", models.Progress{Formed: &models.Formed{Cursor: stateOf(s.t, store, lane).Cursors()[1], To: 1, Deliveries: again}})
	more := []models.Delivery{}
	for seq := range int64(4) {
		more = append(more, models.NewDelivery(store.NewID(), lane, []int64{2 + seq}, 1))
	}
	record("form a bundle", models.Progress{Formed: &models.Formed{Cursor: stateOf(s.t, store, lane).Cursors()[1], To: 5, Deliveries: more}})
	s.each("list deliveries, which unbundles them", func() error {
		return errorOf(store.Deliveries(ctx, models.DeliveryQuery{Account: lane.Account(), Limit: 1}))
	})
	record("pause and hand over", models.Progress{Pause: true, Leaving: true, HandOver: &models.HandOver{InFlight: []models.ID{again[0].ID}, At: 5, Until: 9}})
	return batches[0]
}

// successOf returns the result of a first attempt that succeeded.
func successOf(d models.Delivery) models.Result {
	d.State = models.Delivered
	d.DueAt = 0
	d.Attempts = 1
	return models.Result{Delivery: d, Attempt: models.Attempt{Number: 1, Status: 200}}
}

// failureOf returns the result of a first attempt that the receiver rejected.
func failureOf(d models.Delivery) models.Result {
	wasDueAt := d.DueAt
	d.DueAt = models.Now().Add(time.Hour)
	d.Attempts = 1
	d.LastFailure = 1
	return models.Result{Delivery: d, WasDueAt: wasDueAt, Attempt: models.Attempt{Number: 1, Status: 422, Response: "no"}}
}
