package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
)

// Each query is made this often. The bound is for the median, and the slowest is shown too.
const (
	queryRepeats = 5
	queryBoundMs = 50
)

// query is a call that reads. It returns how many items it got.
type query struct {
	name string
	// empty is set if nothing matches. That can be the dearest case, as the whole table may be read to find out.
	empty bool
	call  func() (int, error)
}

func (h *history) timeCalls(ctx context.Context, name string, list func(context.Context) ([]query, error)) error {
	queries, err := list(ctx)
	if err != nil {
		return err
	}
	for _, q := range queries {
		times := make([]float64, queryRepeats)
		for i := range times {
			start := time.Now()
			items, err := q.call()
			times[i] = milliseconds(time.Since(start))
			if err != nil {
				return fmt.Errorf("GET %s: %w", q.name, err)
			}
			if q.empty != (items == 0) {
				return fmt.Errorf("GET %s answered with %d items, which cannot be right", q.name, items)
			}
		}
		h.bench.add(under(name+"`GET "+q.name+"`", median(times), queryBoundMs, unitMs).noting("slowest %s", unitMs.format(slices.Max(times))))
	}
	return nil
}

// backlogCalls are those that look at what is waiting.
func (h *history) backlogCalls(ctx context.Context) ([]query, error) {
	event, err := firstOf(h.admin.EventsPage(ctx, api.EventFilter{}, api.Paging{Limit: 1}))
	return []query{
		{name: "/webhooks/{id}/status", call: func() (int, error) {
			status, err := h.admin.WebhookStatus(ctx, h.webhookIDs[0])
			return int(status.Waiting), err
		}},
		{name: "/events/{id}", call: func() (int, error) {
			detail, err := h.admin.Event(ctx, event.ID)
			return len(detail.Waiting), err
		}},
	}, err
}

func (h *history) queries(ctx context.Context) error {
	for _, list := range []func(context.Context) ([]query, error){h.eventCalls, h.deliveryCalls, h.otherCalls} {
		if err := h.timeCalls(ctx, h.storedName(), list); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) eventCalls(ctx context.Context) ([]query, error) {
	list := func(name string, empty bool, filter api.EventFilter, after api.Cursor) query {
		return query{"/events" + name, empty, func() (int, error) { return sizeOf(h.admin.EventsPage(ctx, filter, api.Paging{After: after})) }}
	}
	middle := h.began.Add(h.ended.Sub(h.began) * 3 / 4)
	past := api.EventFilter{Period: api.Period{Until: middle}}
	page, err := h.admin.EventsPage(ctx, past, api.Paging{Limit: 1})
	old, err := firstOf(page, err)
	return []query{
		list("", false, api.EventFilter{}, ""),
		list("?After=", false, api.EventFilter{}, page.Next),
		list("?Event=order.created", false, api.EventFilter{Event: "order.created"}, ""),
		list("?Event=order.*", false, api.EventFilter{Event: "order.*"}, ""),
		list("?Event=customer.archived", true, api.EventFilter{Event: "customer.archived"}, ""),
		list("?Since=", false, api.EventFilter{Period: api.Period{Since: middle}}, ""),
		list("?Until=", false, past, ""),
		list("?Event=order.created&Since=&Until=", false, api.EventFilter{Event: "order.created", Period: api.Period{Since: h.began, Until: middle}}, ""),
		{name: "/events/{id}", call: func() (int, error) {
			detail, err := h.admin.Event(ctx, old.ID)
			return len(detail.Deliveries), err
		}},
	}, err
}

func (h *history) deliveryCalls(ctx context.Context) ([]query, error) {
	list := func(name string, empty bool, filter api.DeliveryFilter) query {
		return query{"/deliveries" + name, empty, func() (int, error) { return sizeOf(h.admin.DeliveriesPage(ctx, filter, api.Paging{})) }}
	}
	batched, single := h.webhookIDs[0], h.webhookIDs[1]
	past := api.Period{Since: h.began, Until: h.backlog.webhooks[0].last}
	old, err := firstOf(h.admin.DeliveriesPage(ctx, api.DeliveryFilter{WebhookID: batched, Period: past}, api.Paging{Limit: 1}))
	return []query{
		list("", false, api.DeliveryFilter{}),
		list("?WebhookId=", false, api.DeliveryFilter{WebhookID: batched}),
		list("?State=pending", false, api.DeliveryFilter{State: api.Pending}),
		list("?State=delivered", false, api.DeliveryFilter{State: api.Delivered}),
		list("?State=failed", true, api.DeliveryFilter{State: api.Failed}),
		list("?WebhookId=&State=pending", true, api.DeliveryFilter{WebhookID: single, State: api.Pending}),
		list("?WebhookId=&State=failed", true, api.DeliveryFilter{WebhookID: single, State: api.Failed}),
		list("?Label="+sendLabel, false, api.DeliveryFilter{Label: sendLabel}),
		list("?Label=unused", true, api.DeliveryFilter{Label: "unused"}),
		list("?Label="+sendLabel+"&State=delivered", true, api.DeliveryFilter{Label: sendLabel, State: api.Delivered}),
		list("?Since=&Until=", false, api.DeliveryFilter{Period: past}),
		{name: "/deliveries/{id}", call: func() (int, error) {
			detail, err := h.admin.Delivery(ctx, old.ID)
			return len(detail.EventIDs), err
		}},
	}, err
}

func (h *history) otherCalls(ctx context.Context) ([]query, error) {
	id := h.webhookIDs[1]
	return []query{
		{name: "/webhooks", call: func() (int, error) {
			all, err := h.admin.Webhooks(ctx)
			return len(all), err
		}},
		{name: "/webhooks/{id}", call: func() (int, error) { return one(h.admin.Webhook(ctx, id)) }},
		{name: "/webhooks/{id}/status", call: func() (int, error) { return one(h.admin.WebhookStatus(ctx, id)) }},
		// Whether there is an alert depends on how long the run has taken.
		{name: "/alerts", call: func() (int, error) { return one(h.admin.AlertsPage(ctx, api.Paging{})) }},
	}, nil
}

// search looks for the order number of the first event, and follows Next to the end.
func (h *history) search(ctx context.Context) error {
	filter := api.EventFilter{Search: orderNumber(h.backlog.first)}
	var firstPages, wholes []float64
	var pages int
	for range h.bench.Runs {
		start, found := time.Now(), 0
		var paging api.Paging
		for pages = 0; pages == 0 || paging.After != ""; pages++ {
			page, err := h.admin.EventsPage(ctx, filter, paging)
			if err != nil {
				return err
			}
			if pages == 0 {
				firstPages = append(firstPages, time.Since(start).Seconds())
			}
			found, paging.After = found+len(page.Items), page.Next
		}
		if found != 1 {
			return fmt.Errorf("the search for %s found %d events, and not one", filter.Search, found)
		}
		wholes = append(wholes, time.Since(start).Seconds())
	}
	name := h.storedName() + "text search for the oldest, "
	h.bench.add(under(name+"first page", median(firstPages), 2, unitSeconds))
	h.bench.add(under(name+"all pages", median(wholes), 2, unitSeconds).noting("pages: %d", pages))
	return nil
}

func sizeOf[T any](page api.Page[T], err error) (int, error) { return len(page.Items), err }

func one[T any](_ T, err error) (int, error) { return 1, err }

func firstOf[T any](page api.Page[T], err error) (first T, _ error) {
	if err != nil {
		return first, err
	}
	if len(page.Items) == 0 {
		return first, errors.New("a list that must have items is empty")
	}
	return page.Items[0], nil
}
