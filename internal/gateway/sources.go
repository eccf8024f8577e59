package gateway

import (
	"context"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// PutSource sets up a relay from Billbee under baseURL, or replaces its secret.
func (g *Gateway) PutSource(ctx context.Context, p auth.Principal, name string, request api.SourceRequest, baseURL string) (api.Source, error) {
	name = filter.Normal(name)
	if err := checkName(name); err != nil {
		return api.Source{}, in("Name", err)
	}
	billbee, _ := wire.Lookup(wire.Billbee)
	if billbee.CheckSecret(request.Secret) != nil {
		return api.Source{}, invalid("Secret: Billbee takes a secret of 32 to 64 characters, and this one has %d", utf8.RuneCountInString(request.Secret))
	}
	ctx = audited(ctx, p, api.ActionSourcePut, name)
	source, err := g.store.PutSource(ctx, p.AccountID, name, request.Secret)
	return presentSource(source, baseURL), err
}

// Sources lists the account's relays.
func (g *Gateway) Sources(ctx context.Context, p auth.Principal, baseURL string) (api.Page[api.Source], error) {
	sources, err := g.store.Sources(ctx, p.AccountID)
	return onePage(sources, err, func(s models.Source) api.Source { return presentSource(s, baseURL) })
}

// DeleteSource removes a relay. Its URL is not found from then on.
func (g *Gateway) DeleteSource(ctx context.Context, p auth.Principal, name string) error {
	ctx = audited(ctx, p, api.ActionSourceDelete, filter.Normal(name))
	return notFound(g.store.DeleteSource(ctx, p.AccountID, filter.Normal(name)), "source", name)
}

func presentSource(s models.Source, baseURL string) api.Source {
	return api.Source{
		Name: s.Name, URL: baseURL + RelayPath + s.Token, CreatedAt: s.CreatedAt.Time(),
		LastSuccessAt: s.LastSuccessAt.Optional(), LastRefusalAt: s.LastRefusalAt.Optional(), LastRefusal: s.LastRefusal,
		Refusing: s.Refusing(),
	}
}

// checkNoLoop refuses a webhook's URI that points at a source of the same account, since each event would come back as a new one without end.
// It looks for the source's token in the URI, so the gateway's host name does not matter.
func (g *Gateway) checkNoLoop(ctx context.Context, p auth.Principal, uri string) error {
	if decoded, err := url.PathUnescape(uri); err == nil {
		uri = decoded
	}
	uri = strings.ToLower(uri)
	if !strings.Contains(uri, RelayPath) {
		return nil
	}
	sources, err := g.store.Sources(ctx, p.AccountID)
	for _, source := range sources {
		if strings.Contains(uri, source.Token) {
			return invalid("WebHookUri: it is this account's own source %q, so every event would loop: register it at Billbee", source.Name)
		}
	}
	return err
}
