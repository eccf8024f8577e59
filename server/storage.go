package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

// The files in the data folder.
const (
	databaseFile  = "waggle.db"
	lockFile      = "waggle.lock"
	masterKeyFile = "master.key"
	adminFile     = "admin.env"
)

// Storage says where a gateway's data folder and database are.
type Storage struct {
	Data string
	// Database is a mysql:// URL, or empty for SQLite in Data.
	Database string
}

// Open opens the database for a command, and creates it if need be. It refuses one from an older waggle.
func (s Storage) Open(ctx context.Context) (*models.Store, error) { return s.open(ctx, nil) }

// open opens the database. With an upgradeLog it upgrades an older database and reports that there; with nil it refuses one.
func (s Storage) open(ctx context.Context, upgradeLog *slog.Logger) (*models.Store, error) {
	if s.Database == "" {
		if err := s.makeFolder(); err != nil {
			return nil, err
		}
	}
	return models.Open(ctx, models.Location{URL: s.Database, File: s.path(databaseFile), Upgrade: upgradeLog})
}

// OpenExisting is Open, except that it refuses to create a missing SQLite file. It is for commands whose result would mislead on a new, empty
// database.
func (s Storage) OpenExisting(ctx context.Context) (*models.Store, error) {
	if err := s.requireFile(); err != nil {
		return nil, err
	}
	return s.Open(ctx)
}

func (s Storage) requireFile() error {
	if _, err := os.Stat(s.path(databaseFile)); s.Database == "" && err != nil {
		return fmt.Errorf("%w: give the gateway's --data or --database", err)
	}
	return nil
}

// Backup copies a SQLite database to a file, which is private from the start, and gets its name only when it is whole and on disk.
func (s Storage) Backup(ctx context.Context, file string) error {
	if err := s.requireFile(); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := models.Backup(ctx, s.path(databaseFile), partial.Name()); err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	return os.Rename(partial.Name(), file)
}

var errFolderInUse = errors.New("another waggle is using it: stop that one first, or share a MySQL with --database")

// lockToServe locks the data folder as Lock does. If an older waggle holds the lock
// and the database needs an upgrade, it waits for the lock instead of failing.
func (s Storage) lockToServe(ctx context.Context, log *slog.Logger) (unlock func() error, err error) {
	warning := rate.Sometimes{Interval: time.Minute}
	for {
		unlock, err := s.Lock()
		if !errors.Is(err, errFolderInUse) {
			return unlock, err
		}
		// If the database's version cannot be read, the error about the lock is still the one to report.
		if due, _ := models.UpgradeDue(ctx, s.path(databaseFile)); !due {
			return nil, err
		}
		warning.Do(func() {
			log.Warn("waiting to upgrade the database, because an older waggle still uses it: stop that one", "folder", s.Data)
		})
		if !wait.For(ctx, 250*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// Lock keeps other processes from dispatching from a SQLite database,
// until unlock is called or this process ends. With MySQL it does nothing.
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
		err = errFolderInUse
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
	// An empty folder is assumed to be meant for waggle, and is made private. One with other things in it keeps its mode, as does a volume
	// that belongs to someone else. The files themselves are private in any case.
	if entries, err := os.ReadDir(s.Data); err == nil && len(entries) == 0 {
		_ = os.Chmod(s.Data, 0o700) //nolint:gosec // A folder needs the execute bit to be entered.
	}
	return nil
}

// stage writes content to a private temporary file in the data folder, syncs it, and returns its path. The caller renames it to file.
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

// syncFolder syncs the data folder, so that new and renamed files survive a crash. Errors are ignored, since Windows cannot sync a folder.
func (s Storage) syncFolder() {
	if folder, err := os.Open(s.Data); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
