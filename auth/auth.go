// Package auth tells who is calling: by username, password and API key, or by token.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

// OwnerHolder is the name of the holder to whom an account's first key belongs.
const OwnerHolder = api.OwnerHolder

const (
	// TrustFor is how long accepted credentials are cached before they are checked against the database again.
	TrustFor = 3 * time.Second
	// maxRemembered bounds each of the caches.
	maxRemembered = 50000
)

// ErrDenied is returned for wrong credentials. It does not reveal which part of them was wrong.
var ErrDenied = errors.New("the credentials are wrong")

// ExpiredError is the answer to credentials that are right, but whose key has expired.
type ExpiredError struct{ At time.Time }

func (e *ExpiredError) Error() string { return "the key expired at " + e.At.Format(time.RFC3339) }

// Principal is a caller whose credentials were accepted.
type Principal struct {
	// AccountID and Account are those of the account that the caller acts for.
	AccountID int64
	Account   string
	Holder    string
	Scopes    Scopes
	// Lent holds the scopes that were added to Scopes so that a key with the
	// scope read can see the whole account. The key itself does not have them.
	Lent Scopes
	// Acting is set if the caller is an admin who chose that account by name.
	Acting bool
	// Token holds the claims of the caller's bearer token. It is nil for a caller without one.
	Token *Claims

	// Key is the id of the API key that the caller presented, or of the key with which its token was made.
	Key models.ID
	// Actor identifies the caller in the audit trail. Its Via and Address are set by From.
	Actor models.Actor
	// keyExpiresAt is 0 for a key that never expires.
	keyExpiresAt models.Millis

	// passwords has two password hashes: of the key's account, and of the account acted for.
	// A token ends when either changes.
	passwords [2]string
}

// SeesAllAccounts reports whether the caller is an admin who has not chosen an account to act for.
func (p Principal) SeesAllAccounts() bool { return p.Scopes.Allow(Admin) && !p.Acting }

// From returns a copy of p that records, for the audit trail, the interface and the IP address from which the request came.
func (p Principal) From(via api.Via, address string) Principal {
	p.Actor.Via = via
	p.Actor.Address = address
	return p
}

// NoLaterThanKey caps a token's expiry at that of the caller's key, rounded down to a whole second, so that no token outlives its key.
func (p Principal) NoLaterThanKey(at time.Time) time.Time {
	if p.keyExpiredBy(at) {
		return p.keyExpiresAt.Time().Truncate(time.Second)
	}
	return at
}

func (p Principal) keyExpiredBy(at time.Time) bool {
	return p.keyExpiresAt != 0 && p.keyExpiresAt <= models.At(at)
}

// Operator returns the principal for direct access to the database, as by `waggle account` or by a node that is starting.
func Operator() Principal {
	return Principal{Scopes: All, Actor: models.Actor{Via: api.ViaDatabase}}
}

// Credentials are the username, password and API key that a caller presents.
type Credentials struct {
	Username, Password, APIKey string
	// Address returns the client's IP address. It is called only to count or limit wrong passwords.
	Address func() string
}

// Authenticator checks credentials and makes tokens.
type Authenticator struct {
	store *models.Store

	accepted *lru.Cache[[32]byte, acceptance]
	// generation rises with each change to accounts or keys on this node.
	generation atomic.Int64
	checks     singleflight.Group
	hashing    *semaphore.Weighted
	guesses    *guesses
	uses       uses
}

type acceptance struct {
	principal  Principal
	at         time.Time
	generation int64
}

// New returns an Authenticator for a store that is unlocked.
func New(store *models.Store) *Authenticator {
	accepted, _ := lru.New[[32]byte, acceptance](maxRemembered) // The size is positive.
	return &Authenticator{
		store: store, accepted: accepted,
		hashing: semaphore.NewWeighted(int64(max(runtime.NumCPU()/2, 1))), guesses: newGuesses(),
	}
}

// Changed invalidates this node's cached credentials after a change to accounts or keys. Other nodes notice the change within TrustFor.
func (a *Authenticator) Changed() { a.generation.Add(1) }

