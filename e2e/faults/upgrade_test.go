//go:build linux

package faults

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

const waitingForOlder = "waiting to upgrade the database, because an older waggle still uses it"

// startFirstVersion returns a run whose one node is waggle's first version. Nodes that are added are the present one.
func startFirstVersion(t *testing.T, flags ...string) (*run, *node) {
	t.Helper()
	r := newRun(t, setup{database: rig.Database(t)})
	config := r.config
	config.Binary = rig.FirstVersion(t)
	config.Data = filepath.Join(t.TempDir(), "data")
	config.Flags = slices.Concat(config.Flags, flags)
	old := r.addNodeWith(config)
	r.populate()
	r.awaitFlow(old)
	return r, old
}

// sql looks behind a node's back.
func (n *node) sql() *sql.DB {
	t := n.run.t
	t.Helper()
	if n.Config.Database == "" {
		return openSQLite(t, filepath.Join(n.Config.Data, "waggle.db"))
	}
	return rig.Connect(t, n.Config.Database)
}

func queryNumber(t *testing.T, db *sql.DB, query string) (number int64) {
	t.Helper()
	rig.Check(t, db.QueryRowContext(t.Context(), query).Scan(&number))
	return number
}

// spawnBeside starts the present version on a node's data, and does not wait for it.
func spawnBeside(n *node) *rig.Child {
	serve := []string{"serve", "--listen", "127.0.0.1:0", "--allow-targets", "127.0.0.0/8"}
	return rig.Background(n.run.t, n.Command(append(serve, n.run.config.Flags...)...))
}

func awaitOutput(t *testing.T, child *rig.Child, pattern string) {
	t.Helper()
	_, err := child.Await(pattern)
	rig.Check(t, err)
}

func TestWhatTheFirstVersionStoredOpensWholeAfterAKill(t *testing.T) {
	t.Parallel()
	r, old := startFirstVersion(t)
	checks := []func(*node){storeHistory(old), storeKeys(old), storeAlert(old), storeReplayAndBacklog(old)}

	// The first account's deliveries have failed and have rows. The second's are in flight, and so only in cuts.
	failingAccount, hangingAccount := r.accounts[0], r.accounts[1]
	for _, rc := range r.receivers {
		rc.become(failing())
		if rc.account == hangingAccount {
			rc.become(unknowable("hangs", rig.Hang))
		}
	}
	var calls []call
	for _, account := range []string{failingAccount, hangingAccount} {
		calls = append(calls, r.publishOn(old, account, slices.Repeat([]string{"order.created"}, 20)...), r.publishOn(old, account, ""))
	}
	for _, rc := range r.receivers {
		rig.Eventually(t, "a request to "+rc.name, func() bool { return rc.suffered.Load() > 0 })
	}
	db := old.sql()
	rig.Eventually(t, "a stored failure", func() bool {
		return queryNumber(t, db, "SELECT COUNT(*) FROM attempts WHERE status = 500") > 0
	})
	old.kill()
	if queryNumber(t, db, "SELECT COUNT(*) FROM cuts") == 0 {
		t.Fatal("the kill left no pending cuts, so this test shows nothing")
	}

	for _, rc := range r.receivers {
		rc.become(healthy())
	}
	upgraded := old
	upgraded.Config.Binary = ""
	if r.database != "" {
		upgraded.Config.Listen = ""
		interruptEachMigration(upgraded)
	}
	upgraded.start()
	for _, c := range calls {
		// The ledger notes it if a repeat gets other ids.
		_, err := r.try(r.ctx, upgraded.admin.Load(), c)
		rig.Check(t, err)
	}
	for _, check := range checks {
		check(upgraded)
	}
	r.awaitFlow(upgraded)
	if r.verify().Repeats() == 0 {
		t.Error("no delivery was repeated under the id that the first version gave it")
	}
}

