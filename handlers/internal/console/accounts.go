package console

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

type accountsPage struct {
	Rows  []api.Account
	Pager pager
}

func listAccounts(r *request) error {
	accounts, err := r.gateway.Accounts(r.ctx)
	var page accountsPage
	found := slices.DeleteFunc(accounts.Items, func(a api.Account) bool { return !mentions(r.text("Search"), a.Username) })
	page.Rows, page.Pager = pageOf(r, "/accounts", r.filled("Search"), found)
	return r.show(err, "accounts", page)
}

func createAccount(r *request) error {
	scopes, err := r.scopes()
	if err != nil {
		return err
	}
	credentials, err := r.gateway.CreateAccount(r.ctx, r.who, api.AccountRequest{Username: r.text("Username"), Scopes: scopes})
	return r.show(err, "credentials", credentials)
}

// scopes returns the scopes that are ticked in the form. It refuses a form with none, which the gateway would read as the scope webhooks.
func (r *request) scopes() (api.List, error) {
	if len(r.form["Scopes"]) == 0 {
		return nil, objection{gateway.Invalid, "Scopes", r.T("Choose at least one scope.")}
	}
	return r.form["Scopes"], nil
}

// inAccount calls do with the account in the path, spelled as it is stored.
func inAccount(do func(r *request, name string) error) handler {
	return func(r *request) error {
		acting, err := r.gateway.ActFor(r.ctx, r.who, r.exchange.Param("name"))
		if err != nil {
			return err
		}
		return do(r, acting.Account)
	}
}

type accountPage struct {
	Name string
	Keys []api.Key
}

func showAccount(r *request, name string) error {
	account, err := r.gateway.Account(r.ctx, name)
	if err != nil {
		return err
	}
	if account.MaxEventsPerSecond > 0 && !r.form.Has("MaxEventsPerSecond") {
		r.form.Set("MaxEventsPerSecond", strconv.Itoa(account.MaxEventsPerSecond))
	}
	keys, err := r.gateway.Keys(r.ctx, name)
	return r.show(err, "account", accountPage{name, keys.Items})
}

func createKey(r *request, name string) error {
	scopes, err := r.scopes()
	if err != nil {
		return err
	}
	expiresAt, err := api.ParseSince(r.text("ExpiresAt"), r.zone)
	if err != nil {
		return r.notATime("ExpiresAt")
	}
	key, err := r.gateway.CreateKey(r.ctx, r.who, name, api.KeyRequest{Holder: r.text("Holder"), Scopes: scopes, ExpiresAt: expiresAt})
	return r.show(err, "credentials", api.Credentials{Username: name, APIKey: key.APIKey})
}

func revokeKey(r *request, name string) error {
	return r.done(r.gateway.RevokeKey(r.ctx, r.who, name, r.id()), "/accounts/"+url.PathEscape(name), r.T("The key is revoked."))
}

func limitAccount(r *request, name string) error {
	limit, err := r.integer("MaxEventsPerSecond", 0)
	if err != nil {
		return err
	}
	return r.done(r.gateway.SetEventLimit(r.ctx, r.who, name, *limit), "/accounts/"+url.PathEscape(name), r.T("Saved."))
}

func newPassword(r *request, name string) error {
	password, err := r.gateway.SetPassword(r.ctx, r.who, name, "")
	return r.show(err, "credentials", api.Credentials{Username: name, Password: password})
}

func deleteAccount(r *request, name string) error {
	err := r.gateway.DeleteAccount(r.ctx, r.who, name)
	if err == nil && name == r.who.Account {
		r.dropCookie(accountCookie)
	}
	return r.done(err, "/accounts", r.T("Deleted."))
}
