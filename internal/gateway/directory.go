package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

const maxPasswordBytes = 1024

// Directory manages accounts and their keys. It needs only the database, so commands use it without a server.
type Directory struct {
	store *models.Store
	// changed is called after a password, limit, key or account was changed or removed, so that what is cached of them is dropped.
	changed func()
}

// NewDirectory returns a Directory for use outside a server.
func NewDirectory(store *models.Store) Directory { return Directory{store: store, changed: func() {}} }

// Generated fills in the password and the key that a request leaves out.
func Generated(request api.AccountRequest) api.Credentials {
	return api.Credentials{
		Username: strings.TrimSpace(request.Username),
		Password: cmp.Or(request.Password, rand.Text()), APIKey: generatedKey(request.APIKey),
	}
}

func generatedKey(given string) string { return cmp.Or(strings.TrimSpace(given), rand.Text()) }

// CreateAccount creates an account and its owner's key.
func (d Directory) CreateAccount(ctx context.Context, p auth.Principal, request api.AccountRequest) (api.Credentials, error) {
	settings := api.AccountSettings{Password: request.Password, APIKey: request.APIKey, Scopes: request.Scopes}
	created, err := d.createAccount(ctx, p, request.Username, settings)
	if errors.Is(err, models.ErrExists) {
		err = Refuse(Conflict, "Username: there is an account %q already; usernames ignore letter case", created.Username)
	}
	return api.Credentials{Username: created.Username, Password: created.Password, APIKey: created.APIKey}, err
}

func checkUsername(name string) error {
	switch {
	case name == "":
		return invalid("it is required")
	case strings.ContainsAny(name, ":/"):
		return invalid("it cannot hold : or /, which Basic Auth and paths use as separators")
	case name == "." || name == "..":
		return invalid("it cannot be . or .., which have a meaning of their own in a path")
	default:
		return checkLine(name)
	}
}

func checkPassword(password string) error {
	if len(password) > maxPasswordBytes {
		return invalid("Password: it is longer than %d bytes", maxPasswordBytes)
	}
	return nil
}

// Accounts lists all accounts.
func (d Directory) Accounts(ctx context.Context) (api.Page[api.Account], error) {
	accounts, err := d.store.Accounts(ctx)
	return onePage(accounts, err, presentAccount)
}

func (d Directory) account(ctx context.Context, name string) (models.Account, error) {
	account, err := d.store.AccountNamed(ctx, name)
	return account, notFound(err, "account", name)
}

// accountToChange returns an account, if the caller may change its credentials.
func (d Directory) accountToChange(ctx context.Context, p auth.Principal, name string) (models.Account, error) {
	if err := Require(p, auth.Admin); err != nil {
		return models.Account{}, err
	}
	return d.account(ctx, name)
}

// SetPassword replaces an account's password, which ends its tokens, and returns it. An empty one is generated.
func (d Directory) SetPassword(ctx context.Context, p auth.Principal, name, password string) (string, error) {
	account, err := d.accountToChange(ctx, p, name)
	if err := cmp.Or(checkPassword(password), err); err != nil {
		return "", err
	}
	defer d.changed()
	ctx = audited(ctx, p, api.ActionAccountUpdate, account.Name, "Password")
	password = cmp.Or(password, rand.Text())
	hash := auth.HashPassword(password)
	return password, d.store.ChangeAccount(ctx, account.ID, models.AccountChange{PasswordHash: &hash})
}

// DeleteAccount deletes an account with all that it has, unless it has the last admin key.
func (d Directory) DeleteAccount(ctx context.Context, p auth.Principal, name string) error {
	account, err := d.accountToChange(ctx, p, name)
	if err != nil {
		return err
	}
	defer d.changed()
	ctx = audited(ctx, p, api.ActionAccountDelete, account.Name)
	err = d.store.DeleteAccount(ctx, account.ID)
	if errors.Is(err, models.ErrLastAdmin) {
		return Refuse(Conflict, "the account %q has the last key with the scope admin that never expires: give another account such a key first", account.Name)
	}
	return err
}
