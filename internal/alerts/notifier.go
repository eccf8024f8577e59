// Package alerts tells the administrators what the dispatcher has stored for
// them: in the log, by mail and at a URL. Any node may send an alert; a claim in
// the database sees to it that one does.
package alerts

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

const (
	// claimFor is how long a node claims an alert. It is longer than waiting for a channel and sending through it can take together.
	claimFor = 3 * sendTimeout
	// The gap between tries doubles from firstGap to maxGap, for giveUpAfter.
	firstGap    = 2 * time.Second
	maxGap      = 10 * time.Minute
	giveUpAfter = 7 * 24 * time.Hour
	// maxReasonLength is how many characters of a channel's error are stored.
	maxReasonLength = 1000
)

// Notifier sends the alerts that are due.
type Notifier struct {
	Store    *models.Store
	Channels []Channel
	Log      *slog.Logger
	// Poll is how often the notifier looks for an alert that is due.
	Poll time.Duration
}

// Run sends alerts until ctx ends. Alerts and channels are handled concurrently, so that a channel that hangs does not delay the others.
func (n *Notifier) Run(ctx context.Context) {
	var queues []*queue
	for _, channel := range n.Channels {
		queues = append(queues, newQueue(channel))
	}
	holderQueue := n.newHolderQueue()
	var sending sync.WaitGroup
	defer sending.Wait()
	ticker := time.NewTicker(n.Poll)
	defer ticker.Stop()

	wasFailing := false
	for ctx.Err() == nil {
		alert, err := n.Store.ClaimAlert(ctx, claimFor)
		failing := err != nil && !errors.Is(err, models.ErrNotFound)
		if failing && !wasFailing && ctx.Err() == nil {
			n.Log.Error("the database failed; trying again", "doing", "send alerts", "error", err)
		}
		wasFailing = failing
		if err == nil {
			sending.Go(func() { n.send(ctx, alert, queues, holderQueue) })
			continue
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// send sends a claimed alert through each channel that has not accepted it yet, and stores the outcome.
func (n *Notifier) send(ctx context.Context, stored models.Alert, queues []*queue, holderQueue *queue) {
	if stored.Tries == 1 {
		alert := Describe(stored)
		n.Log.Warn("alert", "kind", alert.Kind, "account", alert.Account, "webhook", alert.WebhookID, "count", alert.Count, "message", alert.Message)
	}
	var channels []Channel
	for _, q := range queues {
		channels = append(channels, q)
	}
	if holderQueue != nil {
		to, err := n.Store.AlertTo(ctx, stored)
		if err != nil {
			n.Log.Error("the database failed; the alert will be tried again", "alert", stored.ID.String(), "error", err)
			return
		}
		if len(to) > 0 {
			channels = append(channels, holderQueue.mailing(to))
		}
	}
	missing := slices.DeleteFunc(channels, func(q Channel) bool { return slices.Contains(stored.TakenBy, q.Name()) })
	outcomes := make([]*models.AlertFailure, len(missing))
	var tries sync.WaitGroup
	for i, channel := range missing {
		tries.Go(func() { outcomes[i] = n.try(ctx, channel, stored) })
	}
	tries.Wait()

	stored.Failures = []models.AlertFailure{}
	for i, failure := range outcomes {
		if failure == nil {
			stored.TakenBy = append(stored.TakenBy, missing[i].Name())
		} else {
			stored.Failures = append(stored.Failures, *failure)
		}
	}
	now := models.Now()
	failed := len(stored.Failures) > 0
	stored.DueAt = 0
	switch {
	case failed && now < stored.ReleaseAt.Add(giveUpAfter):
		gap := min(firstGap<<min(stored.Tries-1, 20), maxGap)
		stored.DueAt = now.Add(gap)
	case !failed && len(stored.TakenBy) > 0:
		stored.SentAt = now
	}
	if err := n.Store.SettleAlert(context.WithoutCancel(ctx), stored); err != nil {
		n.Log.Error("the database failed; the alert may be sent again", "alert", stored.ID.String(), "error", err)
	}
}

// try sends the alert through one channel, and returns nil if the channel took it.
func (n *Notifier) try(ctx context.Context, channel Channel, stored models.Alert) *models.AlertFailure {
	failure := models.AlertFailure{Channel: channel.Name()}
	for _, earlier := range stored.Failures {
		if earlier.Channel == failure.Channel {
			failure = earlier
		}
	}
	alert := Describe(stored)
	// Earlier failures are left out, so that a retry has the same content as the first try.
	alert.Failures = nil

	var err error
	failure.Reached, err = channel.Send(ctx, alert, failure.Reached)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		failure.Error = "the node stopped before the channel had answered"
	case errors.Is(err, errBusy):
		// This is not logged, because the alert that is blocking the channel will log the real cause.
		failure.Error = err.Error()
	default:
		failure.Error = excerpt(err.Error(), maxReasonLength)
		n.Log.Error("an alert could not be sent", "channel", failure.Channel, "alert", alert.ID, "error", failure.Error)
	}
	return &failure
}

// Test sends a test alert through each channel, once.
func (n *Notifier) Test(ctx context.Context, account string) []api.ChannelResult {
	alert := Describe(models.Alert{ID: n.Store.NewID(), Kind: api.AlertTest, AccountName: account, Occurrences: 1})
	results := make([]api.ChannelResult, len(n.Channels))
	var tries sync.WaitGroup
	for i, channel := range n.Channels {
		results[i].Channel = channel.Name()
		tries.Go(func() {
			if _, err := channel.Send(ctx, alert, nil); err != nil {
				results[i].Error = excerpt(err.Error(), maxReasonLength)
			}
		})
	}
	tries.Wait()
	return results
}
