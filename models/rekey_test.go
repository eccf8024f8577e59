package models_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestRekeyKnowsEverySealedColumn(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	_, db := openBeside(t)
	const query = `SELECT t.name, c.name, (SELECT group_concat(name, ' ' ORDER BY pk) FROM pragma_table_info(t.name) WHERE pk > 0)
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name LIKE 'sealed%'`
	if inSchema, known := rowsOf(db, query), models.SealedColumns(); !slices.Equal(inSchema, known) {
		t.Errorf("the schema has %q, and sealedColumns has %q", inSchema, known)
	}
}

func TestRekeyReachesEveryRowAndShutsOutTheOldKey(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	at := models.Location{URL: rig.Database(t), File: filepath.Join(t.TempDir(), "waggle.db")}
	oldKey, newKey := models.MasterKey{7}, models.MasterKey{8}
	behind := openAt(t, at)
	var secrets []models.Secret
	for _, name := range []string{"first", "second"} {
		account := models.Account{Name: name}
		rig.Check(t, behind.CreateAccount(ctx, &account, models.Key{ID: behind.NewID(), Hash: make([]byte, 32), Scopes: []string{}}))
		// Pages then end inside an account and inside a name.
		for n := range 21 {
			secret := models.Secret{AccountID: account.ID, Name: fmt.Sprint("name-", n%3), Module: strings.Repeat("m", n/3)}
			rig.Check(t, behind.PutSecret(ctx, secret, secret.Name+secret.Module))
			secrets = append(secrets, secret)
		}
	}
	damaged := secrets[0]
	rig.Check(t, behind.Exec("UPDATE secrets SET sealed = x'00' WHERE account_id = ? AND name = ? AND module = ''", damaged.AccountID, damaged.Name))

	both := openAt(t, at)
	rig.Check(t, both.Unlock(ctx, newKey, oldKey))
	rig.Check(t, both.CheckPagesOfSecrets(ctx, len(secrets)))
	done, err := both.Rekey(ctx, models.Actor{}, func(string, models.Rekeyed) {})
	if want := (models.Rekeyed{Sealed: int64(len(secrets) - 1), Damaged: 1}); err != nil || done != want {
		t.Fatalf("got %+v and %v, want %+v", done, err, want)
	}

	// This stands for a node that was frozen all the while.
	if err := behind.PutSecret(ctx, secrets[1], "unreadable"); !errors.Is(err, models.ErrWrongKey) {
		t.Errorf("a write with only the old key gave %v", err)
	}
	if err := behind.Watch(ctx); !errors.Is(err, models.ErrWrongKey) {
		t.Errorf("Watch with only the old key gave %v", err)
	}
	rig.Check(t, both.Unlock(ctx, newKey))
	for _, secret := range secrets[1:] {
		value, err := both.SecretValue(ctx, secret.AccountID, secret.Name, secret.Module)
		if err != nil || value != secret.Name+secret.Module {
			t.Errorf("%+v reads as %q, %v", secret, value, err)
		}
	}
}
