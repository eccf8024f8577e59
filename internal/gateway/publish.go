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

// These prefixes keep the idempotency keys of different kinds of call from colliding.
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

// Publish stores events, and returns once they are on disk. It checks them all first. Each
// account's share is then stored whole or not at all.
func (g *Gateway) Publish(ctx context.Context, p auth.Principal, call Publication) (api.Published, error) {
	if err := checkLine(call.IdempotencyKey); err != nil {
		return api.Published{}, in(api.HeaderIdempotencyKey, err)
	}
	shares, err := g.checkPublication(ctx, p, call)
	if err != nil {
		return api.Published{}, err
	}
	return g.storeShares(ctx, call, shares)
}

// checkPublication returns a call's events by account, or a refusal that lists all that are wrong.
func (g *Gateway) checkPublication(ctx context.Context, p auth.Principal, call Publication) ([]*share, error) {
	for i := range call.Events {
		call.Events[i].Event = filter.Normal(call.Events[i].Event)
	}
	types, err := g.typesFor(ctx, call.Events)
	if err != nil {
		return nil, err
	}
	split, err := g.newSplit(ctx, p, call.Events)
	if err != nil {
		return nil, err
	}
	var refused refusedEvents
	for i, event := range call.Events {
		checked, err := types.checkEvent(event)
		if err != nil {
			refused.add(i, err)
			continue
		}
		refused.add(i, split.add(i, event.Account, checked))
	}
	if len(refused) == 0 && len(split.shares) > 1 {
		refused = call.withoutKeys()
	}
	if call.IdempotencyKey != "" {
		for _, s := range split.shares {
			call.deriveKeys(s)
		}
	}
	return split.shares, refused.refusal(call)
}

// withoutKeys refuses the events that have no idempotency key. A call for several
// accounts can fail in part, and repeating it would store such events twice.
func (call Publication) withoutKeys() refusedEvents {
	var refused refusedEvents
	for i, event := range call.Events {
		if event.IdempotencyKey == "" && call.IdempotencyKey == "" {
			refused.add(i, invalid("IdempotencyKey: it is required in a call for several accounts, which can fail in part: "+
				"give each event one, or the call the header %s", api.HeaderIdempotencyKey))
		}
	}
	return refused
}

// storeShares stores a call's shares, and puts its answer together.
func (g *Gateway) storeShares(ctx context.Context, call Publication, shares []*share) (api.Published, error) {
	g.storeAdmitted(ctx, shares)
	g.storeAdmitted(ctx, g.movedToNewAccounts(ctx, shares))

	published := api.Published{IDs: make([]string, len(call.Events))}
	var refused refusedEvents
	for _, s := range shares {
		if s.Err != nil {
			refused = append(refused, s.explain(call))
			continue
		}
		published.Queued += s.Queued
		published.Repeated += s.Repeated
		for i, id := range s.IDs {
			published.IDs[s.places[i]] = id.String()
		}
	}
	return published, refused.refusal(call)
}

// storeAdmitted stores the shares that their accounts' limits admit.
func (g *Gateway) storeAdmitted(ctx context.Context, shares []*share) {
	admitted := make([]*models.Addition, 0, len(shares))
	for _, s := range shares {
		s.Err = g.admit(ctx, s.Account, len(s.Events))
		if s.Err == nil {
			admitted = append(admitted, &s.Addition)
		}
	}
	if len(admitted) > 0 {
		g.append(ctx, admitted...)
	}
}

// movedToNewAccounts returns the shares that failed because their account was deleted and made
// again while this node had it cached. It points each at the account that has the name now.
func (g *Gateway) movedToNewAccounts(ctx context.Context, shares []*share) (moved []*share) {
	for _, s := range shares {
		if !s.foundByName || !errors.Is(s.Err, models.ErrNotFound) {
			continue
		}
		account, err := g.accounts.findAgain(ctx, models.FoldName(s.accountName))
		if err != nil {
			s.Err = err
		} else if account.ID != 0 {
			s.Account = account.ID
			moved = append(moved, s)
		}
	}
	return moved
}

// deriveKeys gives each event of a share that has no idempotency key one that is derived from the call's. The first event gets the call's
// key, and the others get it with their index. The number of events counts as part of the content, so that reusing the key for more or
// fewer is a conflict instead of a partial repeat.
//
// Keys are compared within one account, so the index and the number are the share's. That way a repeat
// is still recognised when the caller has left out another account's events, or has moved them.
func (call Publication) deriveKeys(s *share) {
	for i, place := range s.places {
		given := call.Events[place]
		if given.IdempotencyKey != "" {
			continue
		}
		kind, key := publishKeys, call.IdempotencyKey
		if i > 0 {
			kind, key = elementKeys, key+"/"+strconv.Itoa(i)
		}
		content := []string{given.Event, given.Module}
		if len(s.places) > 1 {
			content = append(content, strconv.Itoa(len(s.places)))
		}
		s.Events[i].Idempotency = models.NewIdempotency(kind, key, s.Events[i].Data, content...)
	}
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

// append stores events that were admitted. Those that it does not store do not count against the account's limit.
func (g *Gateway) append(ctx context.Context, additions ...*models.Addition) {
	for _, addition := range additions {
		for i, event := range addition.Events {
			addition.Events[i].Plain = wire.IsPlain(event.Data)
		}
	}
	g.store.AppendAll(ctx, additions...)
	for _, addition := range additions {
		stored := len(addition.IDs) - addition.Repeated
		g.limits.Refund(addition.Account, len(addition.Events)-stored)
		g.parts.Metrics.Published.Add(float64(stored))
	}
}
