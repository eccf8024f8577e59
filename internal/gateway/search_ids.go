package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// findEvents returns a page of events, and the Before of the next page or 0. A search for the id of an
// event or a delivery finds the events that it names. Any other id is searched for as text.
func (g *Gateway) findEvents(ctx context.Context, p auth.Principal, search string, query models.EventQuery) ([]models.Event, int64, error) {
	id, isID := models.ParseID(TrimCopiedID(search))
	if !isID {
		return g.store.Events(ctx, p.AccountID, query)
	}
	named, err := g.eventsNamedBy(ctx, p.AccountID, id)
	if errors.Is(err, models.ErrNotFound) {
		return g.store.Events(ctx, p.AccountID, query)
	}
	if err != nil {
		return nil, 0, err
	}
	named = slices.DeleteFunc(named, func(e models.Event) bool { return !picks(query, e) })
	slices.Reverse(named)
	if len(named) > query.Limit {
		return named[:query.Limit], named[query.Limit-1].Seq, nil
	}
	return named, 0, nil
}

// eventsNamedBy returns the event with an id, or those of the delivery with that id, oldest first.
func (g *Gateway) eventsNamedBy(ctx context.Context, account int64, id models.ID) ([]models.Event, error) {
	event, err := g.store.Event(ctx, account, id)
	if !errors.Is(err, models.ErrNotFound) {
		return []models.Event{event}, err
	}
	delivery, err := g.store.Delivery(ctx, account, id)
	if err != nil {
		return nil, err
	}
	loaded, err := g.store.Contents(ctx, delivery)
	if err != nil {
		return nil, err
	}
	// An event that retention has removed has no name.
	return slices.DeleteFunc(loaded.Events, func(e models.Event) bool { return e.Name == "" }), nil
}

// picks reports whether an event meets all conditions of a query but its text.
func picks(query models.EventQuery, e models.Event) bool {
	inPeriod := e.CreatedAt >= query.Since && (query.Until == 0 || e.CreatedAt <= query.Until)
	onPage := query.Before == 0 || e.Seq < query.Before
	return inPeriod && onPage && filter.Match(query.Pattern, e.Name)
}
