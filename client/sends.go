package client

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Send queues a direct send and returns the id of its delivery. It tries again as Publish does.
func (c *Client) Send(ctx context.Context, req api.SendRequest) (string, error) {
	if !c.once && req.IdempotencyKey == "" {
		req.IdempotencyKey = rand.Text()
	}
	sent, err := insist[api.Sent](ctx, c, route(http.MethodPost, "sends").with(req))
	return sent.ID, err
}

// Secrets lists the named secrets, without their values.
func (c *Client) Secrets(ctx context.Context) ([]api.Secret, error) {
	return items[api.Secret](ctx, c, route(http.MethodGet, "secrets"))
}

// PutSecret stores a named secret with which direct sends can be signed.
func (c *Client) PutSecret(ctx context.Context, name string, req api.SecretRequest) (api.Secret, error) {
	return call[api.Secret](ctx, c, route(http.MethodPut, "secrets", name).with(req))
}

// DeleteSecret removes a module's named secret. With an empty module, it removes the secret of that name that all modules share.
func (c *Client) DeleteSecret(ctx context.Context, name, module string) error {
	return c.do(ctx, route(http.MethodDelete, "secrets", name).where("Module", module))
}
