package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// Rekey re-encrypts with the new master key everything that the database holds under the old one. Nodes may run meanwhile.
func (s Storage) Rekey(ctx context.Context, store *models.Store, keys MasterKeys, progress func(table string, done models.Rekeyed)) (models.Rekeyed, error) {
	key, from, err := s.givenKey(keys)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("give the new key as --master-key or WAGGLE_MASTER_KEY, or put it into %s", from)
	}
	if err != nil {
		return models.Rekeyed{}, err
	}
	if err := s.requireMasterKey(ctx, store); err != nil {
		return models.Rekeyed{}, err
	}
	if err := unlockWith(ctx, store, key, from, keys.OldMasterKey); err != nil {
		return models.Rekeyed{}, err
	}
	if err := s.checkNodesHaveKey(ctx, store); err != nil {
		return models.Rekeyed{}, err
	}
	done, err := store.Rekey(ctx, auth.Operator().Actor, progress)
	if errors.Is(err, models.ErrNoSuchChange) {
		err = fmt.Errorf("the database is encrypted with the key in %s already, and --old-master-key is not the key that it had before: "+
			"are the two swapped? Nothing was changed, so keep the key in %[1]s", from)
	}
	return done, err
}

func (s Storage) requireMasterKey(ctx context.Context, store *models.Store) error {
	bound, err := store.HasMasterKey(ctx)
	if err == nil && !bound {
		return errors.New("no node has used this database, so it has no master key to change: give the gateway's --data or --database")
	}
	return err
}

// checkNodesHaveKey refuses to go on while a node runs that could not read what the new key seals.
func (s Storage) checkNodesHaveKey(ctx context.Context, store *models.Store) error {
	lacking, err := store.NodesLackingKey(ctx)
	if err != nil || lacking == 0 {
		return err
	}
	const advice = "Nothing was changed. First restart %s with --master-key NEW --old-master-key OLD"
	if store.Shared() {
		return fmt.Errorf("the new master key is missing on %d of the running nodes. "+advice+"; one that was killed counts as running for 10 s", lacking, "each")
	}
	unlock, err := s.Lock()
	if errors.Is(err, errFolderInUse) {
		return fmt.Errorf("the running node does not have the new master key. "+advice, "it")
	}
	if err != nil {
		return err
	}
	return unlock()
}

// StaleKeyFile returns the path of master.key if it exists and does not hold the master key that was given.
func (s Storage) StaleKeyFile(keys MasterKeys) (path string, stale bool) {
	given, _, _ := s.givenKey(keys) // Rekey has already read this key without an error.
	inFile, path, err := s.givenKey(MasterKeys{})
	return path, err == nil && inFile != given
}
