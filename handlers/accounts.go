package handlers

import (
	"net/url"
	"path"
	"strings"

	"github.com/waggle/waggle/api"
)

func createToken(c *call) error {
	return withBody(c, func(request api.TokenRequest) error {
		return c.ok(c.Gateway.Token(c.ctx, c.who, request, c.baseURL(c.Context)))
	})
}

func createAccountToken(c *call) error {
	acting, err := c.Gateway.ActFor(c.ctx, c.who, c.Param("name"))
	if err != nil {
		return err
	}
	c.who = acting
	return createToken(c)
}

func listAccounts(c *call) error { return c.ok(c.Gateway.Accounts(c.ctx)) }

func createAccount(c *call) error {
	return withBody(c, func(request api.AccountRequest) error { return c.ok(c.Gateway.CreateAccount(c.ctx, c.who, request)) })
}

func showAccount(c *call) error { return c.ok(c.Gateway.Account(c.ctx, c.Param("name"))) }

func putAccount(c *call) error {
	nameOf := func(account api.Account) string { return account.Username }
	return withEdited(c, nameOf, func(settings api.AccountSettings) error {
		return c.ok(c.Gateway.PutAccount(c.ctx, c.who, c.nameAsTyped(), settings))
	})
}

// nameAsTyped returns the name at the end of the path in the caller's letter case, which routing has dropped. The spelling matters when
// the call creates an account or a holder.
func (c *call) nameAsTyped() string {
	// RequestURI is the only form in which an escaped slash always stays apart from a real one.
	sent, _, _ := strings.Cut(c.Request.RequestURI, "?")
	name, _ := url.PathUnescape(path.Base(sent)) // net/http has refused a path with a bad escape.
	return name
}

func deleteAccount(c *call) error {
	return c.empty(c.Gateway.DeleteAccount(c.ctx, c.who, c.Param("name")))
}

func listKeys(c *call) error { return c.ok(c.Gateway.Keys(c.ctx, c.Param("name"))) }

func createKey(c *call) error {
	return withBody(c, func(request api.KeyRequest) error {
		return c.ok(c.Gateway.CreateKey(c.ctx, c.who, c.Param("name"), request))
	})
}

func revokeKey(c *call) error {
	return c.empty(c.Gateway.RevokeKey(c.ctx, c.who, c.Param("name"), c.Param("id")))
}
