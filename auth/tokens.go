package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

// The JWT audience tells tokens from tickets. A token authenticates calls. A ticket can only be exchanged for a token, and only once. Sign-in
// links carry tickets, since links end up in browser histories and logs.
const (
	tokenAudience  = "waggle"
	ticketAudience = "waggle sign-in"
)

// Claims are what a token says. Its subject is the key that it was made with.
type Claims struct {
	jwt.RegisteredClaims
	Scopes []string `json:"scopes"`
	// ActsFor is the id of the account for which an admin made the token, or 0.
	ActsFor int64 `json:"for,omitempty"`
	// Passwords is a keyed fingerprint of the password hashes. It invalidates the token when a password changes, and reveals nothing about it.
	Passwords string `json:"pwd"`
}

// Mint returns a token for p with some of its scopes. It expires with its key at the latest.
func (a *Authenticator) Mint(p Principal, scopes Scopes, expires time.Time) (string, error) {
	return a.sign(p, scopes, expires, tokenAudience)
}

// Ticket returns a ticket that Redeem exchanges, once, for a token with these scopes.
func (a *Authenticator) Ticket(p Principal, scopes Scopes, expires time.Time) (string, error) {
	return a.sign(p, scopes, expires, ticketAudience)
}

func (a *Authenticator) sign(p Principal, scopes Scopes, expires time.Time, audience string) (string, error) {
	key := a.store.SigningKeys()[0]
	claims := Claims{
		RegisteredClaims: jwt.RegisteredClaims{
			ID: rand.Text(), Subject: p.Key.String(), Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(p.NoLaterThanKey(expires)),
		},
		Scopes: scopes.Names(), Passwords: fingerprint(key, p),
	}
	if p.Acting {
		claims.ActsFor = p.AccountID
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(key)
}

func fingerprint(key []byte, p Principal) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(p.passwords[0] + " " + p.passwords[1]))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:12])
}

// Bearer checks a token. Its errors are ErrDenied or the database's.
func (a *Authenticator) Bearer(ctx context.Context, token string) (Principal, error) {
	p, err := a.remembered(ctx, "token "+token, func(ctx context.Context, _ Principal) (Principal, error) {
		return a.verify(ctx, token, tokenAudience)
	})
	if err == nil && !time.Now().Before(p.Token.ExpiresAt.Time) {
		return Principal{}, ErrDenied
	}
	return p, err
}

// StartSession records that p has signed in to the console, and returns the session's token.
func (a *Authenticator) StartSession(ctx context.Context, p Principal, expires time.Time) (string, error) {
	if err := a.store.Audit(aboutSession(ctx, p, api.ActionSessionStart), p.AccountID); err != nil {
		return "", err
	}
	return a.Mint(p, p.Scopes, expires)
}

func aboutSession(ctx context.Context, p Principal, action api.Action) context.Context {
	return models.Audited(ctx, models.Entry{Actor: p.Actor, Action: action})
}

// spend ends the token or ticket that p showed, on all nodes, and records why.
func (a *Authenticator) spend(ctx context.Context, p Principal, action api.Action) error {
	return a.store.SpendToken(aboutSession(ctx, p, action), p.AccountID, p.Token.ID, models.At(p.Token.ExpiresAt.Time))
}

// Redeem exchanges a ticket for a token, and returns the token and its expiry. The ticket cannot be used again. The address is the client's,
// for the audit trail.
func (a *Authenticator) Redeem(ctx context.Context, ticket, address string) (token string, expires time.Time, err error) {
	p, err := a.verify(ctx, ticket, ticketAudience)
	if err == nil {
		err = a.spend(ctx, p.From(api.ViaConsole, address), api.ActionSessionStart)
	}
	if _, refused := errors.AsType[models.RefusalError](err); refused {
		err = ErrDenied
	}
	if err != nil {
		return "", time.Time{}, err
	}
	token, err = a.Mint(p, p.Scopes, p.Token.ExpiresAt.Time)
	return token, p.Token.ExpiresAt.Time, err
}

// Revoke ends the session whose token p showed.
func (a *Authenticator) Revoke(ctx context.Context, p Principal) error {
	defer a.Changed()
	if err := a.spend(ctx, p, api.ActionSessionEnd); !errors.Is(err, models.ErrExists) {
		return err
	}
	return nil
}

// parse returns a token's claims, and the key that signed it. While the master key is being changed, that may be either of two.
func (a *Authenticator) parse(token, audience string) (claims *Claims, key []byte, err error) {
	for _, key = range a.store.SigningKeys() {
		claims = &Claims{}
		_, err = jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return key, nil },
			jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithAudience(audience), jwt.WithStrictDecoding())
		if !errors.Is(err, jwt.ErrTokenSignatureInvalid) {
			break
		}
	}
	return claims, key, err
}

func (a *Authenticator) verify(ctx context.Context, token, audience string) (Principal, error) {
	claims, signingKey, err := a.parse(token, audience)
	key, ok := models.ParseID(claims.Subject)
	if err != nil || !ok {
		return Principal{}, ErrDenied
	}
	login, err := a.store.LoginOf(ctx, key)
	if err != nil {
		return Principal{}, err
	}
	p, err := a.holderOf(ctx, login, claims.ActsFor)
	if err != nil {
		return Principal{}, err
	}
	spent, err := a.store.TokenSpent(ctx, claims.ID)
	if err != nil {
		return Principal{}, err
	}
	scopes, err := ParseScopes(claims.Scopes)
	if err != nil || spent || claims.Passwords != fingerprint(signingKey, p) || !p.Scopes.Allow(scopes) {
		return Principal{}, ErrDenied
	}
	a.uses.note(key, login.LastUsedAt)
	p.Scopes, p.Token = scopes, claims
	return p, nil
}

func (a *Authenticator) holderOf(ctx context.Context, login models.Login, actsFor int64) (Principal, error) {
	p, err := principalOf(login)
	if err != nil || actsFor == 0 {
		return p, err
	}
	account, err := a.store.Account(ctx, actsFor)
	return p.actingFor(account), err
}
