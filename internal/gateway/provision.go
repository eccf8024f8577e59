package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

const maxEventsPerSecond = 1_000_000_000

// Account returns the account with a username.
func (d Directory) Account(ctx context.Context, name string) (api.Account, error) {
	account, err := d.account(ctx, name)
	return presentAccount(account), err
}

// PutAccount creates an account, or changes those of its settings that are given. Repeating the
// call changes nothing: an unchanged password keeps its hash, so the account's tokens stay valid.
func (d Directory) PutAccount(ctx context.Context, p auth.Principal, name string, settings api.AccountSettings) (api.ProvisionedAccount, error) {
	if err := cmp.Or(Require(p, auth.Admin), checkPassword(settings.Password), checkEventLimit(settings.MaxEventsPerSecond)); err != nil {
		return api.ProvisionedAccount{}, err
	}
	account, err := d.store.AccountNamed(ctx, name)
	if errors.Is(err, models.ErrNotFound) {
		created, createErr := d.createAccount(ctx, p, name, settings)
		if !errors.Is(createErr, models.ErrExists) {
			return created, createErr
		}
		// Another call has created it just now.
		account, err = d.store.AccountNamed(ctx, name)
	}
	if err != nil {
		return api.ProvisionedAccount{}, err
	}
	if err := d.checkOwnersKey(ctx, account, settings); err != nil {
		return api.ProvisionedAccount{}, err
	}
	account, err = d.updateAccount(ctx, p, account, settings)
	return api.ProvisionedAccount{Account: presentAccount(account)}, err
}

// SetEventLimit changes the MaxEventsPerSecond of an account that exists.
func (d Directory) SetEventLimit(ctx context.Context, p auth.Principal, name string, limit int) error {
	account, err := d.account(ctx, name)
	if err := cmp.Or(err, checkEventLimit(&limit)); err != nil {
		return err
	}
	_, err = d.updateAccount(ctx, p, account, api.AccountSettings{MaxEventsPerSecond: &limit})
	return err
}

func checkEventLimit(limit *int) error {
	if limit == nil {
		return nil
	}
	return in("MaxEventsPerSecond", checkRange(*limit, 0, maxEventsPerSecond))
}

// createAccount creates an account and its owner's key, or returns models.ErrExists.
func (d Directory) createAccount(ctx context.Context, p auth.Principal, name string, settings api.AccountSettings) (api.ProvisionedAccount, error) {
	c := Generated(api.AccountRequest{Username: name, Password: settings.Password, APIKey: settings.APIKey})
	key, err := d.newKey(api.KeyRequest{Holder: auth.OwnerHolder, APIKey: c.APIKey, Scopes: settings.Scopes})
	if err := cmp.Or(Require(p, auth.Admin), in("Username", checkUsername(c.Username)), checkPassword(c.Password), err); err != nil {
		return api.ProvisionedAccount{}, err
	}
	account := models.Account{Name: c.Username, PasswordHash: auth.HashPassword(c.Password)}
	setIfGiven(&account.MaxEventsPerSecond, settings.MaxEventsPerSecond)
	if account.MaxEventsPerSecond > 0 {
		defer d.changed()
	}
	ctx = audited(ctx, p, api.ActionAccountCreate, c.Username, detail("KeyId", key.ID.String()), detail("Scopes", key.Scopes...))
	err = d.store.CreateAccount(ctx, &account, key)
	return api.ProvisionedAccount{Account: presentAccount(account), Created: true, Password: c.Password, APIKey: c.APIKey}, err
}

// checkOwnersKey refuses an ApiKey or Scopes that fit no key of the account's owner.
// They describe the first key of a new account, and a PUT changes no key later on.
func (d Directory) checkOwnersKey(ctx context.Context, account models.Account, settings api.AccountSettings) error {
	value := strings.TrimSpace(settings.APIKey)
	if value == "" && len(settings.Scopes) == 0 {
		return nil
	}
	scopes, err := auth.ParseScopes(settings.Scopes)
	if err != nil {
		return in("Scopes", err)
	}
	keys, err := d.store.HolderKeys(ctx, account.ID, auth.OwnerHolder)
	if err != nil {
		return err
	}
	fits := func(key models.Key) bool {
		sameValue := value == "" || bytes.Equal(key.Hash, auth.HashKey(value))
		sameScopes := scopes == 0 || slices.Equal(key.Scopes, scopes.Names())
		return sameValue && sameScopes
	}
	if !slices.ContainsFunc(keys, fits) {
		return Refuse(Conflict, "the account %q exists, and its owner has no key with this value and these scopes, so nothing was changed: "+
			"leave them out, or create that key first", account.Name)
	}
	return nil
}

func (d Directory) updateAccount(ctx context.Context, p auth.Principal, account models.Account, settings api.AccountSettings) (models.Account, error) {
	if err := Require(p, auth.Admin); err != nil {
		return account, err
	}
	var change models.AccountChange
	var details []string
	// Hashing again would end the account's tokens, so an unchanged password keeps its stored hash.
	if settings.Password != "" && !auth.PasswordMatches(settings.Password, account.PasswordHash) {
		change.PasswordHash = new(auth.HashPassword(settings.Password))
		details = append(details, "Password")
	}
	if limit := settings.MaxEventsPerSecond; limit != nil && *limit != account.MaxEventsPerSecond {
		change.MaxEventsPerSecond = limit
		account.MaxEventsPerSecond = *limit
		details = append(details, detail("MaxEventsPerSecond", strconv.Itoa(*limit)))
	}
	if change == (models.AccountChange{}) {
		return account, nil
	}
	defer d.changed()
	ctx = audited(ctx, p, api.ActionAccountUpdate, account.Name, details...)
	return account, d.store.ChangeAccount(ctx, account.ID, change)
}

func presentAccount(a models.Account) api.Account {
	return api.Account{Username: a.Name, MaxEventsPerSecond: a.MaxEventsPerSecond, CreatedAt: a.CreatedAt.Time()}
}
