package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// RelayPath is where Billbee delivers. A source's token follows it.
const RelayPath = "/relay/"

const (
	// noteEvery is the least time between two writes of a source's repeated success or refusal. Anyone who knows the URL can cause refusals,
	// and must not be able to cause a write with each one.
	noteEvery = time.Second
	// maxFaultsNamed bounds how many of a delivery's dropped Notifications are explained.
	maxFaultsNamed = 10
)

// Inlet is a relay source with its secret, ready to take a request.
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

// Relay publishes the Notifications of a delivery from Billbee, once for its Id, and
// notes how that went. readBody returns the request's body, or why it was refused.
//
// Billbee cannot repair a delivery, and gives it up after a few tries. So a faulty
// Notification is dropped with an alert, and the others are stored.
func (i Inlet) Relay(ctx context.Context, header http.Header, readBody func() ([]byte, error)) (api.Published, error) {
	published, err := i.take(ctx, header, readBody)
	// The source's last success and refusal are only informational, so a failure to store them does not change the answer.
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case err == nil:
		_ = i.noteSuccess(ctx)
	case refused && refusal.Kind != Unavailable:
		_ = i.noteRefusal(ctx, refusal.Message)
	}
	return published, err
}

func (i Inlet) take(ctx context.Context, header http.Header, readBody func() ([]byte, error)) (api.Published, error) {
	body, err := readBody()
	if err != nil {
		return api.Published{}, err
	}
	signed := http.Header{"Ms-Signature": header.Values("ms-signature")}
	if _, err := wire.Verify(signed, body, i.secret, time.Now()); err != nil {
		return api.Published{}, Refuse(Unauthorized, "ms-signature is missing or does not match: the source's Secret must be the one registered at Billbee")
	}
	id, notifications, err := wire.ParseNotifications(body)
	if err != nil {
		return api.Published{}, invalid("%.500s", err)
	}
	if err := i.checkID(ctx, id); err != nil {
		return api.Published{}, err
	}

	events, faults := i.eventsOf(id, notifications)
	published, err := i.store(ctx, events)
	if err != nil {
		return api.Published{}, err
	}
	if len(faults) == 0 {
		return published, nil
	}
	published.Warnings = faults
	// If the alert cannot be stored, the delivery fails, so that Billbee's next try raises it.
	detail := fmt.Sprintf("%d of %d in the delivery %s, first %s", len(notifications)-len(events), len(notifications), id, faults[0])
	return published, i.alert(ctx, api.AlertSourceDropped, detail)
}

// store stores a delivery's events in parts. Each event has its own idempotency
// key, so a delivery that is repeated after a failure here stores only the rest.
func (i Inlet) store(ctx context.Context, events []models.NewEvent) (api.Published, error) {
	account := i.source.AccountID
	if err := i.gateway.admit(ctx, account, len(events)); err != nil {
		return api.Published{}, err
	}
	var published api.Published
	untried := len(events)
	for part := range slices.Chunk(events, api.MaxPublishEvents) {
		addition := models.Addition{Account: account, Events: part}
		i.gateway.append(ctx, &addition)
		untried -= len(part)
		if addition.Err != nil {
			i.gateway.limits.Refund(account, untried)
			return api.Published{}, addition.Err
		}
		for _, id := range addition.IDs {
			published.IDs = append(published.IDs, id.String())
		}
		published.Queued += addition.Queued
		published.Repeated += addition.Repeated
	}
	return published, nil
}

// checkID checks a delivery's id, and refuses a delivery that the source's own account sent. This catches loops that cannot be seen at
// registration, such as one through a proxy that rewrites the path.
func (i Inlet) checkID(ctx context.Context, id string) error {
	if err := checkLine(id); err != nil {
		return in("Id", err)
	}
	parsed, ok := models.ParseID(id)
	if !ok {
		return nil
	}
	_, err := i.gateway.store.Delivery(ctx, i.source.AccountID, parsed)
	switch {
	case errors.Is(err, models.ErrNotFound):
		return nil
	case err != nil:
		return err
	default:
		return Refuse(Conflict, "this delivery comes from the source's own account, so its events would loop: delete the webhook that leads here")
	}
}

// eventsOf returns the events of the good Notifications, and what is wrong with the first few of the others.
func (i Inlet) eventsOf(id string, notifications []wire.Notification) (events []models.NewEvent, faults []string) {
	for n, notification := range notifications {
		data, err := checkNotification(notification)
		if err != nil {
			if len(faults) < maxFaultsNamed {
				faults = append(faults, fmt.Sprintf("Notifications[%d]: %s", n, err))
			}
			continue
		}
		// The Id alone decides what is a repeat, so the key has no content.
		key := models.NewIdempotency(relayKeys, fmt.Sprintf("%s/%s/%d", i.source.Name, id, n), nil)
		events = append(events, models.NewEvent{Name: notification.Name, Module: i.source.Name, Data: data, Idempotency: key})
	}
	return events, faults
}

func checkNotification(notification wire.Notification) (data []byte, err error) {
	if notification.Err != nil {
		return nil, fmt.Errorf("it %w", notification.Err)
	}
	if err := checkLine(notification.Name); err != nil {
		return nil, in("Action", err)
	}
	return compactObject(notification.Data)
}

func (i Inlet) noteSuccess(ctx context.Context) error {
	now := models.Now()
	if !i.source.Refusing() && now < i.source.LastSuccessAt.Add(noteEvery) {
		return nil
	}
	return i.gateway.store.NoteSource(ctx, i.source.Token, models.Source{LastSuccessAt: max(now, i.source.LastRefusalAt)})
}

func (i Inlet) noteRefusal(ctx context.Context, reason string) error {
	now := models.Now()
	if i.source.Refusing() && now < i.source.LastRefusalAt.Add(noteEvery) {
		return nil
	}
	latest := models.Source{LastRefusalAt: max(now, i.source.LastSuccessAt+1), LastRefusal: reason}
	if err := i.gateway.store.NoteSource(ctx, i.source.Token, latest); err != nil {
		return err
	}
	return i.alert(ctx, api.AlertSourceRefused, reason)
}

func (i Inlet) alert(ctx context.Context, kind api.AlertKind, detail string) error {
	return i.gateway.store.Raise(ctx, models.Alert{LaneID: i.source.AlertLane(), Kind: kind, Detail: i.source.Name + ": " + detail})
}
