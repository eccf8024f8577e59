package gateway

import (
	"context"
	"errors"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// Find says what an id names, within what the caller may see. An admin who names no account looks in all.
func (g *Gateway) Find(ctx context.Context, p auth.Principal, text string) (api.Found, error) {
	id, isID := models.ParseID(TrimCopiedID(text))
	if !isID {
		return api.Found{}, invalid("%.80q is not an id: those have 32 hex digits, with or without dashes", text)
	}
	askers, err := g.whereToLook(ctx, asReader(p), id)
	if err != nil {
		return api.Found{}, err
	}
	for _, asker := range askers {
		for _, find := range []finder{g.findAsWebhook, g.findAsDelivery, g.findAsEvent, g.findAsAlert, g.findAsKey} {
			found, err := find(ctx, asker, id)
			if err == nil || Explain(err).Kind != NotFound {
				found.Account = asker.Account
				return found, err
			}
		}
	}
	return api.Found{}, Refuse(NotFound, "nothing that you may see has the id %s; retention may have removed it", id)
}

// TrimCopiedID removes the quotes, commas and spaces that come along when people copy an id from a log.
func TrimCopiedID(text string) string { return strings.Trim(text, "\"' \t\r\n,") }

// whereToLook returns one principal for each account in which the caller may look for an id.
func (g *Gateway) whereToLook(ctx context.Context, p auth.Principal, id models.ID) ([]auth.Principal, error) {
	if !p.SeesAllAccounts() {
		return []auth.Principal{p}, nil
	}
	owners, err := g.store.PossibleOwners(ctx, id)
	if err != nil {
		return nil, err
	}
	names, err := g.store.AccountNames(ctx, owners)
	var askers []auth.Principal
	for account, name := range names {
		askers = append(askers, within(p, account, name))
	}
	return askers, err
}

// finder looks for one kind of id in the caller's account. What the caller may not see is not found.
type finder func(context.Context, auth.Principal, models.ID) (api.Found, error)

func (g *Gateway) findAsWebhook(ctx context.Context, p auth.Principal, id models.ID) (api.Found, error) {
	if !p.Scopes.Allow(auth.Webhooks) {
		return api.Found{}, models.ErrNotFound
	}
	w, err := g.findWebhook(ctx, logged(p), id.String())
	return api.Found{Kind: api.KindWebhook, ID: w.ID, Holder: w.Holder, Deleted: w.DeletedAt != 0, CreatedAt: w.CreatedAt.Time()}, err
}

func (g *Gateway) findAsDelivery(ctx context.Context, p auth.Principal, id models.ID) (api.Found, error) {
	if !p.Scopes.Allow(auth.Webhooks) {
		// A key that only publishes may see its own direct sends, and Delivery knows which those are.
		_, err := g.Delivery(ctx, p, id.String())
		return api.Found{Kind: api.KindDelivery, ID: id.String(), CreatedAt: id.CreatedAt().Time()}, err
	}
	_, w, err := g.delivery(ctx, p, id.String())
	found := api.Found{Kind: api.KindDelivery, ID: spellID(w, id), CreatedAt: id.CreatedAt().Time()}
	if w != nil {
		found.Holder = w.Holder
		found.WebhookID = w.ID
	}
	return found, err
}

func (g *Gateway) findAsEvent(ctx context.Context, p auth.Principal, id models.ID) (api.Found, error) {
	if !p.Scopes.Allow(auth.WholeAccount) {
		return api.Found{}, models.ErrNotFound
	}
	_, err := g.store.Event(ctx, p.AccountID, id)
	return api.Found{Kind: api.KindEvent, ID: id.String(), CreatedAt: id.CreatedAt().Time()}, err
}

func (g *Gateway) findAsAlert(ctx context.Context, p auth.Principal, id models.ID) (api.Found, error) {
	alert, err := g.store.Alert(ctx, p.AccountID, id)
	if err == nil && !p.Scopes.Allow(auth.WholeAccount) {
		// A partner sees the alerts about its own webhooks.
		webhookID, _ := models.ParseID(alert.WebhookID)
		_, err = g.findAsWebhook(ctx, p, webhookID)
	}
	return api.Found{Kind: api.KindAlert, ID: id.String(), WebhookID: alert.WebhookID, CreatedAt: id.CreatedAt().Time()}, err
}

func (g *Gateway) findAsKey(ctx context.Context, p auth.Principal, id models.ID) (api.Found, error) {
	if !p.Scopes.Allow(auth.Admin) && id != p.Key {
		return api.Found{}, models.ErrNotFound
	}
	key, err := g.store.LoginOf(ctx, id)
	if errors.Is(err, models.ErrNotFound) || err == nil && key.AccountID != p.AccountID {
		return api.Found{}, models.ErrNotFound
	}
	return api.Found{Kind: api.KindKey, ID: id.String(), Holder: key.Holder, CreatedAt: id.CreatedAt().Time()}, err
}
