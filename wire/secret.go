package wire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"unicode/utf8"
)

const (
	secretPrefix = "whsec_"

	minSecretLength        = 32
	maxBillbeeSecretLength = 64
	maxSecretLength        = 256
)

// NewSecret returns a random secret that every format accepts.
func NewSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return secretPrefix + base64.StdEncoding.EncodeToString(key[:])
}

func checkLength(secret string, most int) error {
	if n := utf8.RuneCountInString(secret); n < minSecretLength || n > most {
		return fmt.Errorf("the Secret must have %d to %d characters, not %d: change it, or leave it out to have one generated",
			minSecretLength, most, n)
	}
	return nil
}

// mac is the HMAC-SHA256 of prefix followed by body.
func mac(key []byte, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, key)
	scratch := append(make([]byte, 0, max(len(prefix), sha256.Size)), prefix...)
	h.Write(scratch)
	h.Write(body)
	return h.Sum(scratch[:0])
}