// storeHistory notes the delivered deliveries and the webhooks, and returns a check that they are still there.
func storeHistory(old *node) func(*node) {
	r, t := old.run, old.run.t
	r.awaitIdle()
	account := r.accounts[0]
	deliveries, err := old.as(account).DeliveriesPage(r.ctx, api.DeliveryFilter{State: api.Delivered}, api.Paging{})
	rig.Check(t, err)
	if len(deliveries.Items) == 0 {
		t.Fatal("nothing was delivered")
	}
	return func(n *node) {
		for _, before := range deliveries.Items {
			after, err := n.as(account).Delivery(r.ctx, before.ID)
			if err != nil || after.State != api.Delivered || len(after.Attempts) != 1 || after.WebhookID != before.WebhookID {
				t.Errorf("the delivery %+v is now %+v, %v", before, after, err)
			}
		}
		for _, rc := range r.receivers {
			before := rc.webhook
			if before.ID == "" {
				continue
			}
			after, err := n.as(rc.account).Webhook(r.ctx, before.ID)
			same := after.URI == before.URI && after.Format == before.Format && after.Ordered == before.Ordered &&
				after.MaxBatchSize == before.MaxBatchSize && slices.Equal(after.Filters, before.Filters)
			if err != nil || !same {
				t.Errorf("the webhook %+v is now %+v, %v", before, after, err)
			}
		}
	}
}

// storeKeys makes a partner's key with a webhook, a token, and a key that is revoked.
func storeKeys(old *node) func(*node) {
	r, t := old.run, old.run.t
	account := r.newAccount()
	newKey := func(holder string) (api.Key, api.Credentials) {
		key, err := old.Client().CreateKey(r.ctx, account, api.KeyRequest{Holder: holder, Scopes: api.List{api.ScopeWebhooks}})
		rig.Check(t, err)
		return key, api.Credentials{Username: account, Password: password, APIKey: key.APIKey}
	}
	_, partner := newKey("partner")
	webhook, err := old.ClientAs(partner).CreateWebhook(r.ctx, api.WebhookRequest{URI: rig.NewReceiver(t).URL})
	rig.Check(t, err)
	token, err := old.ClientAs(partner).CreateToken(r.ctx, api.TokenRequest{})
	rig.Check(t, err)
	revokedKey, revoked := newKey("former-partner")
	rig.Check(t, old.Client().RevokeKey(r.ctx, account, revokedKey.ID))

	return func(n *node) {
		byToken, err := client.New(client.Config{URL: n.URL, Token: token.Token})
		rig.Check(t, err)
		for _, c := range []*client.Client{n.ClientAs(partner), byToken} {
			if own, err := c.Webhooks(r.ctx); err != nil || len(own) != 1 || own[0].ID != webhook.ID {
				t.Errorf("the partner sees %+v, %v", own, err)
			}
		}
		_, err = n.ClientAs(revoked).Webhooks(r.ctx)
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusUnauthorized {
			t.Errorf("a revoked key got %v", err)
		}
	}
}

// storeAlert has a webhook answer 410, which pauses it and raises an alert.
func storeAlert(old *node) func(*node) {
	r, t := old.run, old.run.t
	account := r.newAccount()
	gone := rig.NewReceiver(t)
	gone.Answer(rig.Status(http.StatusGone))
	webhook, err := old.as(account).CreateWebhook(r.ctx, api.WebhookRequest{URI: gone.URL + "/s3cret", Description: "Chat"})
	rig.Check(t, err)
	_, err = old.as(account).Publish(r.ctx, api.NewEvent{Event: "order.created", Data: []byte("{}")})
	rig.Check(t, err)
	hasAlert := func(n *node) bool {
		alerts, err := n.as(account).AlertsPage(r.ctx, api.Paging{})
		rig.Check(t, err)
		return slices.ContainsFunc(alerts.Items, func(a api.Alert) bool { return a.Kind == api.AlertWebhookGone && a.WebhookID == webhook.ID })
	}
	rig.Eventually(t, "the alert", func() bool { return hasAlert(old) })

	return func(n *node) {
		after, err := n.as(account).Webhook(r.ctx, webhook.ID)
		if err != nil || !after.IsPaused || !hasAlert(n) {
			t.Errorf("the webhook that was gone is %+v, %v; its alert is there: %v", after, err, hasAlert(n))
		}
		// The first version stored the alert with the URL's path.
		alerts, err := n.as(account).AlertsPage(r.ctx, api.Paging{})
		rig.Check(t, err)
		if alert := alerts.Items[0]; alert.URL != gone.URL || alert.Description != "Chat" {
			t.Errorf("the alert is %+v, want the origin and the description", alert)
		}
	}
}

