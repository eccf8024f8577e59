package models_test

import (
	"errors"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestADamagedChunkOrSecretIsToldFromAFailureOfTheDatabase(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	account := newAccount(t, store)

	for _, damage := range []string{"data = REPLACE(data, '{}', '[]')", "data = ''", "heads = REPLACE(heads, 'paid', 'sent')", "heads = ''"} {
		appended, err := store.Append(t.Context(), account, named("order.paid"))
		rig.Check(t, err)
		_, err = db.ExecContext(t.Context(), "UPDATE events SET "+damage)
		rig.Check(t, err)
		if event, err := store.Event(t.Context(), account, appended.IDs[0]); !errors.Is(err, models.ErrDamaged) {
			t.Errorf("after %s: got %+v and %v", damage, event, err)
		}
	}

	rig.Check(t, store.PutSecret(t.Context(), models.Secret{AccountID: account, Name: "signing"}, "value"))
	_, err := db.ExecContext(t.Context(), "UPDATE secrets SET sealed = SUBSTR(sealed, 1, 30)")
	rig.Check(t, err)
	if _, err := store.SecretValue(t.Context(), account, "signing", ""); !errors.Is(err, models.ErrDamaged) {
		t.Errorf("a truncated secret gave %v", err)
	}
}

func TestEventsThatAServerLacksDoNotPassForRemoved(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	if !store.Shared() {
		t.Skip("SQLite has no replica that could lag")
	}
	ctx := t.Context()
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	for range 2 {
		rig.Check(t, errorOf(store.Append(ctx, account, named("a"))))
	}
	cursor := stateOf(t, store, lane).Cursors()[0]
	read := func() []error {
		return []error{errorOf(store.NextPage(ctx, cursor, 2, 1<<20)), errorOf(store.EventsAt(ctx, account, []int64{1, 2}))}
	}

	rig.Check(t, errorOf(db.ExecContext(ctx, "DELETE FROM events WHERE last_seq = 2")))
	if err := errors.Join(read()...); err != nil {
		t.Errorf("with an event removed, reading gave %v", err)
	}
	rig.Check(t, errorOf(db.ExecContext(ctx, "UPDATE logs SET head = 1")))
	for _, err := range read() {
		if !errors.Is(err, models.ErrBehind) {
			t.Errorf("on a server that lags, reading gave %v", err)
		}
	}
}

func TestAWebhookWhoseLaneIsDamagedCanBeDeleted(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	if store.Shared() {
		t.Skip("MySQL stores no text in a column of numbers")
	}
	ctx := t.Context()
	account := newAccount(t, store)
	lane := newWebhook(t, store, account, "*")
	rig.Check(t, errorOf(db.ExecContext(ctx, "UPDATE lanes SET cursor_seq = 'damaged'")))
	if stateOf(t, store, lane).Damage == "" {
		t.Fatal("the damage is not reported")
	}
	rig.Check(t, store.DeleteWebhooks(ctx, models.WebhookQuery{Account: account}))
	if left, err := store.WebhookStates(ctx, account); err != nil || len(left) > 0 {
		t.Errorf("%d webhooks are left (%v)", len(left), err)
	}
}
