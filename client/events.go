package client

import (
	"context"
	"crypto/rand"
	"iter"
	"net/http"
	"slices"
	"strconv"

	"github.com/waggle/waggle/api"
)

// Publish stores up to api.MaxPublishEvents events, all or none. If the events
// are for several accounts, "all or none" holds for each account separately.
//
// It tries again after a lost answer or a temporary refusal. So that this stores nothing twice, it gives an
// IdempotencyKey to each event that has none. Events that an earlier try has stored count as Repeated and not
// as Queued. Those keys last for one call only: set your own if you want to call Publish again after an error.
func (c *Client) Publish(ctx context.Context, events ...api.NewEvent) (api.Published, error) {
	if len(events) == 0 {
		return api.Published{}, nil
	}
	if !c.once {
		events = withKeys(events)
	}
	return insist[api.Published](ctx, c, route(http.MethodPost, "events").with(events))
}

// CanPublish returns nil if the gateway answers, and the credentials may publish. It stores nothing.
func (c *Client) CanPublish(ctx context.Context) error {
	_, err := call[api.Published](ctx, c, route(http.MethodPost, "events").with([]api.NewEvent{}))
	return err
}

func withKeys(events []api.NewEvent) []api.NewEvent {
	keyed, prefix := slices.Clone(events), rand.Text()+"-"
	for i := range keyed {
		if keyed[i].IdempotencyKey == "" {
			keyed[i].IdempotencyKey = prefix + strconv.Itoa(i)
		}
	}
	return keyed
}

// Events yields the events that match, newest first.
func (c *Client) Events(ctx context.Context, filter api.EventFilter) iter.Seq2[api.Event, error] {
	return walk(func(p api.Paging) (api.Page[api.Event], error) { return c.EventsPage(ctx, filter, p) })
}

// EventsPage returns one page of Events. With a Search it may be short, or empty, and still have a Next.
func (c *Client) EventsPage(ctx context.Context, filter api.EventFilter, paging api.Paging) (api.Page[api.Event], error) {
	return call[api.Page[api.Event]](ctx, c, route(http.MethodGet, "events").
		where("Event", filter.Event).where("Search", filter.Search).during(filter.Period).page(paging))
}

// Event returns an event and what became of it.
func (c *Client) Event(ctx context.Context, id string) (api.EventDetail, error) {
	return call[api.EventDetail](ctx, c, route(http.MethodGet, "events", id))
}

// EraseEvent erases an event's Data, and the responses that may quote it.
func (c *Client) EraseEvent(ctx context.Context, id string) error {
	return c.do(ctx, route(http.MethodDelete, "events", id))
}

// EraseEvents erases all events that meet a condition, or with DryRun only counts them.
func (c *Client) EraseEvents(ctx context.Context, req api.EraseRequest) (int64, error) {
	erased, err := call[api.Count](ctx, c, route(http.MethodPost, "events", "erase").with(req))
	return erased.Count, err
}

// EventTypes lists the names under which events may be published.
func (c *Client) EventTypes(ctx context.Context) ([]api.EventType, error) {
	return items[api.EventType](ctx, c, route(http.MethodGet, "event-types"))
}

// PutEventType declares an event type, or changes it. It needs the scope admin.
func (c *Client) PutEventType(ctx context.Context, name string, req api.EventTypeRequest) (api.EventType, error) {
	return call[api.EventType](ctx, c, route(http.MethodPut, "event-types", name).with(req))
}

// DeleteEventType removes an event type that no filter names. It needs the scope admin.
func (c *Client) DeleteEventType(ctx context.Context, name string) error {
	return c.do(ctx, route(http.MethodDelete, "event-types", name))
}
