package client

import (
	"context"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Holders lists the account's holders with their grants. A partner's key gets only its own.
func (c *Client) Holders(ctx context.Context) ([]api.Holder, error) {
	return items[api.Holder](ctx, c, route(http.MethodGet, "holders"))
}

// Holder returns one holder with its grant.
func (c *Client) Holder(ctx context.Context, name string) (api.Holder, error) {
	return call[api.Holder](ctx, c, route(http.MethodGet, "holders", name))
}

// PutHolder changes the members of a holder's grant that are set, and returns the holder.
func (c *Client) PutHolder(ctx context.Context, name string, req api.HolderRequest) (api.Holder, error) {
	return call[api.Holder](ctx, c, route(http.MethodPut, "holders", name).with(req))
}

// Preview returns the latest events that a webhook with these fields would get, as it would get them.
func (c *Client) Preview(ctx context.Context, req api.PreviewRequest) (api.Preview, error) {
	return call[api.Preview](ctx, c, route(http.MethodPost, "webhooks", "preview").with(req))
}
