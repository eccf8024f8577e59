package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/echo"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	defaultBatchSize = 100
	maxBatchSize     = 1000
	maxBatchWindowMs = 60 * 60 * 1000
	maxConcurrency   = 256
	// A rate is 0, for no limit, or between these.
	minPerSecond, maxPerSecond = 0.001, 1e6
)

// CreateWebhook registers a webhook, after its handshake. The answer is the only one with its secret.
func (g *Gateway) CreateWebhook(ctx context.Context, p auth.Principal, request api.WebhookRequest) (api.Webhook, error) {
	format, known := wire.Lookup(cmp.Or(filter.Normal(request.Format), wire.Billbee))
	if !known {
		return api.Webhook{}, invalid("Format: %.40q is not one of %s", request.Format, strings.Join(wire.Names(), ", "))
	}
	if request.Secret == api.MaskedSecret {
		return api.Webhook{}, invalid("Secret: the asterisks stand for a secret that is not shown again: give a real one, or none to have one made")
	}
	request.Secret = cmp.Or(request.Secret, wire.NewSecret())

	var id models.ID
	rand.Read(id[:])
	w := models.Webhook{ID: id.String(), Holder: p.Holder, Format: format.Name, MaxBatchSize: defaultBatchSize, MaxConcurrency: format.Concurrency}
	apply, err := g.checkWebhook(ctx, &w, request)
	if err != nil {
		return api.Webhook{}, err
	}
	apply(&w)

	full := Refuse(Conflict, "an account can have %d webhooks: delete one first", api.MaxWebhooks)
	if count, err := g.store.CountWebhooks(ctx, p.AccountID); err != nil || count >= api.MaxWebhooks {
		return api.Webhook{}, cmp.Or(err, error(full))
	}
	if err := g.shakeHands(ctx, p, format, w.Target); err != nil {
		return api.Webhook{}, err
	}
	if err = g.store.CreateWebhook(ctx, p.AccountID, p.Key, &w); errors.Is(err, models.ErrFull) {
		err = full
	}
	created := presentWebhook(w)
	created.Secret = w.Secret
	return created, err
}

// UpdateWebhook replaces a webhook's settings, after a handshake if its URI changes.
func (g *Gateway) UpdateWebhook(ctx context.Context, p auth.Principal, id string, request api.WebhookRequest) error {
	w, err := g.webhook(ctx, p, id)
	switch {
	case err != nil:
		return err
	case request.ID != "" && !strings.EqualFold(request.ID, w.ID):
		return invalid("Id: it is not the one in the path: leave it out, or make them the same")
	case request.Format != "" && filter.Normal(request.Format) != w.Format:
		return invalid("Format: it is fixed at creation, and is %s: register another webhook instead", w.Format)
	case request.Secret == api.MaskedSecret:
		request.Secret = ""
	}
	apply, err := g.checkWebhook(ctx, &w, request)
	if err != nil {
		return err
	}
	if request.URI != w.URI {
		format, _ := wire.Lookup(w.Format)
		if err := g.shakeHands(ctx, p, format, models.Target{URI: request.URI, Headers: request.Headers}); err != nil {
			return err
		}
	}
	return g.store.UpdateWebhook(ctx, w.LaneID, p.Key, apply)
}

// checkWebhook checks a request for a webhook, and returns the change that it asks for.
func (g *Gateway) checkWebhook(ctx context.Context, current *models.Webhook, request api.WebhookRequest) (func(*models.Webhook), error) {
	types, err := g.typesSince(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	filters, filtersErr := types.checkFilters(request.Filters, current.Filters)
	properties, propertiesErr := optionalObject(request.Properties)
	var uriErr, secretErr error
	// A webhook that --allow-targets no longer covers can still be paused.
	if request.URI != current.URI || request.URI == "" {
		uriErr = g.checkURL(request.URI)
	}
	if format, _ := wire.Lookup(current.Format); request.Secret != "" {
		secretErr = format.CheckSecret(request.Secret)
	}
	err = cmp.Or(in("WebHookUri", uriErr), in("Secret", secretErr), in("Filters", filtersErr),
		in("Headers", checkHeaders(request.Headers)), in("Properties", propertiesErr), checkPacing(request))

	return func(w *models.Webhook) {
		w.URI, w.Description, w.Paused, w.Filters, w.Headers, w.Properties = request.URI, request.Description, request.IsPaused, filters, request.Headers, properties
		if request.Secret != "" && request.Secret != w.Secret {
			w.Secret, w.OldSecret, w.OldSecretUntil = request.Secret, "", 0
		}
		setIfGiven(&w.MaxBatchSize, request.MaxBatchSize)
		setIfGiven(&w.BatchWindowMs, request.BatchWindowMs)
		setIfGiven(&w.MaxConcurrency, request.MaxConcurrency)
		setIfGiven(&w.MaxPerSecond, request.MaxPerSecond)
		setIfGiven(&w.Ordered, request.Ordered)
	}, err
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func checkPacing(request api.WebhookRequest) error {
	check := func(field string, n *int, least, most int) error {
		if n == nil {
			return nil
		}
		return in(field, checkRange(*n, least, most))
	}
	if rate := request.MaxPerSecond; rate != nil && *rate != 0 {
		if checkRange(*rate, minPerSecond, maxPerSecond) != nil {
			return invalid("MaxPerSecond: %v is not between %v and %v, nor 0 for no limit", *rate, minPerSecond, int(maxPerSecond))
		}
	}
	return cmp.Or(check("MaxBatchSize", request.MaxBatchSize, 1, maxBatchSize), check("BatchWindowMs", request.BatchWindowMs, 0, maxBatchWindowMs),
		check("MaxConcurrency", request.MaxConcurrency, 1, maxConcurrency))
}

func checkHeaders(headers api.Headers) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if strings.ContainsAny(name, "\r\n") || !egress.ValidValue(headers[name]) {
			return invalid("%.60q holds a line break (CR or LF) or another control character, in its name or its value: remove it", name)
		}
	}
	return nil
}

func (g *Gateway) shakeHands(ctx context.Context, p auth.Principal, format wire.Format, to models.Target) error {
	if mode := g.parts.Echo; !format.ShakesHands && mode != EchoAll || mode == EchoOptional && echo.Declined(to.URI) {
		return nil
	}
	if err := g.mayCallOut(p); err != nil {
		return err
	}
	headers, _ := dispatch.SplitHeaders(to.Headers)
	return in("WebHookUri", echo.Shake(ctx, g.parts.Egress, to.URI, headers))
}
