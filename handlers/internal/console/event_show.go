package console

import (
	"slices"

	"github.com/waggle/waggle/api"
)

type eventPage struct {
	api.EventDetail
	Rows  []deliveryRow
	Waits []waitRow
	Skips []skipRow
	// Omitted counts the rows that are hidden until the user asks for all, for an event that goes to very many webhooks.
	Omitted int
	// Unsettled is set while more may happen to the event.
	Unsettled bool
}

type waitRow struct {
	api.Wait
	Description string
}

type skipRow struct {
	api.Skip
	Description string
}

func showEvent(r *request) error {
	detail, err := r.gateway.Event(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	described, err := r.gateway.Descriptions(r.ctx, r.who)
	if err != nil {
		return err
	}
	// Failed and pending deliveries come first, since they are usually why the page is opened.
	order := []api.DeliveryState{api.Failed, api.Pending, api.Cancelled, api.Delivered}
	slices.SortStableFunc(detail.Deliveries, func(a, b api.Delivery) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
	page := eventPage{EventDetail: detail, Rows: deliveryRows(detail.Deliveries, described)}
	for _, wait := range detail.Waiting {
		page.Waits = append(page.Waits, waitRow{wait, described[wait.WebhookID]})
	}
	for _, skip := range detail.Skipped {
		page.Skips = append(page.Skips, skipRow{skip, described[skip.WebhookID]})
	}
	page.Unsettled = len(page.Waits) > 0 || slices.ContainsFunc(page.Rows, func(d deliveryRow) bool { return d.State == api.Pending })
	if !r.form.Has("All") {
		page.Omitted = cutShort(&page.Rows, api.DefaultPageSize) + cutShort(&page.Waits, api.DefaultPageSize) + cutShort(&page.Skips, api.DefaultPageSize)
	}
	return r.render("event", page)
}

func eraseEvent(r *request) error {
	return r.done(r.gateway.EraseEvent(r.ctx, r.who, r.id()), "/events/"+r.id(), r.T("The content was erased."))
}
