package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	maxSecretBytes = 4096
	// secretsFor is how long the existence of a named secret is cached, and maxSecretsSeen is the size of that cache.
	secretsFor     = 2 * time.Second
	maxSecretsSeen = 10000
)

// Send stores a direct send, and returns once it is on disk.
func (g *Gateway) Send(ctx context.Context, p auth.Principal, request api.SendRequest) (api.Sent, error) {
	if !p.Scopes.Allow(auth.Publish) {
		return api.Sent{}, invalid("%s: it is required with the scope publish-any: name the account that sends", api.HeaderAccount)
	}
	payload, err := g.checkSend(ctx, p, request)
	if err != nil {
		return api.Sent{}, err
	}
	if err := g.admit(ctx, p.AccountID, 1); err != nil {
		return api.Sent{}, err
	}
	lane := models.DirectLane(p.AccountID, egress.Origin(request.URL))
	call := models.NewIdempotency(sendKeys, request.IdempotencyKey, payload.Data, request.URL, payload.SecretName, request.Label, request.Module)
	newID := g.store.NewID()
	id, err := g.store.AddDelivery(ctx, models.NewDelivery(newID, lane, nil, len(payload.Data)), payload, call)
	if err != nil || id != newID {
		g.limits.Refund(p.AccountID, 1)
	}
	if errors.Is(err, models.ErrExists) {
		err = keyConflict(request.IdempotencyKey)
	}
	return api.Sent{ID: id.String()}, err
}

func (g *Gateway) checkSend(ctx context.Context, p auth.Principal, request api.SendRequest) (models.Payload, error) {
	payload := models.Payload{
		URL: request.URL, Label: request.Label, Module: cmp.Or(request.Module, defaultModule), SecretName: filter.Normal(request.SigningSecretName),
		Sender: p.Holder,
	}
	if len(request.Payload) == 0 || request.Payload.Kind() == 'n' {
		return payload, invalid("Payload: it is required: it is the JSON that the URL gets")
	}
	var err error
	payload.Data, err = compact(request.Payload)
	err = cmp.Or(in("Url", g.checkURL(request.URL)), in("Payload", err), in("Label", checkLine(request.Label)),
		in("Module", checkLine(request.Module)), in("IdempotencyKey", checkLine(request.IdempotencyKey)))
	if err != nil || payload.SecretName == "" {
		return payload, err
	}
	return payload, g.checkSecretName(ctx, secretName{p.AccountID, payload.SecretName, payload.Module})
}

type secretName struct {
	account      int64
	name, module string
}

// checkSecretName checks that a named secret exists, and remembers that for a moment so that not
// every send reads the database. A send whose secret was deleted in that moment fails at its attempt.
func (g *Gateway) checkSecretName(ctx context.Context, s secretName) error {
	if seenAt, _ := g.secretsSeen.Get(s); time.Since(seenAt) < secretsFor {
		return nil
	}
	_, err := g.store.SecretValue(ctx, s.account, s.name, s.module)
	switch {
	case err == nil:
		g.secretsSeen.Add(s, time.Now())
	case errors.Is(err, models.ErrNotFound):
		err = invalid("SigningSecretName: there is no secret %.110q for the module %q or for all: store it with PUT %s/secrets/{name}", s.name, s.module, api.Prefix)
	}
	return err
}

// PutSecret stores a named secret. Pending sends are signed with it from their next attempt.
func (g *Gateway) PutSecret(ctx context.Context, p auth.Principal, name string, request api.SecretRequest) (api.Secret, error) {
	secret := models.Secret{AccountID: p.AccountID, Name: filter.Normal(name), Module: request.Module, ChangedAt: models.Now()}
	if err := cmp.Or(in("the name", checkName(secret.Name)), checkSecret("Value", request.Value), in("Module", checkLine(secret.Module))); err != nil {
		return api.Secret{}, err
	}
	ctx = audited(ctx, p, api.ActionSecretPut, secret.Name, detail("Module", secret.Module))
	return presentSecret(secret), g.store.PutSecret(ctx, secret, request.Value)
}

func checkSecret(field, value string) error {
	if value == "" || len(value) > maxSecretBytes {
		return in(field, invalid("it is required, and may have up to %d bytes", maxSecretBytes))
	}
	return nil
}

// Secrets lists the account's named secrets, never their values.
func (g *Gateway) Secrets(ctx context.Context, p auth.Principal) (api.Page[api.Secret], error) {
	secrets, err := g.store.Secrets(ctx, p.AccountID)
	return onePage(secrets, err, presentSecret)
}

// DeleteSecret removes a named secret. Sends that name it fail until it is back; they never go out unsigned.
func (g *Gateway) DeleteSecret(ctx context.Context, p auth.Principal, name, module string) error {
	defer g.secretsSeen.Purge()
	ctx = audited(ctx, p, api.ActionSecretDelete, filter.Normal(name), detail("Module", module))
	return notFound(g.store.DeleteSecret(ctx, p.AccountID, filter.Normal(name), module), "secret for that Module named", name)
}

func presentSecret(s models.Secret) api.Secret {
	return api.Secret{Name: s.Name, Module: s.Module, UpdatedAt: s.ChangedAt.Time()}
}
