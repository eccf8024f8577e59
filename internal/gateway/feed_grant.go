package gateway

import (
	"context"
	"time"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/fresh"
	"github.com/waggle/waggle/models"
)

const (
	// feedGrantFor is how long the feed relies on what it has read of a holder.
	feedGrantFor = time.Second
	// maxFeedGrants bounds the holders that are remembered.
	maxFeedGrants = 10000
)

type holderKey struct {
	account int64
	name    string
}

// feedGrant returns the caller's grant as grantOf does, but caches it
// for feedGrantFor, so that a holder's many feed calls share one query.
func (g *Gateway) feedGrant(ctx context.Context, p auth.Principal) (*models.Grant, error) {
	if p.Scopes.Allow(auth.Read) {
		return g.grantOf(ctx, p)
	}
	grant := new(fresh.Value[*models.Grant])
	if known, found, _ := g.feedGrants.PeekOrAdd(holderKey{p.AccountID, p.Holder}, grant); found {
		grant = known
	}
	return grant.Since(time.Now().Add(-feedGrantFor), func() (*models.Grant, error) {
		return g.grantOf(context.WithoutCancel(ctx), p)
	})
}
