package client

import (
	"context"
	"net/http"

	"github.com/waggle/waggle/api"
)

// CreateWebhook registers a webhook. Only this answer shows its secret. If the holder already has a webhook with that Name, that one is
// updated instead. It keeps its secret, which the answer shows as api.MaskedSecret, and every field that req leaves at its zero value.
// To resume it or to remove its description, use PatchWebhook.
func (c *Client) CreateWebhook(ctx context.Context, req api.WebhookRequest) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, route(http.MethodPost, "webhooks").with(req))
}

// Webhooks lists the webhooks that the key can see.
func (c *Client) Webhooks(ctx context.Context) ([]api.Webhook, error) {
	return call[[]api.Webhook](ctx, c, route(http.MethodGet, "webhooks"))
}

// Webhook returns one webhook.
func (c *Client) Webhook(ctx context.Context, id string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, route(http.MethodGet, "webhooks", id))
}

// UpdateWebhook replaces a webhook, as Billbee's PUT does. To change a part, use [Client.PatchWebhook].
func (c *Client) UpdateWebhook(ctx context.Context, id string, req api.WebhookRequest) error {
	return c.do(ctx, route(http.MethodPut, "webhooks", id).with(req))
}

// PatchWebhook changes the fields that are set, in one step, and returns the webhook.
func (c *Client) PatchWebhook(ctx context.Context, id string, patch api.WebhookPatch) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, route(http.MethodPatch, "webhooks", id).with(patch))
}

// PauseWebhook stops a webhook's deliveries. Its events wait until it is resumed.
func (c *Client) PauseWebhook(ctx context.Context, id string) error {
	_, err := c.PatchWebhook(ctx, id, api.WebhookPatch{IsPaused: new(true)})
	return err
}

// ResumeWebhook resumes a paused webhook, which then receives the events that waited for it.
func (c *Client) ResumeWebhook(ctx context.Context, id string) error {
	_, err := c.PatchWebhook(ctx, id, api.WebhookPatch{IsPaused: new(false)})
	return err
}

// DeleteWebhook deletes a webhook. The events that still wait for it are not sent.
func (c *Client) DeleteWebhook(ctx context.Context, id string) error {
	return c.do(ctx, route(http.MethodDelete, "webhooks", id))
}

// DeleteAllWebhooks deletes every webhook that the key can see.
func (c *Client) DeleteAllWebhooks(ctx context.Context) error {
	return c.do(ctx, route(http.MethodDelete, "webhooks"))
}

// Filters lists the names that a webhook can subscribe to.
func (c *Client) Filters(ctx context.Context) ([]api.Filter, error) {
	return call[[]api.Filter](ctx, c, route(http.MethodGet, "webhooks", "filters"))
}

// WebhookStatus tells whether a webhook keeps up.
func (c *Client) WebhookStatus(ctx context.Context, id string) (api.WebhookStatus, error) {
	return call[api.WebhookStatus](ctx, c, route(http.MethodGet, "webhooks", id, "status"))
}

// TestWebhook sends a test event now. A receiver's failure is in the result, not in the error.
func (c *Client) TestWebhook(ctx context.Context, id string, req api.TestRequest) (api.TestResult, error) {
	return call[api.TestResult](ctx, c, route(http.MethodPost, "webhooks", id, "test").with(req))
}

// RotateSecret gives a webhook a new secret and returns it.
func (c *Client) RotateSecret(ctx context.Context, id string) (string, error) {
	answer, err := call[api.NewSecret](ctx, c, route(http.MethodPost, "webhooks", id, "secret"))
	return answer.Secret, err
}

// Replay sends retained events to a webhook again, and returns how many.
func (c *Client) Replay(ctx context.Context, id string, req api.ReplayRequest) (int64, error) {
	return c.count(ctx, route(http.MethodPost, "webhooks", id, "replay").with(req))
}

// Skip drops a webhook's backlog and cancels its pending retries.
func (c *Client) Skip(ctx context.Context, id string, req api.SkipRequest) (api.Skipped, error) {
	return call[api.Skipped](ctx, c, route(http.MethodPost, "webhooks", id, "skip").with(req))
}

func (c *Client) count(ctx context.Context, r request) (int64, error) {
	answer, err := call[api.Count](ctx, c, r)
	return answer.Count, err
}
