// Package alerts tells the administrators what the dispatcher has stored for
// them: in the log, by mail and at a URL. Any node may send an alert; a claim in
// the database sees to it that one does.
package alerts

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

const (
	// sendTimeout bounds one try at one channel.
	sendTimeout = 20 * time.Second
	// claimFor outlasts a try at all channels.
	claimFor = time.Minute
	// The gap between tries doubles from firstGap to maxGap, for giveUpAfter.
	firstGap    = 2 * time.Second
	maxGap      = 10 * time.Minute
	giveUpAfter = 7 * 24 * time.Hour
)

// Channel is a way to the administrators.
type Channel interface {
	Name() string
	Send(context.Context, api.Alert) error
}

// Notifier sends the alerts that are due.
type Notifier struct {
	Store    *models.Store
	Channels []Channel
	Log      *slog.Logger
	// Poll is how often it looks for one.
	Poll time.Duration
}

// Run sends alerts until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	ticker := time.NewTicker(n.Poll)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := n.pass(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			n.Log.Error("the database failed; trying again", "doing", "send alerts", "error", err)
		}
		failing = err != nil
	}
}

func (n *Notifier) pass(ctx context.Context) error {
	for ctx.Err() == nil {
		alert, err := n.Store.ClaimAlert(ctx, claimFor)
		if errors.Is(err, models.ErrNotFound) {
			return nil
		}
		if err == nil {
			err = n.Store.SettleAlert(context.WithoutCancel(ctx), n.send(ctx, alert))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send tries the channels that do not have the alert yet, and returns it as that leaves it.
func (n *Notifier) send(ctx context.Context, stored models.Alert) models.Alert {
	alert := Describe(stored)
	if stored.Tries == 1 {
		n.Log.Warn("alert", "kind", alert.Kind, "account", alert.Account, "webhook", alert.WebhookID, "count", alert.Count, "message", alert.Message)
	}
	missing := false
	for _, channel := range n.Channels {
		if slices.Contains(stored.TakenBy, channel.Name()) {
			continue
		}
		if err := try(ctx, channel, alert); err != nil {
			missing = true
			n.Log.Error("an alert could not be sent; trying again", "channel", channel.Name(), "alert", alert.ID, "error", err)
		} else {
			stored.TakenBy = append(stored.TakenBy, channel.Name())
		}
	}
	now := models.Now()
	stored.DueAt = 0
	switch {
	case missing && now < stored.ReleaseAt.Add(giveUpAfter):
		stored.DueAt = now.Add(min(firstGap<<min(stored.Tries-1, 20), maxGap))
	case !missing && len(stored.TakenBy) > 0:
		stored.SentAt = now
	}
	return stored
}

func try(ctx context.Context, channel Channel, alert api.Alert) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return channel.Send(ctx, alert)
}

// Test sends a test alert through each channel, once.
func (n *Notifier) Test(ctx context.Context, account string) []api.ChannelResult {
	alert := Describe(models.Alert{ID: n.Store.NewID(), Kind: api.AlertTest, AccountName: account, Occurrences: 1})
	results := make([]api.ChannelResult, len(n.Channels))
	for i, channel := range n.Channels {
		results[i].Channel = channel.Name()
		if err := try(ctx, channel, alert); err != nil {
			results[i].Error = err.Error()
		}
	}
	return results
}
