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

// MasterKeys are the keys that a node or a command is given, in base64.
type MasterKeys struct {
	// MasterKey is empty if the key is in the data folder.
	MasterKey string
	// OldMasterKey is set while the key is being changed.
	OldMasterKey string
}

// unlock finds the master key, or makes one for a database that has none yet.
func (c Config) unlock(ctx context.Context, store *models.Store) error {
	key, from, err := c.givenKey(c.MasterKeys)
	generated := errors.Is(err, fs.ErrNotExist)
	if generated {
		key, generated, err = c.generateKey(ctx, store)
	}
	if err != nil {
		return err
	}
	err = unlockWith(ctx, store, key, from, c.OldMasterKey)
	switch {
	case errors.Is(err, errNotItsKey) && generated:
		// Another node set the database's key first, so the one just generated is useless and its file is removed.
		return errors.Join(fmt.Errorf("another node has just set the database's master key; %s", sameKeyHint), os.Remove(from))
	case err != nil:
		return err
	case generated:
		c.Log.Info("made the master key; keep a copy with your backups", "file", from)
	case store.NeedsOldKey():
		c.Log.Warn("the database still needs the old master key: once every node has both keys, run `waggle rekey`")
	case c.OldMasterKey != "":
		c.Log.Warn("the database does not need the old master key: leave --old-master-key out, which also ends the tokens that it signed")
	}
	return nil
}

var errNotItsKey = errors.New("is not this database's")

// unlockWith unlocks a store, and words a refusal for the operator. from says where the key was found, and oldText may be empty.
func unlockWith(ctx context.Context, store *models.Store, key models.MasterKey, from, oldText string) error {
	var old []models.MasterKey
	if oldText != "" {
		oldKey, err := parseKey(oldText, "--old-master-key")
		if err != nil {
			return err
		}
		if oldKey == key {
			return fmt.Errorf("--old-master-key is the same as the master key in %s: give a new one as --master-key, as `openssl rand -base64 32` prints it", from)
		}
		old = append(old, oldKey)
	}
	err := store.Unlock(ctx, key, old...)
	switch {
	case errors.Is(err, models.ErrWrongKey) && oldText != "":
		return fmt.Errorf("the master key in %s %w, and neither is --old-master-key: that must be the key that the nodes have had so far", from, errNotItsKey)
	case errors.Is(err, models.ErrWrongKey):
		return fmt.Errorf("the master key in %s %w; %s. A new key needs the one before it as --old-master-key until `waggle rekey` has finished", from, errNotItsKey, sameKeyHint)
	case errors.Is(err, models.ErrOldKeyNeeded):
		return fmt.Errorf("%w: give the key before it as --old-master-key, and run `waggle rekey` again", err)
	default:
		return err
	}
}

// givenKey returns the master key, and the flag or the file that has it.
func (s Storage) givenKey(keys MasterKeys) (key models.MasterKey, from string, err error) {
	text := keys.MasterKey
	from = "--master-key"
	if text == "" {
		from = s.path(masterKeyFile)
		text, err = readText(from)
		if err != nil {
			return key, from, err
		}
	}
	key, err = parseKey(text, from)
	return key, from, err
}

func parseKey(text, from string) (key models.MasterKey, err error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != len(key) {
		return key, fmt.Errorf("the master key in %s must be the base64 of 32 bytes, as `openssl rand -base64 32` prints it", from)
	}
	return models.MasterKey(raw), nil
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

// generateKey makes a master key for a database that has none, and writes it to disk before returning. If a node with the same data folder has
// just written one, that key is used instead, and ours is false.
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
	if key, _, err = c.givenKey(c.MasterKeys); errors.Is(err, fs.ErrNotExist) {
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
