package gateway

import (
	"context"
	"errors"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// RegisterWebhook is CreateWebhook, unless the caller's holder has a webhook with the request's Name. That one is then changed by given,
// which is the same body read as a patch. What a script leaves out is kept, so running it again does not undo a pause or remove a header.
func (g *Gateway) RegisterWebhook(ctx context.Context, p auth.Principal, request api.WebhookRequest, given api.WebhookPatch) (api.Webhook, error) {
	id, err := g.store.WebhookNamed(ctx, p.AccountID, p.Holder, request.Name)
	if err == nil && id == "" {
		created, createErr := g.CreateWebhook(ctx, p, request)
		if createErr == nil || !errors.Is(Explain(createErr).Reason, models.ErrNameTaken) {
			return created, createErr
		}
		// Another call has registered the name just now.
		id, err = g.store.WebhookNamed(ctx, p.AccountID, p.Holder, request.Name)
	}
	if err != nil {
		return api.Webhook{}, err
	}
	// A POST ignores the Id.
	request.ID = ""
	// The URL is required in every registration.
	given.URI = &request.URI
	updated, err := g.updateWebhook(ctx, p, id, request, given)
	if updated.IsPaused && given.IsPaused == nil {
		updated.Warnings = append(updated.Warnings, "the webhook with this name is paused, and stays so until it is resumed")
	}
	if request.Secret != "" {
		// The caller sent the secret, so returning it reveals nothing, and a repeated call gets the same answer as the first.
		updated.Secret = request.Secret
	}
	return updated, err
}

func checkWebhookName(given string) (string, error) {
	name := strings.TrimSpace(given)
	if name == "" && given != "" {
		return "", invalid("it is only white space")
	}
	return name, checkLine(name)
}

func nameTaken() error {
	refusal := Refuse(Conflict, "Name: the holder has another webhook with this name")
	refusal.Reason = models.ErrNameTaken
	return refusal
}
