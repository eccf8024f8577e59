package gateway

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
)

const (
	defaultTokenSeconds = 60 * 60
	maxTokenSeconds     = 30 * 24 * 60 * 60

	// SignInPath is where the console takes a ticket, in the query parameter "ticket".
	SignInPath = "/console/enter"
)

// Token makes a token, and a link under baseURL that signs in to the console once.
func (g *Gateway) Token(ctx context.Context, p auth.Principal, request api.TokenRequest, baseURL string) (api.Token, error) {
	if p.Token != nil {
		return api.Token{}, Refuse(Forbidden, "a token cannot make another: call with the username, the password and the key")
	}
	scopes, err := auth.ParseScopes(request.Scopes)
	seconds := cmp.Or(request.TTLSeconds, defaultTokenSeconds)
	if err := cmp.Or(in("Scopes", err), in("TtlSeconds", checkRange(seconds, 1, maxTokenSeconds))); err != nil {
		return api.Token{}, err
	}
	switch {
	case !p.Scopes.Allow(scopes):
		return api.Token{}, Refuse(Forbidden, "Scopes: a token cannot have more scopes than its key, which lacks %s", strings.Join((scopes&^p.Scopes).Names(), " and "))
	case scopes == 0:
		scopes = defaultTokenScopes(p)
	}
	// A JWT counts whole seconds.
	expires := time.Now().Add(time.Duration(seconds)*time.Second + time.Second - 1).Truncate(time.Second).UTC()
	expires = p.NoLaterThanKey(expires)
	ctx = audited(ctx, p, api.ActionTokenCreate, "", detail("Scopes", scopes.Names()...), timeDetail("ExpiresAt", expires))
	if err := g.store.Audit(ctx, p.AccountID); err != nil {
		return api.Token{}, err
	}
	token, err := g.parts.Auth.Mint(p, scopes, expires)
	if err != nil {
		return api.Token{}, err
	}
	ticket, err := g.parts.Auth.Ticket(p, scopes, expires)
	return api.Token{Token: token, ExpiresAt: expires, ConsoleURL: baseURL + SignInPath + "?ticket=" + ticket}, err
}

// defaultTokenScopes returns the scopes of a token whose request names none. They never include admin: tokens are made to be handed on, and a
// careless request must not give away the whole gateway.
func defaultTokenScopes(p auth.Principal) auth.Scopes {
	switch {
	case p.Acting:
		return auth.Webhooks
	case p.Scopes.Allow(auth.Admin):
		return auth.WholeAccount
	default:
		return p.Scopes
	}
}

// ActFor returns an admin as acting for the account with a name.
func (g *Gateway) ActFor(ctx context.Context, p auth.Principal, name string) (auth.Principal, error) {
	if !p.Scopes.Allow(auth.Admin) {
		return p, Refuse(Forbidden, "%s: acting for an account needs the scope admin", api.HeaderAccount)
	}
	return g.actFor(ctx, p, name)
}

// PublishFor is ActFor for a call that publishes or sends, where the scope publish-any is enough.
func (g *Gateway) PublishFor(ctx context.Context, p auth.Principal, name string) (auth.Principal, error) {
	if err := Require(p, auth.PublishAny); err != nil {
		return p, in(api.HeaderAccount, err)
	}
	p.Scopes |= auth.Publish
	return g.actFor(ctx, p, name)
}

func (g *Gateway) actFor(ctx context.Context, p auth.Principal, name string) (auth.Principal, error) {
	if strings.TrimSpace(name) == "" {
		return p, in(api.HeaderAccount, invalid("it is empty: name the account to act for, or leave the header out"))
	}
	acting, err := g.parts.Auth.ActFor(ctx, p, name)
	return acting, notFound(err, "account", name)
}