// Basic checks a username, a password and an API key. Its errors are ErrDenied, a *LockedError, an *ExpiredError, or the database's.
func (a *Authenticator) Basic(ctx context.Context, c Credentials) (Principal, error) {
	if err := a.guesses.locked(c); err != nil {
		return Principal{}, err
	}
	shown := strconv.Itoa(len(c.Username)) + ":" + strconv.Itoa(len(c.APIKey)) + ":" + c.Username + c.APIKey + c.Password
	p, err := a.remembered(ctx, shown, func(ctx context.Context, earlier Principal) (Principal, error) {
		// The key is checked before the password, so that a caller without a valid key cannot make the node run the slow hash.
		login, err := a.findLogin(ctx, c, earlier.Key)
		if err == nil && login.PasswordHash != earlier.passwords[0] {
			err = a.checkPassword(ctx, c, login.PasswordHash)
		}
		if err != nil {
			return Principal{}, err
		}
		return a.admit(login)
	})
	// The key may have expired since it was remembered.
	if err == nil && p.keyExpiredBy(time.Now()) {
		return Principal{}, &ExpiredError{p.keyExpiresAt.Time()}
	}
	return p, err
}

// findLogin returns the key that the credentials name. earlier is the id that it had at their last check, if there was one.
func (a *Authenticator) findLogin(ctx context.Context, c Credentials, earlier models.ID) (models.Login, error) {
	if earlier != (models.ID{}) {
		// A key that is gone may have been made again, with the same value and a new id.
		if login, err := a.store.LoginOf(ctx, earlier); !errors.Is(err, models.ErrNotFound) {
			return login, err
		}
	}
	return a.store.Login(ctx, c.Username, HashKey(c.APIKey))
}

func (a *Authenticator) checkPassword(ctx context.Context, c Credentials, hash string) error {
	if err := a.hashing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.hashing.Release(1)
	// The limit is checked again, because concurrent guesses may have reached it while this one waited for its turn to hash.
	if err := a.guesses.locked(c); err != nil {
		return err
	}
	if !PasswordMatches(c.Password, hash) {
		a.guesses.add(c)
		return ErrDenied
	}
	return nil
}

// remembered caches the result of check for TrustFor, under the credentials that were
// shown. Callers who show the same ones at the same time share one check. check is given
// its previous result, so that it can skip the slow hash while the password is unchanged.
func (a *Authenticator) remembered(ctx context.Context, shown string, check func(context.Context, Principal) (Principal, error)) (Principal, error) {
	sum, generation := sha256.Sum256([]byte(shown)), a.generation.Load()
	// Peek takes only a read lock, where Get would take the write lock. An
	// entry in use is still not evicted, since each check adds it again.
	earlier, found := a.accepted.Peek(sum)
	if found && earlier.generation == generation && time.Since(earlier.at) < TrustFor {
		return earlier.principal, nil
	}
	checked, err, _ := a.checks.Do(string(sum[:])+strconv.FormatInt(generation, 10), func() (any, error) {
		asked := time.Now()
		p, err := check(context.WithoutCancel(ctx), earlier.principal)
		if err == nil {
			a.accepted.Add(sum, acceptance{p, asked, generation})
		}
		return p, err
	})
	if errors.Is(err, models.ErrNotFound) {
		err = ErrDenied
	}
	p, _ := checked.(Principal)
	return p, err
}

// admit returns the caller who has shown the right password for a key, and counts that as a use unless the key has expired.
func (a *Authenticator) admit(login models.Login) (Principal, error) {
	p, err := principalOf(login)
	if err == nil && !p.keyExpiredBy(time.Now()) {
		a.uses.note(p.Key, login.LastUsedAt)
	}
	return p, err
}

func principalOf(login models.Login) (Principal, error) {
	scopes, err := ParseScopes(login.Scopes)
	return Principal{
		AccountID: login.AccountID, Account: login.AccountName, Holder: login.Holder, Scopes: scopes,
		Key: login.ID, keyExpiresAt: login.ExpiresAt, passwords: [2]string{login.PasswordHash},
		Actor: models.Actor{KeyID: login.ID, KeyAccount: login.AccountName, Holder: login.Holder},
	}, err
}

// ActFor returns the principal with which an admin acts as the owner of the named account. It returns models.ErrNotFound if there is no such
// account.
func (a *Authenticator) ActFor(ctx context.Context, admin Principal, name string) (Principal, error) {
	owner, err := a.remembered(ctx, "account "+name, func(ctx context.Context, _ Principal) (Principal, error) {
		account, err := a.store.AccountNamed(ctx, name)
		return Principal{}.actingFor(account), err
	})
	if errors.Is(err, ErrDenied) {
		err = models.ErrNotFound
	}
	if err != nil {
		return Principal{}, err
	}
	return admin.actingFor(models.Account{ID: owner.AccountID, Name: owner.Account, PasswordHash: owner.passwords[1]}), nil
}

func (p Principal) actingFor(account models.Account) Principal {
	if account.ID != p.AccountID {
		p.Holder = OwnerHolder
	}
	p.AccountID, p.Account, p.Acting, p.passwords[1] = account.ID, account.Name, true, account.PasswordHash
	return p
}
