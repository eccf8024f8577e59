package gateway

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	testEvent = models.TestEvent
	testLabel = "test"
	testData  = `{"Message":"This is a test from waggle."}`
)

// Test sends a webhook one test now, whatever its filters, pause or pacing.
func (g *Gateway) Test(ctx context.Context, p auth.Principal, id string, request api.TestRequest) (api.TestResult, error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return api.TestResult{}, err
	}
	if w.Damage != "" {
		return api.TestResult{}, models.ErrNotRepaired
	}
	payload := models.Payload{Label: testLabel, Event: testEvent, Module: defaultModule, Data: []byte(testData)}
	if name := filter.Normal(request.Event); name != "" && name != testEvent {
		types, err := g.typesSince(ctx, time.Now())
		if err != nil {
			return api.TestResult{}, err
		}
		event, err := types.checkEvent(api.NewEvent{Event: name, Data: []byte("{}")})
		if err != nil {
			return api.TestResult{}, err
		}
		if !w.Grant.AdmitsName(event.Name) {
			return api.TestResult{}, Refuse(Forbidden, "Event: the grant of this webhook's holder withholds %q", event.Name)
		}
		declared, _ := types.find(name)
		payload.Event, payload.Module, payload.Data = event.Name, event.Module, []byte(declared.Example)
	}
	if err := g.mayCallOut(p); err != nil {
		return api.TestResult{}, err
	}
	if err := g.store.Audit(audited(ctx, p, api.ActionWebhookTest, w.ID, detail("Event", payload.Event)), p.AccountID); err != nil {
		return api.TestResult{}, err
	}
	delivery, attempt, err := g.parts.Dispatcher.Test(ctx, &w, payload)
	return api.TestResult{Attempt: presentAttempt(attempt), DeliveryID: spellID(&w, delivery)}, err
}

// Replay sends retained events to a webhook again, as new deliveries, or only counts them.
func (g *Gateway) Replay(ctx context.Context, p auth.Principal, id string, request api.ReplayRequest) (api.Count, error) {
	state, err := g.laneState(ctx, p, id)
	if err != nil {
		return api.Count{}, err
	}
	replay, err := checkReplay(request)
	if err != nil {
		return api.Count{}, err
	}
	grant, err := g.grantFor(ctx, p, state.Webhook.Holder)
	if err != nil {
		return api.Count{}, err
	}
	replay.Since = max(replay.Since, grant.Since)
	if replay.Until != 0 && replay.Until < replay.Since {
		return api.Count{}, nil
	}
	ctx = audited(ctx, p, api.ActionWebhookReplay, state.Webhook.ID, replayDetail(request))
	count, err := g.store.Replay(ctx, state, replay, request.DryRun)
	if errors.Is(err, models.ErrFull) {
		err = Refuse(Conflict, "the webhook has too many replays under way: wait for them, or skip them")
	}
	return api.Count{Count: count}, err
}

func replayDetail(request api.ReplayRequest) string {
	if len(request.EventIDs) > 0 {
		return detail("Events", strconv.Itoa(len(request.EventIDs)))
	}
	return periodDetail(request.Period)
}

func checkReplay(request api.ReplayRequest) (replay models.Replay, err error) {
	if request.Since.IsZero() == (len(request.EventIDs) == 0) {
		return replay, invalid("give either Since, with an optional Until, or EventIds")
	}
	for i, text := range request.EventIDs {
		id, ok := models.ParseID(text)
		if !ok {
			return replay, invalid("EventIds[%d]: %.50q is not an event's id, which has 32 hex digits", i, text)
		}
		replay.Events = append(replay.Events, id)
	}
	replay.Period, err = storedPeriod(request.Period)
	return replay, err
}

// Skip drops the events that a webhook has not got yet, wherever they wait.
func (g *Gateway) Skip(ctx context.Context, p auth.Principal, id string, request api.SkipRequest) (api.Skipped, error) {
	return g.skip(ctx, p, id, request, false)
}

// CountSkip returns what Skip would, and changes nothing.
func (g *Gateway) CountSkip(ctx context.Context, p auth.Principal, id string, request api.SkipRequest) (api.Skipped, error) {
	return g.skip(ctx, p, id, request, true)
}

