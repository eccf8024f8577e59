// Package keyring encrypts values at rest with AES-256-GCM. A value is bound to
// its account, so that it opens in no other.
//
// A ciphertext is a label, a nonce, the encrypted value and a tag. The label
// names the format and the key, and is authenticated with the account. Values
// from before labels existed have none, and still open.
package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

const (
	// format is the start of every label. The key's id follows it.
	format    = "wk1"
	keyIDSize = 5
	labelSize = len(format) + keyIDSize
)

// Keyring seals and opens values. Its methods may be called concurrently.
type Keyring struct {
	aead  cipher.AEAD
	label []byte
}

// New returns the Keyring for a key of 32 bytes.
func New(key []byte) (*Keyring, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(slices.Concat([]byte("waggle key id "), key))
	return &Keyring{aead: aead, label: append([]byte(format), id[:keyIDSize]...)}, nil
}

// Seal encrypts a value of an account.
func (k *Keyring) Seal(account int64, plain []byte) []byte {
	return k.aead.Seal(bytes.Clone(k.label), nil, plain, boundTo(k.label, account)) //nolint:gosec // The AEAD makes its own nonce.
}

// Labelled reports whether a value says that this key sealed it.
func (k *Keyring) Labelled(sealed []byte) bool { return bytes.HasPrefix(sealed, k.label) }

// Open decrypts a value of an account. Every error means that the stored value is at fault.
func (k *Keyring) Open(account int64, sealed []byte) ([]byte, error) {
	if rest, labelled := bytes.CutPrefix(sealed, k.label); labelled {
		if plain, err := k.aead.Open(nil, nil, rest, boundTo(k.label, account)); err == nil {
			return plain, nil
		}
		return nil, errChanged
	}
	// A value without a label begins with its random nonce, which may look like another key's label.
	if plain, err := k.aead.Open(nil, nil, sealed, boundTo(nil, account)); err == nil {
		return plain, nil
	}
	if len(sealed) >= labelSize && bytes.HasPrefix(sealed, []byte(format)) {
		return nil, fmt.Errorf("it is encrypted with the key %x, and this node has the key %x", sealed[len(format):labelSize], k.label[len(format):])
	}
	return nil, errChanged
}

var errChanged = errors.New("it was changed after it was encrypted, or belongs to another account")

// boundTo returns the data that a ciphertext authenticates beside its value.
func boundTo(label []byte, account int64) []byte {
	return strconv.AppendInt(bytes.Clone(label), account, 10)
}
