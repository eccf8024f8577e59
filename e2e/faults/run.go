//go:build linux

package faults

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/faults/checker"
	"github.com/waggle/waggle/e2e/rig"
)

const (
	masterKey  = "bWFzdGVyIGtleSBvZiB0aGUgZmF1bHQgaGFybmVzcyE="
	secret     = "whsec_c2VjcmV0IG9mIGFsbCBmYXVsdHkgcmVjZWl2ZXJzISE="
	secretName = "partner"
	password   = "the same for every account"
	// pollGap spaces the polls that cost a node real work.
	pollGap = 200 * time.Millisecond
)

// setup is what a scenario asks for.
type setup struct {
	// database is a mysql:// URL, or empty for SQLite.
	database string
	flags    []string
	// links puts a proxy between each node and the database.
	links bool
	// secure gives every receiver TLS.
	secure bool
}

// run is one scenario: nodes, publishers, receivers, and the ledger of what those saw.
type run struct {
	t *testing.T
	// ctx ends before the cleanups begin.
	ctx context.Context
	settings
	setup
	config             rig.Config
	trusted, untrusted tls.Certificate
	// dice are for the scenario's goroutine alone, so that its choices follow from the seed.
	dice, loadDice *dice

	members   atomic.Pointer[[]*node]
	accounts  []string
	receivers []*receiver
	// targets has the URL for each account's direct sends.
	targets map[string]string
	load    load
	keys    atomic.Int64
	ledger  ledger

	// acknowledged springs when a publisher has read a 202, and arrived springs just before a receiver answers.
	acknowledged, arrived trap
}

// newRun prepares a run that has no nodes yet.
func newRun(t *testing.T, s setup) *run {
	t.Helper()
	r := &run{
		t: t, ctx: t.Context(), settings: readSettings(t), setup: s, trusted: selfSigned(t), untrusted: selfSigned(t),
		targets: map[string]string{}, ledger: ledger{records: checker.NewRecords()}, load: load{stop: func() {}},
	}
	r.dice = newDice(r.seed)
	r.loadDice = r.dice.fork()
	r.members.Store(new([]*node))

	roots := filepath.Join(t.TempDir(), "roots.pem")
	rig.Check(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.trusted.Certificate[0]}), 0o600))
	r.config = rig.Config{
		Database: s.database, SQLite: s.database == "", MasterKey: masterKey, Env: []string{"SSL_CERT_FILE=" + roots},
		// No fault outlasts this schedule, so nothing is given up.
		Flags: append([]string{"--retry-schedule", "250ms" + strings.Repeat(",1s", 99)}, s.flags...),
	}
	// This runs after the nodes' cleanups, so no request is left to wait for.
	t.Cleanup(func() {
		r.load.calls.Wait()
		for _, rc := range r.receivers {
			rc.server.Close()
		}
	})
	return r
}

// startRun starts nodes, gives them two accounts with every kind of webhook, and starts the load.
func startRun(t *testing.T, nodes int, s setup) *run {
	t.Helper()
	r := newRun(t, s)
	for range nodes {
		r.addNode()
	}
	r.populate()
	r.startLoad(r.usualGap())
	return r
}

func (r *run) usualGap() time.Duration {
	return scale(r.settings, 200*time.Millisecond, 25*time.Millisecond)
}

func (r *run) newAccount() string {
	r.t.Helper()
	name := fmt.Sprintf("shop-%d", len(r.accounts))
	_, err := r.up()[0].Client().CreateAccount(r.ctx, api.AccountRequest{Username: name, Password: password})
	rig.Check(r.t, err)
	r.accounts = append(r.accounts, name)
	return name
}

func (r *run) populate() {
	r.t.Helper()
	for range 2 {
		account := r.newAccount()
		r.subscribe(account, api.WebhookRequest{Ordered: new(true)})
		r.subscribe(account, api.WebhookRequest{Filters: api.List{"order.*"}, MaxBatchSize: new(3), MaxConcurrency: new(4)})
		r.subscribe(account, api.WebhookRequest{Filters: api.List{"*.created"}, Format: "standard"})
		r.subscribe(account, api.WebhookRequest{Filters: api.List{"order.created"}, Format: "bpnext"})

		target := r.newReceiver(account, r.secure)
		r.targets[account] = target.server.URL
		r.ledger.subscription(target.name, func(s *checker.Subscription) { s.Account = account })
		_, err := r.up()[0].as(account).PutSecret(r.ctx, secretName, api.SecretRequest{Value: secret})
		rig.Check(r.t, err)
	}
}

// expect fails the run for an error. Any goroutine may call it.
func (r *run) expect(err error) {
	r.t.Helper()
	if err != nil && r.ctx.Err() == nil {
		r.t.Error(err)
	}
}

// within fails the run if something took longer than promised. A short run shares its machine with other tests and
// the race detector, so it is allowed twice the time plus 4 s. For a promise of 2 s, that is still less than a lease.
func (r *run) within(promised time.Duration, what string, took time.Duration) {
	r.t.Helper()
	r.t.Logf("%s: %v (promised: %v)", what, took.Round(time.Millisecond), promised)
	if limit := scale(r.settings, 2*promised+4*time.Second, promised); took > limit {
		r.t.Errorf("%s took %v, more than %v", what, took, limit)
	}
}
