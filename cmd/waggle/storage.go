package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/server"
)

// storageFlags is embedded in each command that works on the database.
type storageFlags struct {
	Data     string `nonempty:"" placeholder:"DIR" help:"The folder with waggle.db, master.key and admin.env (default: ./waggle-data)."`
	Database string `placeholder:"URL" help:"mysql://user:pass@host:port/name. Without it, SQLite in --data."`
}

func (s *storageFlags) storage() server.Storage {
	return server.Storage{Data: cmp.Or(s.Data, server.Defaults().Data), Database: s.Database}
}

// describe names the database for the log, without the credentials and options in its URL.
func (s *storageFlags) describe() string {
	if s.Database == "" {
		folder, _ := filepath.Abs(s.storage().Data) // This fails only without a working directory, and then the database could not be opened.
		return "SQLite in " + folder
	}
	u, err := url.Parse(strings.TrimSpace(s.Database))
	if err != nil {
		return "MySQL"
	}
	return u.Scheme + "://" + u.Host + u.Path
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