func (g *Gateway) skip(ctx context.Context, p auth.Principal, id string, request api.SkipRequest, dryRun bool) (api.Skipped, error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return api.Skipped{}, err
	}
	period, err := storedPeriod(api.Period{Until: request.Until})
	if err != nil {
		return api.Skipped{}, err
	}
	ctx = audited(ctx, p, api.ActionWebhookSkip, w.ID, timeDetail("Until", request.Until))
	skipped, err := g.store.Skip(ctx, w.LaneID, period.Until, dryRun)
	return api.Skipped{Skipped: skipped.Events, Cancelled: skipped.Deliveries}, err
}

// Retry gives a delivery one more attempt now, under the same id. With Split it replaces the delivery by two halves with new ids instead. It
// returns how many deliveries will be sent.
func (g *Gateway) Retry(ctx context.Context, p auth.Principal, id string, request api.RetryRequest) (api.Count, error) {
	d, w, err := g.delivery(ctx, p, id)
	switch {
	case err != nil:
		return api.Count{}, err
	case d.Closed == models.ClosedBySplit:
		return api.Count{}, Refuse(Conflict, "this delivery was split, and cannot go out again: retry its halves")
	case d.Closed == models.ClosedByErasure:
		return api.Count{}, Refuse(Conflict, "all that this delivery carried is erased, so it cannot go out again")
	case d.Closed == models.ClosedByGrant:
		return api.Count{}, Refuse(Conflict, "a grant withheld all that this delivery carried, so it cannot go out again: once the grant allows them, replay its events")
	case w != nil && w.DeletedAt != 0:
		return api.Count{}, Refuse(Conflict, "this delivery's webhook was deleted, so it cannot go out again")
	case request.Split:
		return g.split(audited(ctx, p, api.ActionDeliverySplit, spellID(w, d.ID)), d)
	}
	ctx = audited(ctx, p, api.ActionDeliveryRetry, spellID(w, d.ID))
	possible, err := g.store.Retry(ctx, d)
	if err == nil && !possible {
		err = Refuse(Conflict, "this delivery was split or erased just now, or its webhook deleted, so it cannot go out again")
	}
	return api.Count{Count: 1}, err
}

func (g *Gateway) split(ctx context.Context, d models.Delivery) (api.Count, error) {
	notABatch := Refuse(Conflict, "Split: only a batch of several events that has not arrived can be split")
	if !d.Splittable() {
		return api.Count{}, notABatch
	}
	halves, err := g.store.Split(ctx, d)
	if errors.Is(err, models.ErrNotABatch) {
		err = notABatch
	}
	return api.Count{Count: int64(len(halves))}, err
}

// RetryAll is Retry for the pending and failed deliveries that match, or for those in the filter's State. It never takes tests.
func (g *Gateway) RetryAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.bulk(ctx, p, f, models.BulkRetry, g.store.ChangeAll)
}

// CountRetryAll returns what RetryAll would, and changes nothing.
func (g *Gateway) CountRetryAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.bulk(ctx, p, f, models.BulkRetry, g.store.CountAll)
}

// CancelAll gives up the pending and failed deliveries that match.
func (g *Gateway) CancelAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.bulk(ctx, p, f, models.BulkCancel, g.store.ChangeAll)
}

// CountCancelAll returns what CancelAll would, and changes nothing.
func (g *Gateway) CountCancelAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.bulk(ctx, p, f, models.BulkCancel, g.store.CountAll)
}

// bulkRun makes a bulk change, or counts it.
type bulkRun func(context.Context, models.DeliveryQuery, models.BulkChange) (int64, error)

func (g *Gateway) bulk(ctx context.Context, p auth.Principal, f api.DeliveryFilter, change models.BulkChange, run bulkRun) (api.Count, error) {
	if f == (api.DeliveryFilter{}) {
		return api.Count{}, invalid("give at least one of WebhookId, State, Label, Since and Until")
	}
	query, err := g.deliveryQuery(ctx, p, f)
	if err != nil {
		return api.Count{}, err
	}
	query.Open = query.State == nil || change == models.BulkCancel
	query.NoTests = change == models.BulkRetry
	ctx = auditedBulk(ctx, p, f, change)
	count, err := run(ctx, query, change)
	return api.Count{Count: count}, err
}
