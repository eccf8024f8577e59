package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

func (g *Gateway) laneState(ctx context.Context, p auth.Principal, id string) (models.LaneState, error) {
	w, err := g.webhook(ctx, p, id)
	if err != nil {
		return models.LaneState{}, err
	}
	states, err := g.store.LaneStates(ctx, w.LaneID, w.LaneID)
	if err != nil {
		return models.LaneState{}, err
	}
	if len(states) == 0 {
		return models.LaneState{}, notFound(models.ErrNotFound, "webhook", id)
	}
	return states[0], nil
}

// Status tells whether a webhook keeps up.
func (g *Gateway) Status(ctx context.Context, p auth.Principal, id string) (api.WebhookStatus, error) {
	state, err := g.laneState(ctx, asReader(p), id)
	if err != nil {
		return api.WebhookStatus{}, err
	}
	standings, err := g.standings(ctx, p, []models.LaneState{state})
	if err != nil {
		return api.WebhookStatus{}, err
	}
	return standings[0].Status, nil
}

// Standing is a webhook with its status.
type Standing struct {
	api.Webhook
	Status api.WebhookStatus
}

// Standings returns the webhooks that the caller sees with their status, oldest first.
func (g *Gateway) Standings(ctx context.Context, p auth.Principal) ([]Standing, error) {
	states, err := g.store.WebhookStates(ctx, p.AccountID)
	if err != nil {
		return nil, err
	}
	holder := visible(asReader(p)).Holder
	return g.standings(ctx, p, slices.DeleteFunc(states, func(s models.LaneState) bool { return holder != "" && s.Webhook.Holder != holder }))
}

func (g *Gateway) standings(ctx context.Context, p auth.Principal, states []models.LaneState) ([]Standing, error) {
	backlogs, err := g.store.Backlogs(ctx, p.AccountID, states)
	if err != nil {
		return nil, err
	}
	counts, err := g.store.OpenCounts(ctx, p.AccountID, states)
	standings := make([]Standing, len(states))
	for i, state := range states {
		status := presentStatus(state, backlogs[i], counts[state.ID])
		standings[i] = Standing{presentWebhook(p, *state.Webhook), status}
	}
	return standings, err
}

func presentStatus(lane models.LaneState, backlog models.Backlog, open models.OpenCounts) api.WebhookStatus {
	status := api.WebhookStatus{
		State: lane.State(), Waiting: backlog.Events + backlog.Replaying, OldestWaitingAt: backlog.OldestAt.Optional(),
		Pending: open.Pending, Failed: open.Failed, LastSuccessAt: lane.LastSuccessAt.Optional(),
		LastError: cmp.Or(lane.Damage, lane.LastError), FailingSince: lane.FailingSince.Optional(), Outage: lane.Outage,
	}
	if lane.HeldUntil > models.Now() {
		status.HeldUntil = lane.HeldUntil.Optional()
	}
	if status.State == api.WebhookPaused {
		status.PauseReason = lane.Webhook.PauseReason
	}
	return status
}

// Activity sums up the attempts of one step of a chart.
type Activity struct {
	Start             time.Time
	Delivered, Failed int64
	// Events counts those that the delivered requests carried.
	Events int64
	// Took is the mean time of an attempt.
	Took time.Duration
}

// Activity sums up the caller's attempts in the given number of steps, of which the last includes the present. A step must be a whole number
// of minutes.
func (g *Gateway) Activity(ctx context.Context, p auth.Principal, steps int, step time.Duration) ([]Activity, error) {
	width := models.Millis(step.Milliseconds())
	since := (models.Now()/width - models.Millis(steps-1)) * width
	buckets, err := g.store.Stats(ctx, p.AccountID, visible(asReader(p)).Holder, since, step)
	series := make([]Activity, steps)
	for i := range series {
		series[i].Start = (since + models.Millis(i)*width).Time()
	}
	for _, b := range buckets {
		if i := int((b.StartAt - since) / width); i < steps {
			series[i].Delivered = b.Delivered
			series[i].Failed = b.Failed
			series[i].Events = b.Events
			series[i].Took = time.Duration(b.DurationMs) * time.Millisecond / time.Duration(max(b.Delivered+b.Failed, 1))
		}
	}
	return series, err
}
