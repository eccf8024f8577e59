package gateway

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// CreateKey gives an account one more key.
func (d Directory) CreateKey(ctx context.Context, p auth.Principal, name string, request api.KeyRequest) (api.Key, error) {
	request.APIKey = generatedKey(request.APIKey)
	account, err := d.accountToChange(ctx, p, name)
	if err != nil {
		return api.Key{}, err
	}
	key, err := d.newKey(request)
	if err != nil {
		return api.Key{}, err
	}
	key.AccountID = account.ID
	if err := d.checkNoOtherSpelling(ctx, key); err != nil {
		return api.Key{}, err
	}
	if err = d.store.CreateKey(ctx, key); errors.Is(err, models.ErrExists) {
		err = Refuse(Conflict, "ApiKey: the account has this key already")
	}
	if errors.Is(err, models.ErrScopeBeyondGrant) {
		err = Refuse(Conflict, "Scopes: the grant of the holder %q withholds something, so its keys can have only the scope webhooks", key.Holder)
	}
	created := presentKey(key)
	created.APIKey = request.APIKey
	return created, err
}

func (d Directory) newKey(request api.KeyRequest) (models.Key, error) {
	holder := strings.TrimSpace(request.Holder)
	if holder == "" {
		return models.Key{}, invalid("Holder: it is required: name the partner or system that gets the key")
	}
	scopes, err := auth.ParseScopes(request.Scopes)
	err = cmp.Or(in("Scopes", err), in("Holder", checkLine(holder)), in("ApiKey", checkLine(request.APIKey)))
	return models.Key{ID: d.store.NewID(), Hash: auth.HashKey(request.APIKey), Holder: holder, Scopes: cmp.Or(scopes, auth.Webhooks).Names()}, err
}

// Keys lists an account's keys, without their values.
func (d Directory) Keys(ctx context.Context, name string) (api.Page[api.Key], error) {
	account, err := d.account(ctx, name)
	if err != nil {
		return api.Page[api.Key]{}, err
	}
	keys, err := d.store.Keys(ctx, account.ID)
	return onePage(keys, err, presentKey)
}

// RevokeKey ends a key and its tokens. If it is its holder's last, the holder's webhooks
// are paused. The last admin key cannot be revoked.
func (d Directory) RevokeKey(ctx context.Context, p auth.Principal, name, id string) error {
	account, err := d.accountToChange(ctx, p, name)
	if err != nil {
		return err
	}
	defer d.changed()
	key, _ := models.ParseID(id)
	err = d.store.RevokeKey(ctx, account.ID, key)
	if errors.Is(err, models.ErrLastAdmin) {
		return Refuse(Conflict, "this is the last key with the scope admin: create another one first")
	}
	return notFound(err, "key with the id", id)
}

func presentKey(key models.Key) api.Key {
	return api.Key{ID: key.ID.String(), Holder: key.Holder, Scopes: key.Scopes, CreatedAt: key.ID.CreatedAt().Time()}
}
