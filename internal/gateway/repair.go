package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	testEvent = "webhook.test"
	testLabel = "test"
	testData  = `{"Message":"This is a test from waggle."}`
)

// Test sends a webhook one test now, whatever its filters, pause or pacing.
func (g *Gateway) Test(ctx context.Context, p auth.Principal, id string, request api.TestRequest) (api.TestResult, error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return api.TestResult{}, err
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
		declared, _ := types.find(name)
		payload.Event, payload.Module, payload.Data = event.Name, event.Module, []byte(declared.Example)
	}
	if err := g.mayCallOut(p); err != nil {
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
	earliest, err := g.earliestFor(ctx, p, state.Webhook.Holder)
	if err != nil {
		return api.Count{}, err
	}
	replay.Since = max(replay.Since, earliest)
	if replay.Until != 0 && replay.Until < replay.Since {
		return api.Count{}, nil
	}
	count, err := g.store.Replay(ctx, state, replay, request.DryRun)
	if errors.Is(err, models.ErrFull) {
		err = Refuse(Conflict, "the webhook has too many replays under way: wait for them, or skip them")
	}
	return api.Count{Count: count}, err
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

// Skip drops a webhook's backlog and cancels its pending deliveries.
func (g *Gateway) Skip(ctx context.Context, p auth.Principal, id string, request api.SkipRequest) (skipped api.Skipped, err error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return skipped, err
	}
	period, err := storedPeriod(api.Period{Until: request.Until})
	if err == nil {
		skipped.Skipped, skipped.Cancelled, err = g.store.Skip(ctx, w.LaneID, period.Until)
	}
	return skipped, err
}

// Retry gives a delivery one more attempt now, under the same id.
func (g *Gateway) Retry(ctx context.Context, p auth.Principal, id string) (api.Count, error) {
	d, _, err := g.delivery(ctx, p, id)
	if err != nil {
		return api.Count{}, err
	}
	possible, err := g.store.Retry(ctx, d)
	if err == nil && !possible {
		err = Refuse(Conflict, "this delivery cannot go out again: it was split into two, its payload was erased, or its webhook was deleted")
	}
	return api.Count{Count: 1}, err
}

// RetryAll is Retry for all that match. It leaves out delivered ones unless the filter's State names them.
func (g *Gateway) RetryAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.changeAll(ctx, p, f, func(ctx context.Context, query models.DeliveryQuery) (int64, error) {
		query.Undelivered = query.State == nil
		return g.store.RetryAll(ctx, query)
	})
}

// CancelAll gives up the pending and failed deliveries that match.
func (g *Gateway) CancelAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter) (api.Count, error) {
	return g.changeAll(ctx, p, f, g.store.CancelAll)
}

func (g *Gateway) changeAll(ctx context.Context, p auth.Principal, f api.DeliveryFilter, change func(context.Context, models.DeliveryQuery) (int64, error)) (api.Count, error) {
	if f == (api.DeliveryFilter{}) {
		return api.Count{}, invalid("give at least one of WebhookId, State, Label, Since and Until")
	}
	query, err := g.deliveryQuery(ctx, p, f)
	if err != nil {
		return api.Count{}, err
	}
	count, err := change(ctx, query)
	return api.Count{Count: count}, err
}
