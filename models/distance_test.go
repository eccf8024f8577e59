package models_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/distance"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// counted is a Store whose round trips are counted, beside another node on the same database.
type counted struct {
	*models.Store
	t     *testing.T
	proxy *distance.Proxy
	other *models.Store
}

func openCounted(t *testing.T) counted {
	t.Parallel()
	database := rig.MySQL(t)
	proxy, err := distance.Start(database, 0)
	rig.Check(t, err)
	t.Cleanup(proxy.Stop)
	other := openAt(t, models.Location{URL: database})
	return counted{Store: openAt(t, models.Location{URL: proxy.URL}), t: t, proxy: proxy, other: other}
}

// newAccounts makes accounts with two webhooks each on the other node, and returns the webhooks' lanes.
func (c counted) newAccounts(count int) (accounts []int64, lanes []models.LaneID) {
	for range count {
		key := models.Key{ID: c.other.NewID(), Hash: make([]byte, 32), Scopes: []string{"publish"}}
		rig.Check(c.t, c.other.CreateAccount(c.t.Context(), &models.Account{Name: key.ID.String()}, key))
		account, err := c.other.AccountNamed(c.t.Context(), key.ID.String())
		rig.Check(c.t, err)
		accounts = append(accounts, account.ID)
		for range 2 {
			w := &models.Webhook{ID: c.other.NewID().String(), Format: "billbee", Filters: filter.Set{"*"}}
			rig.Check(c.t, c.other.CreateWebhook(c.t.Context(), account.ID, key.ID, w))
			lanes = append(lanes, w.LaneID)
		}
	}
	return accounts, lanes
}

// requireRoundTrips has some calls wait together, and counts the round trips of the next commit.
func (c counted) requireRoundTrips(want int64, what string, calls []func() error) {
	c.t.Helper()
	var checked []func()
	for _, call := range calls {
		checked = append(checked, func() {
			if err := call(); err != nil {
				c.t.Errorf("%s: %v", what, err)
			}
		})
	}
	got := c.InOneGroup(checked, c.proxy.RoundTrips)
	// An alert's URL is encrypted, and every 2 s that takes a look at which key to use.
	readKeyChoice := what == "alerts" && got == want+1
	if got != want && !readKeyChoice {
		c.t.Errorf("%s, %d calls: %d round trips, want %d", what, len(calls), got, want)
	}
}

// publishes returns a call for each account, with three events that have keys.
func publishes(t *testing.T, store *models.Store, accounts []int64, key string, wantRepeated int) (calls []func() error) {
	for _, account := range accounts {
		calls = append(calls, func() error {
			events := named("a", "b", "c")
			for i := range events {
				events[i].Idempotency = models.NewIdempotency("e", key+strconv.Itoa(i), nil)
			}
			appended, err := store.Append(t.Context(), account, events)
			if err == nil && (appended.Repeated != wantRepeated || appended.Queued != 2*(3-wantRepeated)) {
				return fmt.Errorf("got %+v", appended)
			}
			return err
		})
	}
	return calls
}

func TestRoundTripsOfACommitDoNotGrowWithIt(t *testing.T) {
	c := openCounted(t)
	for _, count := range []int{1, 12} {
		accounts, lanes := c.newAccounts(count)
		c.requireRoundTrips(3, "events for accounts that are new to the node", publishes(t, c.Store, accounts, "first", 0))
		c.requireRoundTrips(1, "events", publishes(t, c.Store, accounts, "second", 0))
		c.requireLaneRoundTrips(lanes)

		// A wrong guess costs the commit and its rollback. After it, the node reads first.
		c.requireRoundTrips(4, "repeated keys", publishes(t, c.Store, accounts, "second", 3))
		c.requireRoundTrips(2, "repeated keys again", publishes(t, c.Store, accounts, "first", 3))

		accounts, _ = c.newAccounts(count)
		c.requireRoundTrips(3, "events for accounts that are new to the node", publishes(t, c.Store, accounts, "first", 0))
		rig.Check(t, publishes(t, c.other, accounts, "other", 0)[count-1]())
		c.requireRoundTrips(4, "events after another node's", publishes(t, c.Store, accounts, "second", 0))
		c.requireRoundTrips(2, "events for an account that another node writes", publishes(t, c.Store, accounts, "third", 0))
	}
}

