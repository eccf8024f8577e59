package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/waggle/waggle/models"
)

// The files in the data folder.
const (
	databaseFile  = "waggle.db"
	lockFile      = "waggle.lock"
	masterKeyFile = "master.key"
	adminFile     = "admin.env"
)

// Storage says where a gateway keeps what it has.
type Storage struct {
	Data string
	// Database is a mysql:// URL, or empty for SQLite in Data.
	Database string
}

// Open opens the database, and creates it if need be.
func (s Storage) Open(ctx context.Context) (*models.Store, error) {
	if s.Database == "" {
		if err := s.makeFolder(); err != nil {
			return nil, err
		}
	}
	return models.Open(ctx, models.Location{URL: s.Database, File: s.path(databaseFile)})
}

// OpenExisting is Open for a command that would only mislead on an empty database.
func (s Storage) OpenExisting(ctx context.Context) (*models.Store, error) {
	if _, err := os.Stat(s.path(databaseFile)); s.Database == "" && err != nil {
		return nil, fmt.Errorf("%w: give the gateway's --data or --database", err)
	}
	return s.Open(ctx)
}

// Lock keeps other processes from dispatching from a SQLite database until unlock is called or this one ends.
func (s Storage) Lock() (unlock func() error, err error) {
	if s.Database != "" {
		return func() error { return nil }, nil
	}
	if err := s.makeFolder(); err != nil {
		return nil, err
	}
	lock := flock.New(s.path(lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another waggle is using it: stop that one first, or share a MySQL with --database")
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", s.Data, err)
	}
	return lock.Unlock, nil
}

func (s Storage) path(file string) string { return filepath.Join(s.Data, file) }

func (s Storage) makeFolder() error {
	if err := os.MkdirAll(s.Data, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	// An empty folder was made for waggle. One with other things in it keeps its
	// mode, as does a volume that belongs to someone else: the files are private anyway.
	if entries, err := os.ReadDir(s.Data); err == nil && len(entries) == 0 {
		_ = os.Chmod(s.Data, 0o700) //nolint:gosec // A folder needs its x.
	}
	return nil
}

// stage writes a private file to disk under a name of its own, and returns that.
func (s Storage) stage(file, content string) (string, error) {
	if err := s.makeFolder(); err != nil {
		return "", err
	}
	staged, err := os.CreateTemp(s.Data, file+".*.new")
	if err != nil {
		return "", fmt.Errorf("write %s: %w", file, err)
	}
	_, err = staged.WriteString(content)
	if err := errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("write %s: %w", file, err), os.Remove(staged.Name()))
	}
	return staged.Name(), nil
}

// syncFolder puts the folder's names on disk, where the system can do that. Windows cannot.
func (s Storage) syncFolder() {
	if folder, err := os.Open(s.Data); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
