package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// stateNames is indexed by models.State.
func stateNames() []api.DeliveryState {
	return []api.DeliveryState{models.Pending: api.Pending, models.Delivered: api.Delivered, models.Failed: api.Failed, models.Cancelled: api.Cancelled}
}

func closureNames() map[models.Closure]api.Closure {
	return map[models.Closure]api.Closure{models.ClosedBySplit: api.ClosedBySplit, models.ClosedByErasure: api.ClosedByErasure, models.ClosedByGrant: api.ClosedByGrant}
}

// logged returns the query for the webhooks whose deliveries a caller may see. It includes deleted webhooks.
func logged(p auth.Principal) models.WebhookQuery {
	query := visible(p)
	query.Deleted = true
	return query
}

// checkDeliveryFilter returns a query with all of a filter's conditions but its WebhookID.
func checkDeliveryFilter(f api.DeliveryFilter) (query models.DeliveryQuery, err error) {
	query = models.DeliveryQuery{Label: f.Label}
	if query.Period, err = storedPeriod(f.Period); err != nil {
		return query, err
	}
	if f.State != "" {
		state := slices.Index(stateNames(), api.DeliveryState(filter.Normal(string(f.State))))
		if state < 0 {
			return query, invalid("State: %.40q is not one of pending, delivered, failed and cancelled", f.State)
		}
		query.State = new(models.State(state))
	}
	return query, nil
}

