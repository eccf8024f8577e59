package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// earliestFor returns the time from which a caller may have events sent to a holder's
// webhooks. That is the time of the holder's first key, since what came before was not
// meant for it. It is 0 if the caller and the holder both see the whole account anyway.
func (g *Gateway) earliestFor(ctx context.Context, p auth.Principal, holderName string) (models.Millis, error) {
	keys, err := g.store.HolderKeys(ctx, p.AccountID, holderName)
	if err != nil {
		return 0, err
	}
	if p.Scopes.Allow(auth.WholeAccount) && slices.ContainsFunc(keys, seesWholeAccount) {
		return 0, nil
	}
	holder, err := g.store.Holder(ctx, p.AccountID, holderName)
	if errors.Is(err, models.ErrNotFound) {
		// Its last key was revoked by a version that did not remember holders yet.
		return 0, Refuse(Conflict, "the webhook's holder %q has no key: create one for it first", holderName)
	}
	return holder.FirstKey.CreatedAt(), err
}

func seesWholeAccount(key models.Key) bool {
	scopes, err := auth.ParseScopes(key.Scopes)
	return err == nil && scopes.Allow(auth.WholeAccount)
}
