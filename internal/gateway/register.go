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

	"github.com/go-json-experiment/json/jsontext"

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
	maxBatchSize     = 1000
	maxBatchWindowMs = 60 * 60 * 1000
	maxConcurrency   = 256
	// A rate is 0, for no limit, or between these.
	minPerSecond, maxPerSecond = 0.001, 1e6
)

// CreateWebhook registers a webhook, after its handshake. The answer is the only one with its credentials.
func (g *Gateway) CreateWebhook(ctx context.Context, p auth.Principal, request api.WebhookRequest) (api.Webhook, error) {
	format, known := wire.Lookup(cmp.Or(filter.Normal(request.Format), wire.Billbee))
	if !known {
		return api.Webhook{}, invalid("Format: %.40q is not one of %s", request.Format, strings.Join(wire.AllNames(), ", "))
	}
	if request.Secret == api.MaskedSecret {
		return api.Webhook{}, invalid("Secret: the asterisks stand for a secret that is not shown again: give a real one, or none to have one made")
	}
	request.Secret = cmp.Or(request.Secret, wire.NewSecret())

	var id models.ID
	rand.Read(id[:])
	w := models.Webhook{
		ID: id.String(), Holder: p.Holder, Format: format.Name, Filters: filter.Set{filter.All},
		MaxBatchSize: api.DefaultBatchSize, MaxConcurrency: format.Concurrency,
	}
	patch, err := g.checkPatch(ctx, w, request.Patch())
	if err != nil {
		return api.Webhook{}, err
	}
	if err := applyPatch(&w, patch, p); err != nil {
		return api.Webhook{}, err
	}

	// The store checks the limits too. Checking them here spares the receiver a handshake for nothing.
	if err := g.store.CheckRoom(ctx, p.AccountID, p.Holder); err != nil {
		return api.Webhook{}, explainNotCreated(err)
	}
	if err := g.checkTarget(ctx, p, format, w.Target); err != nil {
		return api.Webhook{}, err
	}
	ctx = audited(ctx, p, api.ActionWebhookCreate, w.ID, detail("Format", w.Format))
	err = g.store.CreateWebhook(ctx, p.AccountID, p.Key, &w)
	created := presentWebhook(p, w)
	created.URI, created.Headers, created.Secret = w.URI, w.Headers, w.Secret
	return created, explainNotCreated(err)
}

func explainNotCreated(err error) error {
	switch {
	case errors.Is(err, models.ErrNameTaken):
		return nameTaken()
	case errors.Is(err, models.ErrFull):
		return Refuse(Conflict, "an account can have %d webhooks: delete one first", api.MaxWebhooks)
	case errors.Is(err, models.ErrHolderFull):
		return Refuse(Conflict, "this key's holder has as many webhooks as its MaxWebhooks allows: delete one first, or ask the account's owner for more")
	default:
		return err
	}
}

// checkPatch checks the fields of a patch, and returns it with its Filters and Properties as they are stored.
func (g *Gateway) checkPatch(ctx context.Context, current models.Webhook, patch api.WebhookPatch) (api.WebhookPatch, error) {
	// A webhook that --allow-targets no longer covers can still be changed in other ways.
	if patch.URI != nil && (current.URI == "" || maskURL(*patch.URI) != maskURL(current.URI)) {
		if err := g.checkURL(*patch.URI); err != nil {
			return patch, in("WebHookUri", err)
		}
	}
	if patch.Name != nil {
		name, err := checkWebhookName(*patch.Name)
		if err != nil {
			return patch, in("Name", err)
		}
		patch.Name = &name
	}
	if patch.Secret == api.MaskedSecret {
		patch.Secret = ""
	}
	if patch.Secret != "" {
		format, _ := wire.Lookup(current.Format)
		if err := format.CheckSecret(patch.Secret); err != nil {
			return patch, in("Secret", err)
		}
	}
	if patch.Filters != nil {
		types, err := g.typesSince(ctx, time.Now())
		if err != nil {
			return patch, err
		}
		filters, err := types.checkFilters(patch.Filters, current.Filters)
		if err != nil {
			return patch, in("Filters", err)
		}
		patch.Filters = api.List(filters)
	}
	if patch.Headers != nil {
		if err := checkHeaders(*patch.Headers); err != nil {
			return patch, in("Headers", err)
		}
	}
	if patch.Properties != nil {
		properties, err := optionalObject(*patch.Properties)
		if err != nil {
			return patch, in("Properties", err)
		}
		patch.Properties = new(jsontext.Value(properties))
	}
	template, err := checkTemplate(current, patch.Template)
	patch.Template = template
	return patch, cmp.Or(err, checkPacing(patch))
}

func checkPacing(request api.WebhookPatch) error {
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

// checkTarget checks where a webhook is about to point, with a handshake if its format has one.
func (g *Gateway) checkTarget(ctx context.Context, p auth.Principal, format wire.Format, to models.Target) error {
	if err := g.checkNoLoop(ctx, p, to.URI); err != nil {
		return err
	}
	wanted := format.ShakesHands || g.parts.Echo == EchoAll
	waived := g.parts.Echo == EchoOptional && echo.Declined(to.URI)
	if !wanted || waived {
		return nil
	}
	if err := g.mayCallOut(p); err != nil {
		return err
	}
	headers, _ := dispatch.SplitHeaders(to.Headers)
	return in("WebHookUri", echo.Shake(ctx, g.parts.Egress, to.URI, headers))
}
