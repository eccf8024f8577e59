package client

import (
	"context"
	"net/http"

	"github.com/waggle/waggle/api"
)

// Accounts lists the accounts. Like all calls on accounts and keys, it needs the scope admin.
func (c *Client) Accounts(ctx context.Context) ([]api.Account, error) {
	return items[api.Account](ctx, c, route(http.MethodGet, "accounts"))
}

// CreateAccount creates an account and its first key. Only this answer shows the credentials.
func (c *Client) CreateAccount(ctx context.Context, req api.AccountRequest) (api.Credentials, error) {
	return call[api.Credentials](ctx, c, route(http.MethodPost, "accounts").with(req))
}

// Account returns one account.
func (c *Client) Account(ctx context.Context, name string) (api.Account, error) {
	return call[api.Account](ctx, c, route(http.MethodGet, "accounts", name))
}

// PutAccount creates an account, or changes the settings that are given. It can be repeated.
func (c *Client) PutAccount(ctx context.Context, name string, settings api.AccountSettings) (api.ProvisionedAccount, error) {
	return call[api.ProvisionedAccount](ctx, c, route(http.MethodPut, "accounts", name).with(settings))
}

// DeleteAccount deletes an account and all that it has.
func (c *Client) DeleteAccount(ctx context.Context, name string) error {
	return c.do(ctx, route(http.MethodDelete, "accounts", name))
}

// Keys lists an account's keys, without their values.
func (c *Client) Keys(ctx context.Context, account string) ([]api.Key, error) {
	return items[api.Key](ctx, c, route(http.MethodGet, "accounts", account, "keys"))
}

// CreateKey adds a key to an account. Only this answer shows its value.
func (c *Client) CreateKey(ctx context.Context, account string, req api.KeyRequest) (api.Key, error) {
	return call[api.Key](ctx, c, route(http.MethodPost, "accounts", account, "keys").with(req))
}

// RevokeKey revokes a key. If its holder has no other working key, the holder's webhooks are paused.
func (c *Client) RevokeKey(ctx context.Context, account, id string) error {
	return c.do(ctx, route(http.MethodDelete, "accounts", account, "keys", id))
}

// CreateToken returns a bearer token for the caller's key, and a link to the console.
// It has the scope admin only if the request names it.
func (c *Client) CreateToken(ctx context.Context, req api.TokenRequest) (api.Token, error) {
	return call[api.Token](ctx, c, route(http.MethodPost, "tokens").with(req))
}

// CreateAccountToken returns a token and a link to the console that an admin can hand to the
// account's users. The token has only the scope webhooks, unless the request names others.
func (c *Client) CreateAccountToken(ctx context.Context, account string, req api.TokenRequest) (api.Token, error) {
	return call[api.Token](ctx, c, route(http.MethodPost, "accounts", account, "tokens").with(req))
}
