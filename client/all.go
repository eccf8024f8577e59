package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Overview tells how the whole gateway is doing. Like the other calls across accounts, it needs the scope admin.
func (c *Client) Overview(ctx context.Context) (api.Overview, error) {
	return call[api.Overview](ctx, c, route(http.MethodGet, "all", "overview"))
}

// AllWebhooks yields the webhooks of all accounts that match, account by account.
func (c *Client) AllWebhooks(ctx context.Context, filter api.AllWebhooksFilter) iter.Seq2[api.AccountWebhook, error] {
	return walk(func(p api.Paging) (api.Page[api.AccountWebhook], error) { return c.AllWebhooksPage(ctx, filter, p) })
}

// AllWebhooksPage returns one page of AllWebhooks.
func (c *Client) AllWebhooksPage(ctx context.Context, filter api.AllWebhooksFilter, paging api.Paging) (api.Page[api.AccountWebhook], error) {
	return call[api.Page[api.AccountWebhook]](ctx, c, route(http.MethodGet, "all", "webhooks").
		where("State", string(filter.State)).where("Holder", filter.Holder).where("Origin", filter.Origin).page(paging))
}

// AllDeliveries yields the deliveries of all accounts that match, newest first.
func (c *Client) AllDeliveries(ctx context.Context, filter api.AllDeliveriesFilter) iter.Seq2[api.AccountDelivery, error] {
	return walk(func(p api.Paging) (api.Page[api.AccountDelivery], error) { return c.AllDeliveriesPage(ctx, filter, p) })
}

// AllDeliveriesPage returns one page of AllDeliveries.
func (c *Client) AllDeliveriesPage(ctx context.Context, filter api.AllDeliveriesFilter, paging api.Paging) (api.Page[api.AccountDelivery], error) {
	return call[api.Page[api.AccountDelivery]](ctx, c, route(http.MethodGet, "all", "deliveries").
		matching(filter.DeliveryFilter).where("Holder", filter.Holder).where("Origin", filter.Origin).page(paging))
}

// RetryAllDeliveries is RetryDeliveries in all accounts.
func (c *Client) RetryAllDeliveries(ctx context.Context, filter api.AllDeliveriesFilter) (int64, error) {
	return c.count(ctx, route(http.MethodPost, "all", "deliveries", "retry").with(filter))
}

// Find looks up an id among the things that the key may see, and returns its kind and its account.
func (c *Client) Find(ctx context.Context, id string) (api.Found, error) {
	return call[api.Found](ctx, c, route(http.MethodGet, "find", id))
}
