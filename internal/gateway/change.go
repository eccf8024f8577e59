package gateway

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// UpdateWebhook does what a PUT asks for. See [api.WebhookRequest.Patch] for what that replaces.
func (g *Gateway) UpdateWebhook(ctx context.Context, p auth.Principal, id string, request api.WebhookRequest) (api.Webhook, error) {
	return g.updateWebhook(ctx, p, id, request, request.Patch())
}

// updateWebhook applies the patch that was made from a request, after it has checked the request's members that no patch has.
func (g *Gateway) updateWebhook(ctx context.Context, p auth.Principal, id string, request api.WebhookRequest, patch api.WebhookPatch) (api.Webhook, error) {
	w, err := g.webhook(ctx, p, id)
	switch {
	case err != nil:
		return api.Webhook{}, err
	case request.ID != "" && !strings.EqualFold(request.ID, w.ID):
		return api.Webhook{}, invalid("Id: it is not the one in the path: leave it out, or make them the same")
	case request.Format != "" && filter.Normal(request.Format) != w.Format:
		return api.Webhook{}, invalid("Format: it is fixed at creation, and is %s: register another webhook instead", w.Format)
	}
	return g.patchWebhook(ctx, p, w, patch)
}

// PatchWebhook changes the fields that are given, in one transaction. It leaves the others
// alone, even if another call changes them meanwhile. A new URI must pass the handshake first.
func (g *Gateway) PatchWebhook(ctx context.Context, p auth.Principal, id string, patch api.WebhookPatch) (api.Webhook, error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return api.Webhook{}, err
	}
	return g.patchWebhook(ctx, p, w, patch)
}

func (g *Gateway) patchWebhook(ctx context.Context, p auth.Principal, current models.Webhook, patch api.WebhookPatch) (api.Webhook, error) {
	patch, err := g.checkPatch(ctx, current, patch)
	if err != nil {
		return api.Webhook{}, err
	}
	changed := current
	if err := applyPatch(&changed, patch, p); err != nil {
		return api.Webhook{}, err
	}
	if changed.URI != current.URI {
		format, _ := wire.Lookup(current.Format)
		if err := g.checkTarget(ctx, p, format, changed.Target); err != nil {
			return api.Webhook{}, err
		}
	}
	ctx = audited(ctx, p, api.ActionWebhookUpdate, current.ID, webhookChanges(current, changed)...)
	// A handshake takes time, so the patch is applied again to the webhook as it is under the lock.
	var refusal error
	err = g.store.UpdateWebhook(ctx, current.LaneID, p.Key, func(w *models.Webhook) {
		refusal = applyPatch(w, patch, p)
		changed = *w
	})
	if errors.Is(err, models.ErrNameTaken) {
		err = nameTaken()
	}
	if errors.Is(err, models.ErrTooManyConditions) {
		err = Refuse(Conflict, "Where: the waiting events were published under too many different conditions: let them go out, or skip them, first")
	}
	if !changed.Grant.Damaged {
		// The store refuses a change that leaves the webhook's own row damaged, so only a damaged grant can remain.
		changed.Damage = ""
	}
	return presentWebhook(p, changed), cmp.Or(err, refusal)
}

// applyPatch applies a checked patch. After an error the webhook is unchanged.
func applyPatch(w *models.Webhook, patch api.WebhookPatch, p auth.Principal) error {
	target, err := changedTarget(w.Target, patch, w.Holder == p.Holder)
	if err != nil {
		return err
	}
	if err := applyShape(&w.Where, &w.Fields.Fields, patch.Shape); err != nil {
		return err
	}
	if patch.Only != nil || patch.Omit != nil {
		w.Fields.Damaged = false
	}
	w.Target = target
	if patch.Secret != "" && patch.Secret != w.Secret {
		w.Secret, w.OldSecret, w.OldSecretUntil = patch.Secret, "", 0
	}
	if patch.Filters != nil {
		w.Filters = filter.Set(patch.Filters)
	}
	if patch.Template != nil {
		w.Template = string(patch.Template)
	}
	if patch.Properties != nil {
		w.Properties = string(*patch.Properties)
	}
	setIfGiven(&w.Name, patch.Name)
	setIfGiven(&w.Description, patch.Description)
	setIfGiven(&w.Paused, patch.IsPaused)
	setIfGiven(&w.MaxBatchSize, patch.MaxBatchSize)
	setIfGiven(&w.BatchWindowMs, patch.BatchWindowMs)
	setIfGiven(&w.MaxConcurrency, patch.MaxConcurrency)
	setIfGiven(&w.MaxPerSecond, patch.MaxPerSecond)
	setIfGiven(&w.Ordered, patch.Ordered)
	return nil
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
