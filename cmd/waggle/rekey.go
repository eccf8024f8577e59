package main

import (
	"context"
	"fmt"

	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/server"
)

type rekeyCmd struct {
	storageFlags
	MasterKey    string `placeholder:"BASE64" help:"The new key (default: the one in master.key). Prefer the variable."`
	OldMasterKey string `required:"" placeholder:"BASE64" help:"The key that it replaces. Prefer the variable."`
}

func (cmd *rekeyCmd) Run(ctx context.Context, out *output) error {
	storage := cmd.storage()
	keys := server.MasterKeys{MasterKey: cmd.MasterKey, OldMasterKey: cmd.OldMasterKey}
	var total models.Rekeyed
	err := withStore(ctx, storage.OpenExisting, func(store *models.Store) (err error) {
		total, err = storage.Rekey(ctx, store, keys, func(table string, done models.Rekeyed) {
			out.note("%s: %s encrypted anew", table, counted(done.Sealed, "value"))
		})
		return err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it was interrupted: keep both keys, and run it again: %w", err)
	}
	if err != nil {
		return err
	}
	if total.Damaged > 0 {
		out.note("Neither key opens %s, which stayed as it was. The console shows the webhooks that are damaged.", counted(total.Damaged, "stored value"))
	}
	if path, stale := storage.StaleKeyFile(keys); stale {
		out.note("%s does not hold the new key: replace it, or remove it and go on giving the key as you did here.", path)
	}
	return out.confirm(nil, "Nothing is encrypted with the old key any more, so it can go: restart the nodes without --old-master-key. "+
		"That ends the tokens and console sessions from before the change. Older backups still need the old key.")
}
