package gateway

import (
	"context"

	"github.com/waggle/waggle/auth"
)

// FailedSends counts the account's direct sends that have used up their
// attempts. The failed deliveries of webhooks are counted by Status.
func (g *Gateway) FailedSends(ctx context.Context, p auth.Principal) (int64, error) {
	return g.store.FailedSends(ctx, p.AccountID)
}
