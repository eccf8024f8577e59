package keyring_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"strings"
	"testing"

	"github.com/waggle/waggle/models/internal/keyring"
)

func key(fill byte) []byte { return bytes.Repeat([]byte{fill}, 32) }

func ring(t *testing.T, fill byte) *keyring.Keyring {
	t.Helper()
	k, err := keyring.New(key(fill))
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestAValueOpensOnlyUnchangedAndInItsAccount(t *testing.T) {
	k := ring(t, 1)
	sealed := k.Seal(7, []byte("secret"))
	if plain, err := k.Open(7, sealed); err != nil || string(plain) != "secret" {
		t.Fatalf("got %q and %v", plain, err)
	}
	if bytes.Contains(sealed, []byte("secret")) || bytes.Equal(sealed, k.Seal(7, []byte("secret"))) {
		t.Errorf("%q gives its value away", sealed)
	}
	if _, err := k.Open(8, sealed); err == nil {
		t.Error("it opened in another account")
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed[:i], sealed[i+1:]} {
			if _, err := k.Open(7, damaged); err == nil {
				t.Errorf("%q opened", damaged)
			}
		}
	}
}

func TestAnotherKeyIsNamed(t *testing.T) {
	sealed := ring(t, 1).Seal(7, []byte("secret"))
	_, err := ring(t, 2).Open(7, sealed)
	if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("encrypted with the key %x", sealed[3:8])) {
		t.Errorf("got %v", err)
	}
}

func TestAValueWithoutALabelOpens(t *testing.T) {
	block, err := aes.NewCipher(key(1))
	if err != nil {
		t.Fatal(err)
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		t.Fatal(err)
	}
	for _, nonce := range []string{"twelve bytes", "wk1 by luck."} {
		sealed := gcm.Seal([]byte(nonce), []byte(nonce), []byte("secret"), []byte("7"))
		if plain, err := ring(t, 1).Open(7, sealed); err != nil || string(plain) != "secret" {
			t.Errorf("with the nonce %q: got %q and %v", nonce, plain, err)
		}
	}
}
