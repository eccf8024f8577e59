package gateway

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// Events returns a page of the account's events. A search has a time budget, so a page may be short and still have a Next.
func (g *Gateway) Events(ctx context.Context, p auth.Principal, f api.EventFilter, paging api.Paging) (api.Page[api.Event], error) {
	query, err := eventQuery(f, paging)
	if err != nil {
		return api.Page[api.Event]{}, err
	}
	events, next, err := g.findEvents(ctx, p, f.Search, query)
	page, err := onePage(events, err, func(e models.Event) api.Event { return presentEvent(p, e) })
	if next > 0 {
		page.Next = api.Cursor(strconv.FormatInt(next, 10))
	}
	return page, err
}

func eventQuery(f api.EventFilter, paging api.Paging) (query models.EventQuery, err error) {
	query.Pattern = cmp.Or(filter.Normal(f.Event), filter.All)
	if paging.After != "" {
		if query.Before, err = strconv.ParseInt(string(paging.After), 10, 64); err != nil || query.Before <= 0 {
			return query, in("After", errCursor)
		}
	}
	if text := strings.TrimSpace(f.Search); text != "" {
		if err := checkLine(text); err != nil {
			return query, in("Search", err)
		}
		query.Text = func() func([]byte) bool { return newSearch(text).match }
	}
	if query.Limit, err = pageSize(paging); err == nil {
		query.Period, err = storedPeriod(f.Period)
	}
	return query, err
}

// Event returns an event, the deliveries that name it, and the webhooks that still wait for it.
func (g *Gateway) Event(ctx context.Context, p auth.Principal, id string) (detail api.EventDetail, err error) {
	p = asReader(p)
	parsed, _ := models.ParseID(id)
	event, err := g.store.Event(ctx, p.AccountID, parsed)
	if err != nil {
		return detail, notFound(err, "event", id)
	}
	detail.Event = presentEvent(p, event)
	// The webhooks are read before the deliveries. If a delivery is formed for the event in between, both reads see the event; in the other
	// order, neither would.
	states, err := g.store.WebhookStates(ctx, p.AccountID)
	if err != nil {
		return detail, err
	}
	deliveries, err := g.store.DeliveriesOf(ctx, p.AccountID, event.Seq)
	if err != nil {
		return detail, err
	}
	carried := map[models.LaneID]bool{}
	for _, d := range deliveries {
		carried[d.LaneID] = true
	}
	parse := models.ParserOf(&event)
	for _, state := range states {
		selects := func(cursor models.Cursor) bool { return cursor.Selects(&event, &state.Webhook.Grant, parse) }
		if slices.ContainsFunc(state.Replays, selects) || !carried[state.ID] && selects(state.Webhook.Cursor(state.Lane)) {
			detail.Waiting = append(detail.Waiting, api.Wait{WebhookID: state.Webhook.ID, URL: shownURL(p, state.Webhook), Reason: waitReason(state)})
		}
	}
	detail.Skipped, err = g.skipsOf(ctx, p, event, states, carried)
	if err != nil {
		return detail, err
	}
	for _, state := range states {
		w := state.Webhook
		listed := slices.ContainsFunc(detail.Skipped, func(skip api.Skip) bool { return skip.WebhookID == w.ID }) ||
			slices.ContainsFunc(detail.Waiting, func(wait api.Wait) bool { return wait.WebhookID == w.ID })
		if reason := keptFrom(w, &event, parse); reason != "" && !listed && !carried[state.ID] {
			detail.Skipped = append(detail.Skipped, api.Skip{WebhookID: w.ID, URL: shownURL(p, w), Reason: reason})
		}
	}
	detail.Deliveries, err = g.presentDeliveries(ctx, p, deliveries)
	return detail, err
}

// keptFrom returns what keeps an event from a webhook whose filters match its name, if anything does.
func keptFrom(w *models.Webhook, event *models.Event, parse models.Parser) api.SkipReason {
	span := w.Spans.At(event.Seq)
	switch {
	case event.Erased() || w.Damage != "" || !span.Match(event.Name):
		return ""
	case !w.Grant.Admits(event, parse):
		return api.SkippedByGrant
	case !w.Grant.Selects(span, event, parse):
		return api.SkippedByCondition
	default:
		return ""
	}
}

// skipsOf returns the webhooks that will not get an event because it was skipped or erased. carried holds the lanes that have a delivery for
// it.
func (g *Gateway) skipsOf(ctx context.Context, p auth.Principal, event models.Event, states []models.LaneState, carried map[models.LaneID]bool) ([]api.Skip, error) {
	skips, err := g.store.SkipsOf(ctx, p.AccountID, event)
	if err != nil {
		return nil, err
	}
	var skipped []api.Skip
	for _, state := range states {
		entry := api.Skip{WebhookID: state.Webhook.ID, URL: shownURL(p, state.Webhook), Reason: api.SkippedByErasure}
		i := slices.IndexFunc(skips, func(skip models.Skip) bool { return skip.LaneID == state.ID })
		wasWanted := state.Webhook.Spans.Match(event.Seq, event.Name)
		switch {
		case i >= 0:
			entry.At = skips[i].ID.CreatedAt().Optional()
			if !skips[i].Erased {
				entry.Reason = api.SkippedByHand
			}
		case !event.Erased() || carried[state.ID] || !wasWanted:
			continue
		}
		skipped = append(skipped, entry)
	}
	return skipped, nil
}

func waitReason(state models.LaneState) api.WaitReason {
	switch {
	case state.Damage != "":
		return api.WaitDamaged
	case state.Webhook.Paused:
		return api.WaitPaused
	case state.HeldUntil > models.Now():
		return api.WaitThrottled
	case state.Outage:
		return api.WaitOutage
	case state.Webhook.Ordered && state.FailingSince != 0 && state.DueAt != 0:
		return api.WaitOrdered
	default:
		return api.WaitQueued
	}
}

// EraseEvent erases an event's Data, and the answers that may quote it.
func (g *Gateway) EraseEvent(ctx context.Context, p auth.Principal, id string) error {
	parsed, _ := models.ParseID(id)
	ctx = audited(ctx, p, api.ActionEventErase, parsed.String())
	return notFound(g.store.EraseEvent(ctx, p.AccountID, parsed), "event", id)
}

func presentEvent(p auth.Principal, e models.Event) api.Event {
	if e.Erased() {
		e.Data = []byte("{}")
	}
	return api.Event{ID: e.ID(p.AccountID).String(), Event: e.Name, Module: e.Module, Data: e.Data, Erased: e.Erased(), CreatedAt: e.CreatedAt.Time()}
}