// storeReplayAndBacklog leaves a paused webhook with a replay of two older events, and three new ones.
func storeReplayAndBacklog(old *node) func(*node) {
	r, t := old.run, old.run.t
	account := r.newAccount()
	publish := func(numbers ...int) {
		for _, number := range numbers {
			_, err := old.as(account).Publish(r.ctx, api.NewEvent{Event: "order.created", Data: fmt.Appendf(nil, `{"N":%d}`, number)})
			rig.Check(t, err)
		}
	}
	publish(1, 2)
	receiver := rig.NewReceiver(t)
	webhook, err := old.as(account).CreateWebhook(r.ctx, api.WebhookRequest{URI: receiver.URL, IsPaused: true})
	rig.Check(t, err)
	_, err = old.as(account).Replay(r.ctx, webhook.ID, api.ReplayRequest{Period: api.Period{Since: time.Now().Add(-time.Hour)}})
	rig.Check(t, err)
	publish(3, 4, 5)

	return func(n *node) {
		rig.Check(t, n.as(account).ResumeWebhook(r.ctx, webhook.ID))
		rig.Eventually(t, "the replay and the backlog to drain", func() bool {
			status, err := n.as(account).WebhookStatus(r.ctx, webhook.ID)
			return err == nil && status.Waiting+status.Pending == 0
		})
		var got []string
		for _, request := range receiver.Requests() {
			received, err := wire.Parse(request.Header, request.Body)
			rig.Check(t, err)
			for _, e := range received.Events {
				got = append(got, string(e.Data))
			}
		}
		slices.Sort(got)
		if want := []string{`{"N":1}`, `{"N":2}`, `{"N":3}`, `{"N":4}`, `{"N":5}`}; !slices.Equal(got, want) {
			t.Errorf("the replay and the backlog brought %v, want %v", got, want)
		}
	}
}

func TestOnlyServeUpgradesAndNotWhileAnOlderNodeLives(t *testing.T) {
	t.Parallel()
	r, old := startFirstVersion(t)
	for _, command := range [][]string{{"account", "list"}, {"account", "create", "latecomer"}, {"key", "list", "admin"}} {
		result := rig.Run(t, old.Command(command...))
		if result.ExitCode == 0 || !strings.Contains(result.Stderr, "from an older waggle") {
			t.Errorf("waggle %v on an older database: %+v", command, result)
		}
	}
	if r.database == "" {
		backup := filepath.Join(t.TempDir(), "backup.db")
		old.Waggle("backup", backup)
		requireIntact(t, backup)
	}

	successor := spawnBeside(old)
	awaitOutput(t, successor, waitingForOlder)
	r.awaitFlow(old)
	if version := queryNumber(t, old.sql(), "SELECT MAX(version_id) FROM goose_db_version"); version != 2 {
		t.Fatalf("the database has version %d while the older node lives", version)
	}
	old.stop()
	awaitOutput(t, successor, "listening")
	successor.Kill()

	again := exec.Command(old.Config.Binary, "serve", "--listen", "127.0.0.1:0")
	again.Env = rig.Environ(old.Env(old.Admin)...)
	if result := rig.Run(t, again); result.ExitCode == 0 || !strings.Contains(result.Stderr, "run a newer waggle") {
		t.Errorf("the first version on an upgraded database: %+v", result)
	}
}

