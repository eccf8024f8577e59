package main

import (
	"context"
	"errors"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/server"
)

type copyCmd struct {
	To   string `required:"" placeholder:"URL" help:"mysql://user:pass@host:port/name, a database that no waggle has accounts in."`
	Data string `default:"./waggle-data" placeholder:"DIR" help:"The folder with waggle.db (default: ${default})."`
}

func (cmd *copyCmd) Run(ctx context.Context, out *output) error {
	if cmd.To == "" {
		return errors.New("--to must be a mysql:// URL")
	}
	from := server.Storage{Data: cmd.Data}
	err := withStore(ctx, from.OpenExisting, func(source *models.Store) error {
		unlock, err := from.Lock()
		if err != nil {
			return err
		}
		return errors.Join(withStore(ctx, server.Storage{Database: cmd.To}.Open, func(target *models.Store) error {
			return source.CopyTo(ctx, target, auth.Operator().Actor, func(table string, rows int64) { out.note("%s: %s", table, counted(rows, "row")) })
		}), unlock())
	})
	if errors.Is(err, models.ErrInUse) {
		return errors.New("the database at --to has accounts already: copy into an empty one")
	}
	return out.confirm(err, "Copied. Start waggle with --database and the same master key, and do not start it on SQLite again.")
}