// requireLaneRoundTrips has lanes with six events form deliveries and store their results.
func (c counted) requireLaneRoundTrips(lanes []models.LaneID) {
	formed := map[models.LaneID][]models.Delivery{}
	each := func(progress func(models.LaneID) models.Progress) (calls []func() error) {
		for _, lane := range lanes {
			p := progress(lane)
			p.Lane = lane
			calls = append(calls, func() error { return c.RecordNow(c.t.Context(), &p) })
		}
		return calls
	}
	formNext := func(lane models.LaneID) models.Progress {
		cursor := stateOf(c.t, c.other, lane).Cursors()[0]
		d := models.NewDelivery(c.NewID(), lane, []int64{cursor.Position + 1}, 1)
		formed[lane] = append(formed[lane], d)
		return models.Progress{Formed: &models.Formed{Cursor: cursor, To: cursor.Position + 1, Deliveries: []models.Delivery{d}}}
	}
	c.requireRoundTrips(2, "deliveries of lanes that are new to the node", each(formNext))
	c.requireRoundTrips(1, "deliveries", each(formNext))
	c.requireRoundTrips(1, "successes", each(func(lane models.LaneID) models.Progress {
		return models.Progress{Results: []models.Result{successOf(formed[lane][0])}, Succeeded: true}
	}))
	c.requireRoundTrips(2, "failures", each(func(lane models.LaneID) models.Progress {
		return models.Progress{Results: []models.Result{failureOf(formed[lane][1])}, Health: &models.Health{FailingSince: 1}}
	}))
	// An alert takes two round trips of its own, so a commit has at most four.
	c.requireRoundTrips(1+2*int64(min(len(lanes), 4)), "alerts", each(func(lane models.LaneID) models.Progress {
		return models.Progress{Alerts: []models.Alert{{LaneID: lane, Kind: api.AlertWebhookFailing}}}
	}))
}

// Two nodes publish the same keys to the same accounts, and each takes the other's work for its own to build on.
func TestNodesThatGuessWrongNeitherLoseNorDoubleEvents(t *testing.T) {
	c := openCounted(t)
	accounts, _ := c.newAccounts(3)
	const keys = 60
	var ids [2][][keys]models.ID
	var publishers sync.WaitGroup
	for node, store := range []*models.Store{c.Store, c.other} {
		ids[node] = make([][keys]models.ID, len(accounts))
		for i, account := range accounts {
			publishers.Go(func() {
				// The nodes start at different keys, so each stores some and repeats the others.
				for n := range keys {
					key := (n + node*keys/2) % keys
					events := named("a")
					events[0].Idempotency = models.NewIdempotency("e", strconv.Itoa(key), nil)
					appended, err := store.Append(t.Context(), account, events)
					if err != nil {
						t.Error(err)
						return
					}
					ids[node][i][key] = appended.IDs[0]
				}
			})
		}
	}
	publishers.Wait()
	if !slices.Equal(ids[0], ids[1]) {
		t.Error("the nodes answered the same key with different ids")
	}
	for i, account := range accounts {
		events, _, err := c.Events(t.Context(), account, models.EventQuery{Pattern: "*", Limit: 2 * keys})
		rig.Check(t, err)
		if len(events) != keys || events[0].Seq != keys {
			t.Fatalf("%d events are stored, want %d without a gap", len(events), keys)
		}
		for _, event := range events {
			if !slices.Contains(ids[0][i][:], event.ID(account)) {
				t.Errorf("no call was answered with the id of the event %d", event.Seq)
			}
		}
	}
}

func TestAnAccountThatAnotherNodeRemovedDoesNotComeBack(t *testing.T) {
	c := openCounted(t)
	accounts, _ := c.newAccounts(1)
	rig.Check(t, publishes(t, c.Store, accounts, "first", 0)[0]())
	rig.Check(t, c.other.DeleteAccount(t.Context(), accounts[0]))
	log, err := c.other.Log(t.Context(), accounts[0])
	rig.Check(t, err)
	rig.Check(t, c.other.Purge(t.Context(), log, models.Now()))

	if err := publishes(t, c.Store, accounts, "second", 0)[0](); !errors.Is(err, models.ErrNotFound) {
		t.Errorf("publishing gave %v", err)
	}
	if log, err := c.Log(t.Context(), accounts[0]); !errors.Is(err, models.ErrNotFound) {
		t.Errorf("the log is %+v, with %v", log, err)
	}
}

func TestALockedAccountHoldsUpNoOther(t *testing.T) {
	c := openCounted(t)
	accounts, _ := c.newAccounts(2)
	db, err := rig.OpenSQL(c.proxy.URL)
	rig.Check(t, err)
	defer db.Close()
	holder, err := db.BeginTx(t.Context(), nil)
	rig.Check(t, err)
	_, err = holder.ExecContext(t.Context(), "UPDATE logs SET head = head WHERE account_id = "+strconv.FormatInt(accounts[0], 10))
	rig.Check(t, err)

	calls := publishes(t, c.other, accounts, "key", 0)
	blocked := make(chan error, 1)
	go func() { blocked <- calls[0]() }()
	rig.Eventually(t, "a commit that waits for the lock", func() bool {
		return len(rowsOf(db, "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%FOR UPDATE%' AND id <> CONNECTION_ID()")) > 0
	})
	rig.Check(t, calls[1]())
	if len(blocked) > 0 {
		t.Fatalf("the locked account's call ended first, with %v", <-blocked)
	}
	rig.Check(t, holder.Rollback())
	rig.Check(t, <-blocked)
}