func TestAFirstVersionThatSleptThroughTheUpgradeDoesNothing(t *testing.T) {
	t.Parallel()
	rig.MySQL(t)
	alertChannel := rig.NewReceiver(t)
	r, old := startFirstVersion(t, "--alert-url", alertChannel.URL)
	storeAlert(old)
	alertChannel.Wait(1)
	for _, rc := range r.receivers {
		rc.become(failing())
	}
	r.publishOn(old, r.accounts[0], "order.created")
	old.freeze()
	successor := spawnBeside(old)
	awaitOutput(t, successor, waitingForOlder)
	awaitOutput(t, successor, "listening")
	successor.Kill()

	// The old node would now find free shards, pending deliveries and an alert that is due.
	db := old.sql()
	for _, statement := range []string{"DELETE FROM nodes", "UPDATE alerts SET due_at = 1, sent_at = 0, taken_by = '[]'"} {
		_, err := db.ExecContext(r.ctx, statement)
		rig.Check(t, err)
	}
	traces := func() string {
		requests := len(alertChannel.Requests())
		for _, rc := range r.receivers {
			requests += len(rc.arrivals())
		}
		return fmt.Sprint(requests, checksums(t, db, "nodes, leases, logs, events, lanes, deliveries, attempts, alerts, accounts, event_types"))
	}
	before := traces()
	old.thaw()
	r.requireRefusal("after the upgrade", old)
	if _, err := old.Client().Once().Accounts(r.ctx); !refused(err) {
		t.Errorf("the old node answered a read with %v", err)
	}
	// That is several of its polls, retries and attempts to join.
	time.Sleep(3 * time.Second)
	if after := traces(); after != before {
		t.Errorf("the old node has worked: requests and checksums were %s, and are %s", before, after)
	}

	old.kill()
	for _, rc := range r.receivers {
		rc.become(healthy())
	}
	r.awaitFlow(r.addNode())
	r.verify()
}

func checksums(t *testing.T, db *sql.DB, tables string) map[string]int64 {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), "CHECKSUM TABLE "+tables)
	rig.Check(t, err)
	defer rows.Close()
	sums := map[string]int64{}
	for rows.Next() {
		var table string
		var sum int64
		rig.Check(t, rows.Scan(&table, &sum))
		sums[table] = sum
	}
	rig.Check(t, rows.Err())
	return sums
}

func TestANodeStopsWhenItSeesANewerSchema(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"begun":    "UPDATE settings SET content = '1000' WHERE name = 'schema_version'",
		"finished": "INSERT INTO goose_db_version (version_id, is_applied) VALUES (1000, 1)",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newRun(t, setup{database: rig.Database(t)}).addNode()
			_, err := n.sql().ExecContext(t.Context(), statement)
			rig.Check(t, err)
			const reason = "the database has version 1000"
			if err := n.Wait(); err == nil || !strings.Contains(n.Log(), reason) {
				t.Errorf("the node ended with %v, and did not say why", err)
			}
			if err := n.Process.Restart(); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("its next start: %v", err)
			}
		})
	}
}

// interruptEachMigration starts a node until the upgrade is done. MySQL commits each change of a table by
// itself, so a crash can leave a migration done and not noted. A trigger makes that happen once to each.
func interruptEachMigration(n *node) {
	t := n.run.t
	rig.Execute(t, n.Config.Database,
		// This table's rows outlast a rollback.
		"CREATE TABLE interrupted (version BIGINT) ENGINE=MyISAM",
		`CREATE TRIGGER interrupt BEFORE INSERT ON goose_db_version FOR EACH ROW
		IF NEW.version_id NOT IN (SELECT version FROM interrupted) THEN
			INSERT INTO interrupted VALUES (NEW.version_id);
			SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'interrupted on purpose';
		END IF`,
	)
	db := n.sql()
	migrations := int64(0)
	for err := n.Process.Restart(); err != nil; err = n.Process.Restart() {
		migrations++
		if !strings.Contains(err.Error(), "interrupted on purpose") || queryNumber(t, db, "SELECT COUNT(*) FROM interrupted") != migrations {
			t.Fatal(err)
		}
	}
	if noted := queryNumber(t, db, "SELECT COUNT(*) FROM goose_db_version WHERE version_id > 2"); noted != migrations {
		t.Errorf("%d of %d migrations were interrupted", migrations, noted)
	}
}
