package main

import (
	"context"
	"errors"

	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/server"
)

// storageFlags is embedded in each command that works on the database.
type storageFlags struct {
	Data     string `default:"./waggle-data" placeholder:"DIR" help:"The folder with waggle.db, master.key and admin.env (default: ${default})."`
	Database string `placeholder:"URL" help:"mysql://user:pass@host:port/name. Without it, SQLite in --data."`
}

func (s *storageFlags) storage() server.Storage {
	return server.Storage{Data: s.Data, Database: s.Database}
}

// withStore runs work on a database and closes it.
func withStore(ctx context.Context, open func(context.Context) (*models.Store, error), work func(*models.Store) error) error {
	store, err := open(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(store), store.Close())
}

// withDirectory runs work on the accounts of a database that exists.
func (s *storageFlags) withDirectory(ctx context.Context, work func(gateway.Directory) error) error {
	return withStore(ctx, s.storage().OpenExisting, func(store *models.Store) error { return work(gateway.NewDirectory(store)) })
}
