package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/waggle/waggle/models"
)

type backupCmd struct {
	File string `arg:"" help:"The copy to write. To restore it, make it the waggle.db of an empty data folder."`
	storageFlags
}

func (cmd *backupCmd) Run(ctx context.Context, out *output) error {
	if cmd.Database != "" {
		return errors.New("this command copies SQLite; for MySQL use mysqldump --single-transaction --hex-blob")
	}
	if _, err := os.Lstat(cmd.File); err == nil {
		return fmt.Errorf("%s exists already: name another file, or remove it first", cmd.File)
	}
	err := withStore(ctx, cmd.storage().OpenExisting, func(store *models.Store) error {
		// The copy is private from the start, and gets its name only when it is whole and on disk.
		partial, err := os.CreateTemp(filepath.Dir(cmd.File), filepath.Base(cmd.File)+".*.partial")
		if err != nil {
			return err
		}
		defer os.Remove(partial.Name())
		if err := errors.Join(store.Backup(ctx, partial.Name()), partial.Sync(), partial.Close()); err != nil {
			return fmt.Errorf("write the copy: %w", err)
		}
		return os.Rename(partial.Name(), cmd.File)
	})
	return out.confirm(err, "Wrote %s. Restoring it needs the master key, which is not in it.", cmd.File)
}
