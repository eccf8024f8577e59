package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// RelayPath is where Billbee delivers. A source's token follows it.
const RelayPath = "/relay/"

// noteEvery is how often a source's last success, or a refusal that repeats, is stored.
const noteEvery = time.Second

// PutSource sets up a relay from Billbee under baseURL, or replaces its secret.
func (g *Gateway) PutSource(ctx context.Context, p auth.Principal, name string, request api.SourceRequest, baseURL string) (api.Source, error) {
	name = filter.Normal(name)
	if err := cmp.Or(in("the name", checkName(name)), checkSecret("Secret", request.Secret)); err != nil {
		return api.Source{}, err
	}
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
	return notFound(g.store.DeleteSource(ctx, p.AccountID, filter.Normal(name)), "source", name)
}

func presentSource(s models.Source, baseURL string) api.Source {
	return api.Source{
		Name: s.Name, URL: baseURL + RelayPath + s.Token, CreatedAt: s.CreatedAt.Time(),
		LastSuccessAt: s.LastSuccessAt.Optional(), LastRefusalAt: s.LastRefusalAt.Optional(), LastRefusal: s.LastRefusal,
	}
}

// Inlet is a source that a request has come to.
type Inlet struct {
	gateway *Gateway
	source  models.Source
	secret  string
}

// Inlet returns the source with a token.
func (g *Gateway) Inlet(ctx context.Context, token string) (Inlet, error) {
	source, secret, err := g.store.SourceAt(ctx, token)
	if errors.Is(err, models.ErrNotFound) {
		err = Refuse(NotFound, "there is no source at this URL: GET %s/sources lists them", api.Prefix)
	}
	return Inlet{g, source, secret}, err
}

// Relay publishes the Notifications of a delivery from Billbee, once for its Id,
// and notes how that went. readBody returns the request's body, or why it was refused.
func (i Inlet) Relay(ctx context.Context, header http.Header, readBody func() ([]byte, error)) (published api.Published, err error) {
	body, err := readBody()
	if err == nil {
		published, err = i.publish(ctx, header, body)
	}
	now := models.Now()
	var latest models.Source
	switch refusal, refused := errors.AsType[*Error](err); {
	case err == nil && now >= i.source.LastSuccessAt.Add(noteEvery):
		latest.LastSuccessAt = now
	case refused && (now >= i.source.LastRefusalAt.Add(noteEvery) || refusal.Message != i.source.LastRefusal):
		latest.LastRefusalAt, latest.LastRefusal = now, refusal.Message
	default:
		return published, err
	}
	// The note is for people. The delivery's answer does not depend on it.
	_ = i.gateway.store.NoteSource(ctx, i.source.Token, latest)
	return published, err
}

func (i Inlet) publish(ctx context.Context, header http.Header, body []byte) (api.Published, error) {
	signed := http.Header{"Ms-Signature": header.Values("ms-signature")}
	if _, err := wire.Verify(signed, body, i.secret, time.Now()); err != nil {
		return api.Published{}, Refuse(Unauthorized, "ms-signature is missing or does not match: the source's Secret must be the one registered at Billbee")
	}
	received, err := wire.Parse(signed, body)
	switch {
	case err != nil:
		return api.Published{}, in("the body", err)
	case received.ID == "":
		return api.Published{}, invalid("Id: it is required")
	case len(received.Events) > api.MaxPublishEvents:
		return api.Published{}, Refuse(TooLarge, "Notifications: there are more than %d", api.MaxPublishEvents)
	}
	types, err := i.gateway.typesSince(ctx, time.Now().Add(-typesFor))
	if err != nil {
		return api.Published{}, err
	}
	events := make([]models.NewEvent, len(received.Events))
	for n, e := range received.Events {
		data, err := compactObject(e.Data)
		if err := cmp.Or(in("Id", checkLine(received.ID)), in(fmt.Sprintf("Notifications[%d]", n), cmp.Or(err, checkAction(e.Name)))); err != nil {
			return api.Published{}, err
		}
		declared, _ := types.find(e.Name)
		// The Id alone decides what is a repeat, so the key has no content.
		key := models.NewIdempotency(relayKeys, fmt.Sprintf("%s/%s/%d", i.source.Name, received.ID, n), nil)
		events[n] = models.NewEvent{Name: e.Name, Module: cmp.Or(declared.Module, defaultModule), Data: data, Idempotency: key}
	}
	return i.gateway.append(ctx, i.source.AccountID, events)
}

func checkAction(name string) error {
	if name == "" {
		return errors.New("it has no Action")
	}
	return in("Action", checkLine(name))
}
