package client

import (
	"context"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Sources lists the relays from Billbee.
func (c *Client) Sources(ctx context.Context) ([]api.Source, error) {
	return items[api.Source](ctx, c, route(http.MethodGet, "sources"))
}

// PutSource sets up a relay. Register the answer's URL at Billbee, with the same secret.
func (c *Client) PutSource(ctx context.Context, name string, req api.SourceRequest) (api.Source, error) {
	return call[api.Source](ctx, c, route(http.MethodPut, "sources", name).with(req))
}

// DeleteSource removes a relay.
func (c *Client) DeleteSource(ctx context.Context, name string) error {
	return c.do(ctx, route(http.MethodDelete, "sources", name))
}
