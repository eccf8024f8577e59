package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Deliveries yields the deliveries that match, newest first.
func (c *Client) Deliveries(ctx context.Context, filter api.DeliveryFilter) iter.Seq2[api.Delivery, error] {
	return walk(func(p api.Paging) (api.Page[api.Delivery], error) { return c.DeliveriesPage(ctx, filter, p) })
}

// DeliveriesPage returns one page of Deliveries.
func (c *Client) DeliveriesPage(ctx context.Context, filter api.DeliveryFilter, paging api.Paging) (api.Page[api.Delivery], error) {
	return call[api.Page[api.Delivery]](ctx, c, route(http.MethodGet, "deliveries").matching(filter).page(paging))
}

func (r request) matching(filter api.DeliveryFilter) request {
	return r.where("WebhookId", filter.WebhookID).where("State", string(filter.State)).where("Label", filter.Label).during(filter.Period)
}

// Delivery returns a delivery with its body and its attempts.
func (c *Client) Delivery(ctx context.Context, id string) (api.DeliveryDetail, error) {
	return call[api.DeliveryDetail](ctx, c, route(http.MethodGet, "deliveries", id))
}

// RetryDelivery asks for one more attempt now, under the same id.
func (c *Client) RetryDelivery(ctx context.Context, id string) (int64, error) {
	return c.count(ctx, route(http.MethodPost, "deliveries", id, "retry"))
}

// SplitDelivery replaces a batch that the receiver rejects by two halves with new ids. A receiver that has processed the batch without saying
// so gets its events twice.
func (c *Client) SplitDelivery(ctx context.Context, id string) error {
	_, err := c.count(ctx, route(http.MethodPost, "deliveries", id, "retry").with(api.RetryRequest{Split: true}))
	return err
}

// RetryDeliveries retries every delivery that matches, and returns their number. Without a State
// in the filter, it retries the pending and failed ones. It never retries the test of a webhook.
func (c *Client) RetryDeliveries(ctx context.Context, filter api.DeliveryFilter) (int64, error) {
	return c.count(ctx, route(http.MethodPost, "deliveries", "retry").with(filter))
}

// CancelDeliveries cancels the deliveries that match the filter, and returns how many it cancelled.
func (c *Client) CancelDeliveries(ctx context.Context, filter api.DeliveryFilter) (int64, error) {
	return c.count(ctx, route(http.MethodPost, "deliveries", "cancel").with(filter))
}

// EraseDelivery erases a direct send's payload and responses.
func (c *Client) EraseDelivery(ctx context.Context, id string) error {
	return c.do(ctx, route(http.MethodDelete, "deliveries", id))
}
