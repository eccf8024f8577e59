package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
)

// These are the Argon2id settings that need the least memory among the equally strong ones that OWASP recommends.
const (
	argonKiB    = 7 << 10
	argonPasses = 5
	argonParams = "m=%d,t=%d,p=1"
)

// HashPassword returns a slow hash in the PHC string format.
func HashPassword(password string) string {
	salt := make([]byte, 16)
	rand.Read(salt)
	return hashWith(password, salt, argonKiB, argonPasses)
}

func hashWith(password string, salt []byte, memory, passes uint32) string {
	sum := argon2.IDKey([]byte(password), salt, passes, memory, 1, 32)
	return fmt.Sprintf("$argon2id$v=%d$"+argonParams+"$%s$%s", argon2.Version, memory, passes,
		base64.RawStdEncoding.EncodeToString(salt), base64.RawStdEncoding.EncodeToString(sum))
}

// PasswordMatches reports whether a hash was made of this password. It is as slow as HashPassword.
func PasswordMatches(password, hash string) bool {
	parts := strings.Split(hash, "$")
	if len(parts) != 6 {
		return false
	}
	var memory, passes uint32
	if _, err := fmt.Sscanf(parts[3], argonParams, &memory, &passes); err != nil || passes == 0 {
		return false
	}
	salt, err := base64.RawStdEncoding.DecodeString(parts[4])
	return err == nil && subtle.ConstantTimeCompare([]byte(hashWith(password, salt, memory, passes)), []byte(hash)) == 1
}

// HashKey returns the fast hash under which an API key is stored.
func HashKey(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}
