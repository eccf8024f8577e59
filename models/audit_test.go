package models_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestAChangeAndItsEntryAreStoredTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	s := sabotage{t: t, saboteur: &saboteur{dump: dumper(store, db)}}
	rig.Check(t, store.WriteThrough(s.wrap))
	entry := func(action api.Action) models.Entry { return models.Entry{Action: action} }
	var shop models.Account
	s.each("create an account", func() error {
		shop = models.Account{Name: "Shop"}
		return store.CreateAccount(models.Audited(t.Context(), entry("1")), &shop, models.Key{Hash: make([]byte, 32), Scopes: []string{}})
	})
	call := models.ForAccount(t.Context(), shop.ID)
	secret := models.Secret{AccountID: shop.ID, Name: "s"}

	before := s.dump()
	for name, err := range map[string]error{
		"an account's":  store.PutSecret(call, secret, "value"),
		"the gateway's": store.CreateEventType(call, models.EventType{Name: "a"}),
		"a bare":        store.Probe(call),
		"a new account": store.CreateAccount(call, &models.Account{Name: "other"}, models.Key{ID: store.NewID(), Hash: make([]byte, 32), Scopes: []string{}}),
	} {
		if err == nil || !strings.Contains(err.Error(), "audit trail") {
			t.Errorf("%s change by a call without an entry gave %v", name, err)
		}
	}
	if err := store.DeleteSecret(models.Audited(call, entry("refused")), shop.ID, "none", ""); !errors.Is(err, models.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if after := s.dump(); after != before {
		t.Errorf("refused changes left a trace:\n%s\nbefore:\n%s", after, before)
	}

	// The entry outlasts the failed tries, and is not repeated by a second step.
	steps := models.Audited(t.Context(), entry("2"))
	s.each("put a secret", func() error { return store.PutSecret(steps, secret, "value") })
	rig.Check(t, store.PutSecret(steps, secret, "again"))
	s.each("declare an event type", func() error {
		return store.CreateEventType(models.Audited(t.Context(), entry("3")), models.EventType{Name: "a"})
	})
	s.each("delete the account", func() error { return store.DeleteAccount(models.Audited(t.Context(), entry("4")), shop.ID) })
	rig.Check(t, store.Purge(t.Context(), models.Log{AccountID: shop.ID, Deleted: true}, models.Now()))
	if got, want := rowsOf(db, "SELECT action, account FROM audit"), []string{"1 Shop", "2 Shop", "3 ", "4 Shop"}; !slices.Equal(got, want) {
		t.Errorf("the trail is %q, want %q", got, want)
	}
}

func TestTheAuditTrailIsKeptForAYear(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	for _, days := range []int{0, 365, 367, 1000} {
		object := fmt.Sprint(days)
		rig.Check(t, store.Audit(models.Audited(t.Context(), models.Entry{Object: object}), models.WholeGateway))
		id := new(models.IDSource).Next(models.Now().Add(-time.Duration(days)*24*time.Hour), [8]byte{})
		rig.Check(t, store.Exec("UPDATE audit SET id = ? WHERE object = ?", id, object))
	}
	rig.Check(t, store.PurgeAudit(t.Context()))
	if kept := rowsOf(db, "SELECT object FROM audit"); !slices.Equal(kept, []string{"0", "365"}) {
		t.Errorf("the entries of these ages in days are kept: %v", kept)
	}
}
