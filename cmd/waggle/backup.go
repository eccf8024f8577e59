package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	err := cmd.storage().Backup(ctx, cmd.File)
	return out.confirm(err, "Wrote %s. Restoring it needs the master key, which is not in it.", cmd.File)
}
