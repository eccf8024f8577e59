package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Audit yields the recorded changes that match, newest first. An admin gets the
// changes of all accounts, unless it acts for one of them, as with [Client.For].
func (c *Client) Audit(ctx context.Context, filter api.AuditFilter) iter.Seq2[api.AuditEntry, error] {
	return walk(func(p api.Paging) (api.Page[api.AuditEntry], error) { return c.AuditPage(ctx, filter, p) })
}

// AuditPage returns one page of Audit.
func (c *Client) AuditPage(ctx context.Context, filter api.AuditFilter, paging api.Paging) (api.Page[api.AuditEntry], error) {
	r := route(http.MethodGet, "audit").page(paging).during(filter.Period).
		where("Account", filter.Account).where("Action", filter.Action).where("Object", filter.Object).
		where("Holder", filter.Holder).where("KeyId", filter.KeyID)
	return call[api.Page[api.AuditEntry]](ctx, c, r)
}
