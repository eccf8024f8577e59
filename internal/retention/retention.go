// Package retention removes old data that no webhook is waiting for, and raises alerts about webhooks whose backlog keeps old events stored.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const (
	minInterval = 200 * time.Millisecond
	maxInterval = 10 * time.Minute
	// maxRest is the longest pause between two accounts in a pass.
	maxRest = 200 * time.Millisecond
	// firstPassAfter bounds the wait for the first pass, so that a node that is restarted often still makes one.
	firstPassAfter = time.Minute
	// maxLoggedErrors is how many accounts' errors one pass logs.
	maxLoggedErrors = 3
)

// Service is one node's part in retention.
type Service struct {
	Store *models.Store
	Log   *slog.Logger
	// Keep is how long things are kept.
	Keep time.Duration
	// Owns reports whether this node looks after a shard. An account is in the shard of its first lane.
	Owns func(shard int) bool
}

// Run makes passes over the node's accounts, and finishes interrupted erasures, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var erasing sync.WaitGroup
	defer erasing.Wait()
	erasing.Go(func() { s.finishErasures(ctx) })
	for pause := min(s.interval(), firstPassAfter); wait.For(ctx, pause); pause = s.interval() {
		if err := s.Pass(ctx); err != nil && ctx.Err() == nil {
			s.Log.Error("retention failed; trying again with the next pass", "error", err)
		}
	}
}

func (s *Service) interval() time.Duration { return min(max(s.Keep/10, minInterval), maxInterval) }

// Pass goes over the node's accounts once. One that fails does not stop the others.
func (s *Service) Pass(ctx context.Context) error {
	logs, err := s.Store.Logs(ctx, 0)
	if err != nil {
		return err
	}
	var errs []error
	if s.Owns(models.FirstLane(models.WholeGateway).Shard()) {
		if err := s.Store.PurgeAudit(ctx); err != nil {
			errs = append(errs, fmt.Errorf("the audit trail: %w", err))
		}
	}
	for _, log := range logs {
		if !s.Owns(models.FirstLane(log.AccountID).Shard()) {
			continue
		}
		// The pauses spread a pass over time, so that many accounts do not cause a burst of load.
		if !wait.For(ctx, min(s.interval()/time.Duration(4*len(logs)), maxRest)) {
			break
		}
		err := s.purge(ctx, log.AccountID)
		// A refusal means that the account changed meanwhile. The next pass sees it as it is.
		_, refused := errors.AsType[models.RefusalError](err)
		if err != nil && !refused && len(errs) < maxLoggedErrors {
			errs = append(errs, fmt.Errorf("account %d: %w", log.AccountID, err))
		}
	}
	return errors.Join(errs...)
}

func (s *Service) purge(ctx context.Context, account int64) error {
	log, err := s.Store.Log(ctx, account)
	if err != nil {
		return err
	}
	before := models.Now().Add(-s.Keep)
	if err := s.Store.Purge(ctx, log, before); err != nil || log.Deleted {
		return err
	}
	return s.mentionOldBacklogs(ctx, account, before)
}

func (s *Service) mentionOldBacklogs(ctx context.Context, account int64, before models.Millis) error {
	oldest, err := s.Store.OldestEventAt(ctx, account)
	if err != nil || oldest == 0 || oldest >= before {
		return err
	}
	lanes, err := s.Store.WebhookStates(ctx, account)
	if err != nil {
		return err
	}
	backlogs, err := s.Store.Backlogs(ctx, account, lanes)
	if err != nil {
		return err
	}
	for i, lane := range lanes {
		detail, err := s.whatWaits(ctx, lane, backlogs[i], before)
		if err == nil && detail != "" {
			w := lane.Webhook
			err = s.Store.Raise(ctx, models.Alert{LaneID: lane.ID, Kind: api.AlertBacklogOld, WebhookID: w.ID, URL: egress.Origin(w.URI), Detail: detail})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// whatWaits describes, for an alert, what has been waiting for a webhook since before the given time. It returns "" if no alert is needed.
func (s *Service) whatWaits(ctx context.Context, lane models.LaneState, backlog models.Backlog, before models.Millis) (string, error) {
	since := func(at models.Millis) string { return at.Time().Format(time.RFC3339) }
	if backlog.Events > 0 && backlog.OldestAt < before {
		return fmt.Sprintf("%d waiting, the oldest since %s", backlog.Events, since(backlog.OldestAt)), nil
	}
	// Replays and retries are often of old events. They are trouble only while the webhook takes nothing.
	if !lane.Webhook.Paused && lane.FailingSince == 0 && lane.Damage == "" {
		return "", nil
	}
	if backlog.Replaying > 0 && backlog.OldestReplayingAt < before {
		return fmt.Sprintf("%d waiting in replays, the oldest from %s", backlog.Replaying, since(backlog.OldestReplayingAt)), nil
	}
	if lane.DueAt == 0 || !lane.Webhook.Paused && !lane.Webhook.Ordered {
		return "", nil
	}
	queue, err := s.Store.Queue(ctx, models.QueueQuery{Lane: lane.ID, Order: models.ByAge, Limit: 1})
	if err != nil || len(queue) == 0 || queue[0].ID.CreatedAt() >= before {
		return "", err
	}
	return "a delivery pending since " + since(queue[0].ID.CreatedAt()), nil
}
