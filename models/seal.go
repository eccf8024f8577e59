package models

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/waggle/waggle/models/internal/keyring"
)

// MasterKey is the root of everything that waggle encrypts or signs for itself.
type MasterKey [32]byte

// Derive returns the key for one purpose.
func (k MasterKey) Derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, k[:], nil, "waggle "+purpose, 32)
	if err != nil {
		panic(err) // Only for a length that SHA-256 cannot give.
	}
	return key
}

// ErrWrongKey says that the database belongs to another master key.
const ErrWrongKey RefusalError = "the database was set up with another master key"

const keyCheckSetting = "master_key_check"

// HasMasterKey reports whether the database is bound to a master key.
func (s *Store) HasMasterKey(ctx context.Context) (bool, error) {
	_, err := one[setting](ctx, s.read, where("name = ?", keyCheckSetting))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Unlock makes encrypted values usable, and binds a new database to the key.
// It must come before any concurrent use of the Store.
func (s *Store) Unlock(ctx context.Context, key MasterKey) error {
	check := hex.EncodeToString(key.Derive("check"))
	stored, err := s.settle(ctx, keyCheckSetting, check)
	if err != nil {
		return fmt.Errorf("check the master key: %w", err)
	}
	if stored != check {
		return ErrWrongKey
	}
	keys, err := keyring.New(key.Derive("encryption at rest"))
	if err != nil {
		return fmt.Errorf("prepare encryption: %w", err)
	}
	s.sealer = &sealer{keys}
	return nil
}

// sealer encrypts values, each bound to its account so that it opens in no other.
type sealer struct{ keys *keyring.Keyring }

func (s *sealer) seal(account int64, plain []byte) []byte { return s.keys.Seal(account, plain) }

// open returns ErrDamaged for a value that does not decrypt. Unlock has shown that the master key is right.
func (s *sealer) open(account int64, sealed []byte) ([]byte, error) {
	plain, err := s.keys.Open(account, sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: an encrypted value of account %d: %w", ErrDamaged, account, err)
	}
	return plain, nil
}
