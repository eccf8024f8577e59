package rig

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// Account is an account's credentials, and a client that calls one node with them.
type Account struct {
	api.Credentials
	*client.Client
}

// Client returns a client for the node's admin. Its Publish and Send retry; its Once does not.
func (p *Process) Client() *client.Client { return p.ClientAs(p.Admin) }

// ClientAs returns a client that calls the node with these credentials.
func (p *Process) ClientAs(as api.Credentials) *client.Client {
	c, err := client.New(client.Config{
		URL: p.URL, Username: as.Username, Password: as.Password, APIKey: as.APIKey, HTTPClient: p.Config.HTTP,
	})
	if err != nil {
		panic(err) // Only a bad URL is refused, and this one has answered.
	}
	return c
}

// NewAccount creates an account with a random name. Its key has these scopes,
// or with none given, webhooks and publish.
func (p *Process) NewAccount(ctx context.Context, scopes ...string) (Account, error) {
	if len(scopes) == 0 {
		scopes = []string{api.ScopeWebhooks, api.ScopePublish}
	}
	name := "shop-" + strings.ToLower(rand.Text()[:10])
	credentials, err := p.Client().CreateAccount(ctx, api.AccountRequest{Username: name, Scopes: scopes})
	if err != nil {
		return Account{}, err
	}
	return Account{Credentials: credentials, Client: p.ClientAs(credentials)}, nil
}

// NewAccount is [Process.NewAccount] for a test.
func (n *Node) NewAccount(scopes ...string) Account {
	n.t.Helper()
	account, err := n.Process.NewAccount(n.t.Context(), scopes...)
	Check(n.t, err)
	return account
}
