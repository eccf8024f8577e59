package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// minPowerfulKeyLength is the least length of a chosen key that reaches all accounts.
const minPowerfulKeyLength = 16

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
	ctx = audited(ctx, p, api.ActionKeyCreate, key.ID.String(), detail("Holder", key.Holder), detail("Scopes", key.Scopes...), timeDetail("ExpiresAt", request.ExpiresAt))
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
	key := models.Key{
		ID: d.store.NewID(), Hash: auth.HashKey(request.APIKey), Holder: holder,
		Scopes: cmp.Or(scopes, auth.Webhooks).Names(), ExpiresAt: models.At(request.ExpiresAt),
	}
	return key, cmp.Or(in("Scopes", err), in("Holder", checkLine(holder)), in("ApiKey", checkLine(request.APIKey)),
		checkKeyLength(request.APIKey, key.Scopes), checkExpiry(request.ExpiresAt))
}

func checkKeyLength(value string, scopes []string) error {
	for _, scope := range []string{api.ScopeAdmin, api.ScopePublishAny} {
		if slices.Contains(scopes, scope) && utf8.RuneCountInString(value) < minPowerfulKeyLength {
			return invalid("ApiKey: a key with the scope %s needs at least %d characters: choose a longer one, or none to have one made", scope, minPowerfulKeyLength)
		}
	}
	return nil
}

func checkExpiry(at time.Time) error {
	if !at.IsZero() && !at.After(time.Now()) {
		return invalid("ExpiresAt: that time has passed: give a later one, or none for a key that never expires")
	}
	return nil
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

// RevokeKey ends a key and its tokens. If its holder has no other that works, the holder's
// webhooks are paused. The last admin key that never expires cannot be revoked.
func (d Directory) RevokeKey(ctx context.Context, p auth.Principal, name, id string) error {
	account, err := d.accountToChange(ctx, p, name)
	if err != nil {
		return err
	}
	defer d.changed()
	key, _ := models.ParseID(id)
	ctx = audited(ctx, p, api.ActionKeyRevoke, key.String())
	err = d.store.RevokeKey(ctx, account.ID, key)
	if errors.Is(err, models.ErrLastAdmin) {
		return Refuse(Conflict, "this is the last key with the scope admin that never expires: create another one first")
	}
	return notFound(err, "key with the id", id)
}

func presentKey(key models.Key) api.Key {
	return api.Key{
		ID: key.ID.String(), Holder: key.Holder, Scopes: key.Scopes,
		CreatedAt: key.ID.CreatedAt().Time(), LastUsedAt: key.LastUsedAt.Optional(), ExpiresAt: key.ExpiresAt.Optional(),
	}
}
