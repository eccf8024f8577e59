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
