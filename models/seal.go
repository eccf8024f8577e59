package models

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/keyring"
)

// MasterKey is the root of everything that waggle encrypts or signs for itself.
type MasterKey [32]byte

// derive returns the key for one purpose.
func (k MasterKey) derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, k[:], nil, "waggle "+purpose, 32)
	if err != nil {
		panic(err) // Only for a length that SHA-256 cannot give.
	}
	return key
}

// These say that the master keys of a Store do not open all that is in the database.
var (
	// ErrWrongKey says that the database seals with another key.
	ErrWrongKey = errors.New("the database has another master key")
	// ErrOldKeyNeeded says that the key was changed, and that values may still be sealed with the one before.
	ErrOldKeyNeeded = errors.New("the change of the master key has not finished")
)

// These settings hold key checks. A check is a value derived from a master key, which identifies the key without revealing it.
const (
	// keyCheckSetting names the key that seals and signs.
	keyCheckSetting = "master_key_check"
	// oldKeyCheckSetting names the key before it, until nothing is sealed with that one.
	oldKeyCheckSetting = "old_master_key_check"
	// retiredKeyCheckSetting names the key that the latest finished Rekey replaced.
	retiredKeyCheckSetting = "retired_master_key_check"
	// nodeKeysSetting names the keys of the node that last served from a SQLite file.
	nodeKeysSetting = "node_key_checks"
)

// keyChoiceHolds is how long a Store goes on sealing with a key before it must ask the database again.
const keyChoiceHolds = 2 * time.Second

// heldKey is a master key that a Store was given, in the forms in which it is used.
type heldKey struct {
	check   string
	sealing *keyring.Keyring
	signing []byte
}

// sealer encrypts ("seals") and decrypts ("opens") values. Each is bound to its account, so that it opens in no other.
//
// It opens with any of its keys, but seals only with the one that the database names. So a node that was
// given a new key does not seal with it until Rekey switches over, when all nodes can read the result.
type sealer struct {
	// keys are the master keys that the Store was given. The first is that of --master-key.
	keys   []*heldKey
	choice atomic.Pointer[keyChoice]
}

// keyChoice is what the database said of its master keys.
type keyChoice struct {
	current *heldKey
	// previous is nil unless a change of the key is unfinished.
	previous *heldKey
	askedAt  time.Time
}

// HasMasterKey reports whether the database is bound to a master key.
func (s *Store) HasMasterKey(ctx context.Context) (bool, error) {
	_, err := one[setting](ctx, s.read, where("name = ?", keyCheckSetting))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Unlock makes encrypted values usable, and binds a new database to the key. While
// the key is being changed, it needs the old one too. It must come before any concurrent use of the Store.
func (s *Store) Unlock(ctx context.Context, key MasterKey, old ...MasterKey) error {
	s.sealer = &sealer{}
	for _, given := range append([]MasterKey{key}, old...) {
		sealing, err := keyring.New(given.derive("encryption at rest"))
		if err != nil {
			return fmt.Errorf("prepare encryption: %w", err)
		}
		held := &heldKey{check: hex.EncodeToString(given.derive("check")), sealing: sealing, signing: given.derive("tokens")}
		s.sealer.keys = append(s.sealer.keys, held)
	}
	if _, err := s.settle(ctx, keyCheckSetting, s.sealer.keys[0].check); err != nil {
		return fmt.Errorf("check the master key: %w", err)
	}
	if _, err := s.chooseKey(ctx); err != nil {
		return err
	}
	// Record which keys this node has, for Rekey. On MySQL a node does that in Join.
	if s.serves && !s.Shared() {
		return use(ctx, s.write, func(db *gorm.DB) error { return putSetting(db, nodeKeysSetting, s.keyChecks()) })
	}
	return nil
}

// keyChecks lists the checks of the Store's keys.
func (s *Store) keyChecks() string {
	if s.sealer == nil {
		return ""
	}
	var checks []string
	for _, key := range s.sealer.keys {
		checks = append(checks, key.check)
	}
	return strings.Join(checks, " ")
}

// chooseKey asks the database which key seals now.
func (s *Store) chooseKey(ctx context.Context) (choice *keyChoice, err error) {
	err = use(ctx, s.pulse, func(db *gorm.DB) error {
		choice, err = s.sealer.readChoice(db)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.sealer.choice.Store(choice)
	return choice, nil
}

func (s *sealer) readChoice(db *gorm.DB) (*keyChoice, error) {
	choice := &keyChoice{askedAt: time.Now()}
	var settings []setting
	if err := db.Order("name").Find(&settings, "name IN (?, ?)", keyCheckSetting, oldKeyCheckSetting).Error; err != nil {
		return nil, fmt.Errorf("check the master key: %w", err)
	}
	unfinished := false
	for _, stored := range settings {
		if stored.Name == keyCheckSetting {
			choice.current = s.keyWith(stored.Value)
		} else {
			choice.previous = s.keyWith(stored.Value)
			unfinished = true
		}
	}
	switch {
	case choice.current == nil:
		return nil, ErrWrongKey
	case unfinished && choice.previous == nil:
		return nil, ErrOldKeyNeeded
	default:
		return choice, nil
	}
}

// keyWith returns the key that has a check, or nil.
func (s *sealer) keyWith(check string) *heldKey {
	i := slices.IndexFunc(s.keys, func(key *heldKey) bool { return key.check == check })
	if i < 0 {
		return nil
	}
	return s.keys[i]
}

// NeedsOldKey reports whether the database needed one of the old keys of Unlock when it was last asked.
func (s *Store) NeedsOldKey() bool {
	choice := s.sealer.choice.Load()
	return choice.current != s.sealer.keys[0] || choice.previous != nil
}

// SigningKeys returns the key that signs new tokens, followed by any other whose tokens are still accepted.
func (s *Store) SigningKeys() [][]byte {
	current := s.sealer.choice.Load().current
	keys := [][]byte{current.signing}
	for _, key := range s.sealer.keys {
		if key != current {
			keys = append(keys, key.signing)
		}
	}
	return keys
}

// seal encrypts a value that the transaction will store. Only transactions seal, and Rekey waits for them to end, so it knows when the last
// value under an old key has been written.
func (t *txn) seal(account int64, plain []byte) ([]byte, error) {
	choice := t.store.sealer.choice.Load()
	// Watch normally keeps the choice fresh. It is this old if the node was frozen or cut off from the database.
	if time.Since(choice.askedAt) > keyChoiceHolds {
		var err error
		choice, err = t.store.chooseKey(t.db.Statement.Context)
		if err != nil {
			return nil, err
		}
	}
	return choice.current.sealing.Seal(account, plain), nil
}

// open decrypts a value. If no key opens it, it returns ErrDamaged, since Unlock has shown that the master keys are right.
func (s *sealer) open(account int64, sealed []byte) ([]byte, error) {
	// If no key opens the value, the error of the key that its label names explains it best.
	var failure error
	for _, key := range s.keys {
		plain, err := key.sealing.Open(account, sealed)
		if err == nil {
			return plain, nil
		}
		if failure == nil || key.sealing.Labelled(sealed) {
			failure = err
		}
	}
	return nil, fmt.Errorf("%w: an encrypted value of account %d: %w", ErrDamaged, account, failure)
}
