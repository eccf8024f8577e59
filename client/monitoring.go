package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Alerts yields what the administrators were told, newest first.
func (c *Client) Alerts(ctx context.Context) iter.Seq2[api.Alert, error] {
	return walk(func(p api.Paging) (api.Page[api.Alert], error) { return c.AlertsPage(ctx, p) })
}

// AlertsPage returns one page of Alerts.
func (c *Client) AlertsPage(ctx context.Context, paging api.Paging) (api.Page[api.Alert], error) {
	return call[api.Page[api.Alert]](ctx, c, route(http.MethodGet, "alerts").page(paging))
}

// TestAlerts tries each alert channel. It needs the scope admin.
func (c *Client) TestAlerts(ctx context.Context) ([]api.ChannelResult, error) {
	return items[api.ChannelResult](ctx, c, route(http.MethodPost, "alerts", "test"))
}

// Health returns nil if the node can store an event. It needs no credentials.
func (c *Client) Health(ctx context.Context) error {
	return c.do(ctx, request{method: http.MethodGet, path: "/healthz"})
}

// Metrics returns the node's metrics as Prometheus text. It needs the scope admin.
func (c *Client) Metrics(ctx context.Context) (string, error) {
	text, err := c.fetch(ctx, request{method: http.MethodGet, path: "/metrics"})
	return string(text), err
}

// OpenAPI returns the API's description, as JSON.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.fetch(ctx, request{method: http.MethodGet, path: "/openapi.json"})
}
