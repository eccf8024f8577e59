package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// The kinds of call whose idempotency keys are kept apart.
const (
	publishKeys = "e"
	elementKeys = "a"
	sendKeys    = "s"
	relayKeys   = "r"
)

// Publication is what one publish call hands in.
type Publication struct {
	Events []api.NewEvent
	// IsArray makes errors name an event by its index.
	IsArray bool
	// IdempotencyKey, if set, covers the events that have no key of their own.
	IdempotencyKey string
}

// Publish stores events, all or none, and returns once they are on disk.
func (g *Gateway) Publish(ctx context.Context, p auth.Principal, call Publication) (api.Published, error) {
	if err := checkLine(call.IdempotencyKey); err != nil {
		return api.Published{}, in(api.HeaderIdempotencyKey, err)
	}
	events := call.Events
	place := func(i int, err error) error {
		if !call.IsArray {
			return err
		}
		return Refuse(Explain(err).Kind, "[%d].%s", i, err)
	}
	for i := range events {
		events[i].Event = filter.Normal(events[i].Event)
	}
	types, err := g.typesFor(ctx, events)
	if err != nil {
		return api.Published{}, err
	}
	checked := make([]models.NewEvent, len(events))
	for i, event := range events {
		if checked[i], err = types.checkEvent(event); err != nil {
			return api.Published{}, place(i, err)
		}
		if event.IdempotencyKey == "" && call.IdempotencyKey != "" {
			checked[i].Idempotency = call.idempotencyOf(i, checked[i].Data)
		}
	}
	published, err := g.append(ctx, p.AccountID, checked)
	if conflict, ok := errors.AsType[models.KeyConflictError](err); ok {
		err = place(conflict.Index, keyConflict(cmp.Or(events[conflict.Index].IdempotencyKey, call.IdempotencyKey)))
	}
	return published, err
}

// idempotencyOf derives an event's key from the call's. For a single event it is as if the event
// had that key. In an array the first has it, with the array's length as part of its content, so
// that a longer or shorter array with the same key is a conflict and not half a repeat.
func (call Publication) idempotencyOf(i int, data []byte) models.Idempotency {
	event := call.Events[i]
	if len(call.Events) == 1 {
		return models.NewIdempotency(publishKeys, call.IdempotencyKey, data, event.Event, event.Module)
	}
	kind, key := publishKeys, call.IdempotencyKey
	if i > 0 {
		kind, key = elementKeys, key+"/"+strconv.Itoa(i)
	}
	return models.NewIdempotency(kind, key, data, event.Event, event.Module, strconv.Itoa(len(call.Events)))
}

// typesFor returns the cached event types. If an event's name is not among them it reads
// them again, since another node may just have declared it.
func (g *Gateway) typesFor(ctx context.Context, events []api.NewEvent) (*eventTypes, error) {
	now := time.Now()
	types, err := g.typesSince(ctx, now.Add(-typesFor))
	if err == nil && slices.ContainsFunc(events, func(e api.NewEvent) bool { _, found := types.find(e.Event); return !found }) {
		return g.typesSince(ctx, now)
	}
	return types, err
}

func (t *eventTypes) checkEvent(event api.NewEvent) (models.NewEvent, error) {
	declared, found := t.find(event.Event)
	switch {
	case event.Event == "":
		return models.NewEvent{}, invalid("Event: it is required: name an event type, such as order.updated")
	case !found:
		return models.NewEvent{}, in("Event", t.unknown(event.Event))
	}
	data, err := compactObject(event.Data)
	if err := cmp.Or(in("Data", err), in("Module", checkLine(event.Module)), in("IdempotencyKey", checkLine(event.IdempotencyKey))); err != nil {
		return models.NewEvent{}, err
	}
	return models.NewEvent{
		Name: declared.Name, Module: cmp.Or(event.Module, declared.Module, defaultModule), Data: data,
		Idempotency: models.NewIdempotency(publishKeys, event.IdempotencyKey, data, declared.Name, event.Module),
	}, nil
}

func keyConflict(key string) error {
	return Refuse(Conflict, "IdempotencyKey: %q was used for other content: use a new key for new content", key)
}

func (g *Gateway) append(ctx context.Context, account int64, events []models.NewEvent) (api.Published, error) {
	if len(events) == 0 {
		return api.Published{}, nil
	}
	for i := range events {
		events[i].Plain = wire.IsPlain(events[i].Data)
	}
	appended, err := g.store.Append(ctx, account, events)
	if err != nil {
		return api.Published{}, err
	}
	g.parts.Metrics.Published.Add(float64(len(events) - appended.Repeated))
	published := api.Published{IDs: make([]string, len(events)), Queued: appended.Queued, Repeated: appended.Repeated}
	for i, id := range appended.IDs {
		published.IDs[i] = id.String()
	}
	return published, nil
}
