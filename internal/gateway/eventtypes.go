package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	// typesFor is how long publishing relies on the event types it has read.
	typesFor      = 2 * time.Second
	defaultModule = "waggle"
)

type eventTypes struct {
	// sorted holds the event types in the order of their names.
	sorted []models.EventType
}

// typesSince returns the event types as they were at a time or later.
func (g *Gateway) typesSince(ctx context.Context, since time.Time) (*eventTypes, error) {
	return g.types.Since(since, func() (*eventTypes, error) {
		sorted, err := g.store.EventTypes(context.WithoutCancel(ctx))
		return &eventTypes{sorted: sorted}, err
	})
}

func (t *eventTypes) find(name string) (models.EventType, bool) {
	i, found := slices.BinarySearchFunc(t.sorted, name, func(e models.EventType, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return models.EventType{}, false
	}
	return t.sorted[i], true
}

// unknown explains a name or pattern that matches no event type.
func (t *eventTypes) unknown(name string) error {
	name = fmt.Sprintf("%.*s", maxNameBytes, name)
	if len(t.sorted) == 0 {
		return invalid("%q matches no event type, since none is declared", name)
	}
	nearest := slices.MinFunc(t.sorted, func(a, b models.EventType) int {
		return levenshtein.ComputeDistance(name, a.Name) - levenshtein.ComputeDistance(name, b.Name)
	})
	return invalid("%q matches no event type; the nearest is %q, and GET %s/event-types lists all", name, nearest.Name, api.Prefix)
}

// checkFilters returns filters as they are stored. Each must match an event type, unless the webhook already had it.
func (t *eventTypes) checkFilters(given []string, had filter.Set) (filter.Set, error) {
	var filters filter.Set
	for _, pattern := range given {
		pattern = filter.Normal(pattern)
		matches := func(e models.EventType) bool { return filter.Match(pattern, e.Name) }
		if pattern != filter.All && !slices.Contains(had, pattern) && !slices.ContainsFunc(t.sorted, matches) {
			return nil, t.unknown(pattern)
		}
		if !slices.Contains(filters, pattern) {
			filters = append(filters, pattern)
		}
	}
	if len(filters) == 0 {
		return filter.Set{filter.All}, nil
	}
	return filters, nil
}

// EventTypes lists the gateway's event types.
func (g *Gateway) EventTypes(ctx context.Context) (api.Page[api.EventType], error) {
	types, err := g.store.EventTypes(ctx)
	return onePage(types, err, presentEventType)
}

// Filters lists what a webhook can subscribe to, as Billbee does.
func (g *Gateway) Filters(ctx context.Context) ([]api.Filter, error) {
	types, err := g.store.EventTypes(ctx)
	filters := []api.Filter{{Name: filter.All, Description: "Every event."}}
	for _, t := range types {
		filters = append(filters, api.Filter{Name: t.Name, Description: cmp.Or(t.Description, t.Display)})
	}
	return filters, err
}

// CreateEventType declares an event type whose name is not taken.
func (g *Gateway) CreateEventType(ctx context.Context, p auth.Principal, name string, request api.EventTypeRequest) (api.EventType, error) {
	t, err := checkEventType(p, name, request)
	if err != nil {
		return api.EventType{}, err
	}
	defer g.forgetTypes()
	ctx = audited(ctx, p, api.ActionEventTypePut, t.Name, detail("Module", t.Module))
	err = g.store.CreateEventType(ctx, t)
	if errors.Is(err, models.ErrExists) {
		err = Refuse(Conflict, "Name: there is an event type %q already: edit that one, or choose another name", t.Name)
	}
	return presentEventType(t), err
}

// EditEventType replaces an event type that exists. It may give the type to another Module.
func (g *Gateway) EditEventType(ctx context.Context, p auth.Principal, name string, request api.EventTypeRequest) (api.EventType, error) {
	t, err := checkEventType(p, name, request)
	if err != nil {
		return api.EventType{}, err
	}
	if _, err := g.store.EventType(ctx, t.Name); err != nil {
		return api.EventType{}, notFound(err, "event type", name)
	}
	defer g.forgetTypes()
	ctx = audited(ctx, p, api.ActionEventTypePut, t.Name, detail("Module", t.Module))
	return presentEventType(t), g.store.ReplaceEventType(ctx, t)
}

// PutEventType declares an event type, or replaces one of the same Module. Programs call
// it at every start, and two that chose the same name must not overwrite each other.
func (g *Gateway) PutEventType(ctx context.Context, p auth.Principal, name string, request api.EventTypeRequest) (api.EventType, error) {
	t, err := checkEventType(p, name, request)
	if err != nil {
		return api.EventType{}, err
	}
	defer g.forgetTypes()
	ctx = audited(ctx, p, api.ActionEventTypePut, t.Name, detail("Module", t.Module))
	if err := g.store.CreateEventType(ctx, t); !errors.Is(err, models.ErrExists) {
		return presentEventType(t), err
	}
	stored, err := g.store.EventType(ctx, t.Name)
	if err != nil {
		return api.EventType{}, err
	}
	if !strings.EqualFold(cmp.Or(stored.Module, defaultModule), cmp.Or(t.Module, defaultModule)) {
		return api.EventType{}, Refuse(Conflict,
			"Module: the event type %q belongs to the module %q: give that module, choose another name, or change the type's module in the console",
			t.Name, cmp.Or(stored.Module, defaultModule))
	}
	return presentEventType(t), g.store.ReplaceEventType(ctx, t)
}

func checkEventType(p auth.Principal, name string, request api.EventTypeRequest) (models.EventType, error) {
	example, exampleErr := optionalObject(request.Example)
	t := models.EventType{Name: filter.Normal(name), Display: request.Display, Description: request.Description, Module: request.Module, Example: example}
	return t, cmp.Or(Require(p, auth.Admin), in("Name", checkName(t.Name)), in("Display", checkLine(t.Display)),
		in("Module", checkLine(t.Module)), in("Example", exampleErr))
}

// DeleteEventType removes an event type that no filter names.
func (g *Gateway) DeleteEventType(ctx context.Context, p auth.Principal, name string) error {
	if err := Require(p, auth.Admin); err != nil {
		return err
	}
	name = filter.Normal(name)
	users, err := g.store.WebhooksNaming(ctx, name)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return g.refuseTypeInUse(ctx, name, users)
	}
	defer g.forgetTypes()
	ctx = audited(ctx, p, api.ActionEventTypeDelete, name)
	return notFound(g.store.DeleteEventType(ctx, name), "event type", name)
}

// refuseTypeInUse names the first of the webhooks whose filters name an event type, and counts them.
func (g *Gateway) refuseTypeInUse(ctx context.Context, name string, users []models.Webhook) error {
	first := users[0]
	account, err := g.store.Account(ctx, first.LaneID.Account())
	if err != nil {
		return err
	}
	webhook := first.ID
	if first.Description != "" {
		webhook = fmt.Sprintf("%s (%.80q)", first.ID, first.Description)
	}
	if len(users) == 1 {
		return Refuse(Conflict, "the webhook %s of the account %q has %q among its filters: change or delete that webhook first", webhook, account.Name, name)
	}
	return Refuse(Conflict, "the webhook %s of the account %q and %d more have %q among their filters: change or delete those webhooks first",
		webhook, account.Name, len(users)-1, name)
}

func (g *Gateway) forgetTypes() {
	g.types.Forget()
}

func presentEventType(t models.EventType) api.EventType {
	return api.EventType{Name: t.Name, EventTypeRequest: api.EventTypeRequest{
		Display: t.Display, Description: t.Description, Module: t.Module, Example: jsontext.Value(t.Example),
	}}
}
