package gateway

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// secretOverlap is how long the previous secret still signs after a rotation, in the formats that can carry two signatures.
const secretOverlap = 24 * time.Hour

// visible picks the webhooks that a caller sees: the account's, or only its holder's.
func visible(p auth.Principal) models.WebhookQuery {
	if p.Scopes.Allow(auth.WholeAccount) {
		return models.WebhookQuery{Account: p.AccountID}
	}
	return models.WebhookQuery{Account: p.AccountID, Holder: p.Holder}
}

func (g *Gateway) webhook(ctx context.Context, p auth.Principal, id string) (models.Webhook, error) {
	return g.findWebhook(ctx, visible(p), id)
}

func (g *Gateway) findWebhook(ctx context.Context, query models.WebhookQuery, id string) (models.Webhook, error) {
	query.ID = strings.ToLower(id)
	webhooks, err := g.store.Webhooks(ctx, query)
	if err != nil {
		return models.Webhook{}, err
	}
	if id == "" || len(webhooks) == 0 {
		return models.Webhook{}, notFound(models.ErrNotFound, "webhook", id)
	}
	return webhooks[0], nil
}

// Webhook returns one webhook.
func (g *Gateway) Webhook(ctx context.Context, p auth.Principal, id string) (api.Webhook, error) {
	w, err := g.webhook(ctx, asReader(p), id)
	return presentWebhook(p, w), err
}

// Webhooks returns the webhooks that the caller sees, oldest first.
func (g *Gateway) Webhooks(ctx context.Context, p auth.Principal) ([]api.Webhook, error) {
	webhooks, err := g.store.Webhooks(ctx, visible(asReader(p)))
	page, err := onePage(webhooks, err, func(w models.Webhook) api.Webhook { return presentWebhook(p, w) })
	return page.Items, err
}

// Descriptions returns the description of each webhook that the caller sees, by its id. It costs a fraction of Webhooks.
func (g *Gateway) Descriptions(ctx context.Context, p auth.Principal) (map[string]string, error) {
	webhooks, err := g.store.WebhookDescriptions(ctx, visible(asReader(p)))
	byID := make(map[string]string, len(webhooks))
	for _, w := range webhooks {
		byID[w.ID] = strings.TrimSpace(w.Description)
	}
	return byID, err
}

// DeleteWebhook deletes a webhook and cancels what it has pending.
func (g *Gateway) DeleteWebhook(ctx context.Context, p auth.Principal, id string) error {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return err
	}
	ctx = audited(ctx, p, api.ActionWebhookDelete, w.ID)
	return g.store.DeleteWebhooks(ctx, models.WebhookQuery{Account: p.AccountID, ID: w.ID})
}

// DeleteWebhooks deletes all webhooks that the caller sees.
func (g *Gateway) DeleteWebhooks(ctx context.Context, p auth.Principal) error {
	ctx = audited(ctx, p, api.ActionWebhookDelete, allObjects, detail("Holder", visible(p).Holder))
	return g.store.DeleteWebhooks(ctx, visible(p))
}

// SetPaused pauses or resumes a webhook, and changes nothing else.
func (g *Gateway) SetPaused(ctx context.Context, p auth.Principal, id string, paused bool) error {
	ctx = audited(ctx, p, api.ActionWebhookUpdate, strings.ToLower(id), detail("IsPaused", strconv.FormatBool(paused)))
	return g.changeWebhook(ctx, p, id, func(w *models.Webhook) { w.Paused = paused })
}

// NewSecret gives a webhook a new secret, and returns it this once.
func (g *Gateway) NewSecret(ctx context.Context, p auth.Principal, id string) (api.NewSecret, error) {
	secret := wire.NewSecret()
	ctx = audited(ctx, p, api.ActionWebhookSecret, strings.ToLower(id))
	return api.NewSecret{Secret: secret}, g.changeWebhook(ctx, p, id, func(w *models.Webhook) {
		w.Secret, w.OldSecret, w.OldSecretUntil = secret, w.Secret, models.Now().Add(secretOverlap)
	})
}

func (g *Gateway) changeWebhook(ctx context.Context, p auth.Principal, id string, change func(*models.Webhook)) error {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return err
	}
	return g.store.UpdateWebhook(ctx, w.LaneID, p.Key, change)
}

// presentWebhook returns a webhook as a caller sees it, with its credentials masked.
func presentWebhook(p auth.Principal, w models.Webhook) api.Webhook {
	presented := api.Webhook{
		ID: w.ID, URI: shownURL(p, &w), Secret: api.MaskedSecret, Description: w.Description, IsPaused: w.Paused,
		Filters: api.List(w.Filters), Headers: maskHeaders(w.Headers, w.Holder == p.Holder), Properties: jsontext.Value(w.Properties),
		Name: w.Name, Format: w.Format, MaxBatchSize: w.MaxBatchSize, BatchWindowMs: w.BatchWindowMs, MaxConcurrency: w.MaxConcurrency,
		MaxPerSecond: w.MaxPerSecond, Ordered: w.Ordered, Holder: w.Holder, CreatedAt: w.CreatedAt.Time(),
		Shape: presentShape(w.Where, w.Fields.Fields), Selective: w.Grant.Limits() || w.Spans.Conditional(),
	}
	if w.Damage != "" {
		// Damaged values are replaced by valid ones, so that clients can still parse a list that includes this webhook.
		presented.Format = dispatch.FormatOf(&w).Name
		presented.MaxBatchSize = max(w.MaxBatchSize, 1)
		presented.MaxConcurrency = max(w.MaxConcurrency, 1)
		presented.Warnings = append(presented.Warnings, "it is damaged, sends nothing, and may not be shown as it was: "+w.Damage)
	}
	if w.Template != "" {
		presented.Template = jsontext.Value(w.Template)
	}
	_, kept := dispatch.SplitHeaders(w.Headers)
	for _, name := range kept {
		presented.Warnings = append(presented.Warnings,
			fmt.Sprintf("the header %q is kept but not sent: HTTP cannot carry that name, or waggle sets it itself", name))
	}
	return presented
}
