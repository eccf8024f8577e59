package server

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

const sameKeyHint = "all nodes and every restore need the same one: give it with --master-key or WAGGLE_MASTER_KEY, or put its " + masterKeyFile + " into the data folder"

// unlock finds the master key, or makes one for a database that has none yet.
func (c Config) unlock(ctx context.Context, store *models.Store) (models.MasterKey, error) {
	key, from, err := c.givenKey()
	generated := errors.Is(err, fs.ErrNotExist)
	if generated {
		key, generated, err = c.generateKey(ctx, store)
	}
	if err != nil {
		return key, err
	}
	err = store.Unlock(ctx, key)
	switch {
	case errors.Is(err, models.ErrWrongKey) && generated:
		// Another node was quicker, so this key opens nothing.
		return key, errors.Join(fmt.Errorf("another node has just set the database's master key; %s", sameKeyHint), os.Remove(from))
	case errors.Is(err, models.ErrWrongKey):
		return key, fmt.Errorf("the master key in %s is not this database's; %s", from, sameKeyHint)
	case err == nil && generated:
		c.Log.Info("made the master key; keep a copy with your backups", "file", from)
	}
	return key, err
}

func (c Config) givenKey() (key models.MasterKey, from string, err error) {
	text, from := c.MasterKey, "--master-key"
	if text == "" {
		from = c.path(masterKeyFile)
		if text, err = readText(from); err != nil {
			return key, from, err
		}
	}
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != len(key) {
		return key, from, fmt.Errorf("the master key in %s must be the base64 of 32 bytes, as `openssl rand -base64 32` prints it", from)
	}
	return models.MasterKey(raw), from, nil
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(api.Text(file))
	return string(text), err
}

// generateKey has the key on disk before it returns. If a node with the same
// data folder has just put one there, that one holds.
func (c Config) generateKey(ctx context.Context, store *models.Store) (key models.MasterKey, ours bool, err error) {
	bound, err := store.HasMasterKey(ctx)
	if err != nil {
		return key, false, err
	}
	if !bound {
		rand.Read(key[:])
		staged, err := c.stage(masterKeyFile, base64.StdEncoding.EncodeToString(key[:])+"\n")
		if err != nil {
			return key, false, err
		}
		if ours, err = c.install(staged, masterKeyFile); err != nil {
			return key, false, err
		}
	}
	if key, _, err = c.givenKey(); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the database has a master key, and %s is missing; %s", c.path(masterKeyFile), sameKeyHint)
	}
	return key, ours, err
}

// install gives a staged file its name unless that is taken, and reports whether it did.
func (s Storage) install(staged, file string) (bool, error) {
	lock := flock.New(s.path(file + ".lock"))
	if err := lock.Lock(); err != nil {
		return false, fmt.Errorf("write %s: %w", file, err)
	}
	defer os.Remove(lock.Path())
	defer lock.Close()
	if _, err := os.Stat(s.path(file)); err == nil {
		return false, os.Remove(staged)
	}
	defer s.syncFolder()
	return true, os.Rename(staged, s.path(file))
}