func (g *Gateway) deliveryQuery(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (models.DeliveryQuery, error) {
	query, err := checkDeliveryFilter(f)
	if err != nil {
		return query, err
	}
	query.Account = p.AccountID
	switch webhooks := logged(p); {
	case f.WebhookID != "" && !p.Scopes.Allow(auth.Webhooks):
		err = in("WebhookId", Require(p, auth.Webhooks))
	case f.WebhookID != "":
		var w models.Webhook
		w, err = g.findWebhook(ctx, webhooks, f.WebhookID)
		query.Lanes = []models.LaneID{w.LaneID}
	case !p.Scopes.Allow(auth.Webhooks):
		query.Sender = p.Holder
	case webhooks.Holder != "":
		var lanes []models.LaneID
		lanes, err = g.store.WebhookLanes(ctx, webhooks)
		query.Lanes = append([]models.LaneID{}, lanes...)
	}
	return query, err
}

// Deliveries returns a page of the deliveries that the caller sees.
func (g *Gateway) Deliveries(ctx context.Context, p auth.Principal, f api.DeliveryFilter, paging api.Paging) (page api.Page[api.Delivery], err error) {
	p = asReader(p)
	before, limit, err := pageAfterID(paging)
	if err != nil {
		return page, err
	}
	query, err := g.deliveryQuery(ctx, p, f)
	if err != nil {
		return page, err
	}
	query.Before, query.Limit = before, limit+1
	deliveries, err := g.store.Deliveries(ctx, query)
	if err != nil {
		return page, err
	}
	deliveries, page.Next = cutPage(deliveries, limit, func(d models.Delivery) models.ID { return d.ID })
	page.Items, err = g.presentDeliveries(ctx, p, deliveries)
	return page, err
}

// delivery returns a delivery that the caller sees, with its webhook unless it is a direct send.
func (g *Gateway) delivery(ctx context.Context, p auth.Principal, id string) (models.Delivery, *models.Webhook, error) {
	parsed, _ := models.ParseID(id)
	d, err := g.store.Delivery(ctx, p.AccountID, parsed)
	if err != nil {
		return d, nil, notFound(err, "delivery", id)
	}
	webhooks, err := g.webhooksOf(ctx, p, []models.Delivery{d})
	if err == nil && webhooks[d.LaneID] == nil && (!d.LaneID.Direct() || !p.Scopes.Allow(auth.Publish)) {
		err = notFound(models.ErrNotFound, "delivery", id)
	}
	return d, webhooks[d.LaneID], err
}

// Delivery returns a delivery with its contents and its attempts.
func (g *Gateway) Delivery(ctx context.Context, p auth.Principal, id string) (detail api.DeliveryDetail, err error) {
	p = asReader(p)
	d, w, err := g.delivery(ctx, p, id)
	if err != nil {
		return detail, err
	}
	loaded, err := g.store.Contents(ctx, d)
	if err != nil {
		return detail, err
	}
	// A key that only publishes sees its own direct sends, and nothing else.
	if !p.Scopes.Allow(auth.Webhooks) && (loaded.Payload == nil || loaded.Payload.Sender != p.Holder) {
		return detail, notFound(models.ErrNotFound, "delivery", id)
	}
	detail.Delivery = presentDelivery(p, d, w, loaded.Payload)
	body, withheld := dispatch.Body(w, loaded)
	detail.Body = string(body)
	// A batch is also stored as doubtful while its request is in flight. That is reported too, since splitting it then is just as unsafe.
	detail.Doubtful = d.Doubtful && d.Splittable() && d.State != models.Delivered
	for _, event := range loaded.Events {
		eventID := event.ID(p.AccountID).String()
		detail.EventIDs = append(detail.EventIDs, eventID)
		if event.Erased() {
			detail.ErasedEventIDs = append(detail.ErasedEventIDs, eventID)
		}
		if slices.Contains(withheld, event.Seq) {
			detail.WithheldEventIDs = append(detail.WithheldEventIDs, eventID)
		}
	}
	attempts, err := g.store.Attempts(ctx, p.AccountID, d.ID)
	if d.State == models.Pending {
		// Attempts that were stored after the delivery was read are left out, since they would contradict its State and NextAttemptAt.
		attempts = slices.DeleteFunc(attempts, func(a models.Attempt) bool { return a.Number > d.Attempts })
	}
	page, err := onePage(attempts, err, func(a models.Attempt) api.Attempt {
		presented := presentAttempt(a)
		if w != nil && a.Response != "" && !p.Scopes.Allow(auth.Read) && w.MayQuoteWithheld(a) {
			presented.Response = ""
			presented.ResponseWithheld = true
		}
		return presented
	})
	detail.Attempts = page.Items
	return detail, err
}

// EraseSend erases a direct send's payload and the answers to it.
func (g *Gateway) EraseSend(ctx context.Context, p auth.Principal, id string) error {
	// A key that only publishes cannot see webhooks' deliveries. Its scopes are widened here so that it gets the explanation below instead of
	// "not found".
	p.Scopes |= auth.WholeAccount
	d, w, err := g.delivery(ctx, p, id)
	if err == nil && w != nil {
		err = invalid("only a direct send is erased here: erase this delivery's events with DELETE %s/events/{id}", api.Prefix)
	}
	if err != nil {
		return err
	}
	ctx = audited(ctx, p, api.ActionDeliveryErase, d.ID.String())
	return g.store.ErasePayload(ctx, d)
}

func (g *Gateway) webhooksOf(ctx context.Context, p auth.Principal, deliveries []models.Delivery) (map[models.LaneID]*models.Webhook, error) {
	query := logged(p)
	for _, d := range deliveries {
		if !d.LaneID.Direct() && !slices.Contains(query.Lanes, d.LaneID) {
			query.Lanes = append(query.Lanes, d.LaneID)
		}
	}
	byLane := map[models.LaneID]*models.Webhook{}
	if len(query.Lanes) == 0 {
		return byLane, nil
	}
	webhooks, err := g.store.Webhooks(ctx, query)
	for i, w := range webhooks {
		byLane[w.LaneID] = &webhooks[i]
	}
	return byLane, err
}

func (g *Gateway) presentDeliveries(ctx context.Context, p auth.Principal, deliveries []models.Delivery) ([]api.Delivery, error) {
	webhooks, webhooksErr := g.webhooksOf(ctx, p, deliveries)
	payloads, err := g.store.Labels(ctx, p.AccountID, deliveries)
	page, err := onePage(deliveries, cmp.Or(webhooksErr, err), func(d models.Delivery) api.Delivery {
		return presentDelivery(p, d, webhooks[d.LaneID], payloads[d.ID])
	})
	return page.Items, err
}

func presentDelivery(p auth.Principal, d models.Delivery, w *models.Webhook, payload *models.Payload) api.Delivery {
	presented := api.Delivery{
		ID: spellID(w, d.ID), State: stateNames()[d.State], EventCount: len(d.Seqs), AttemptCount: d.Attempts,
		CreatedAt: d.ID.CreatedAt().Time(), Closed: closureNames()[d.Closed],
	}
	if d.DueAt != 0 {
		presented.NextAttemptAt = max(d.DueAt, d.ID.CreatedAt()).Optional()
	}
	if payload != nil {
		presented.URL, presented.Label = maskURL(payload.URL), payload.Label
	}
	if w != nil {
		presented.WebhookID, presented.URL = w.ID, shownURL(p, w)
	}
	return presented
}

// spellID spells a delivery's id as its receiver sees it.
func spellID(w *models.Webhook, id models.ID) string { return dispatch.FormatOf(w).SpellID(id) }

func presentAttempt(a models.Attempt) api.Attempt {
	return api.Attempt{Number: a.Number, At: a.StartedAt.Time(), Status: a.Status, DurationMs: a.DurationMs, Error: a.Error, Response: a.Response}
}
