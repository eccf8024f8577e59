package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

const (
	minPurgeInterval = 200 * time.Millisecond
	maxPurgeInterval = 10 * time.Minute
	// maxPurgeRest is the longest rest before an account.
	maxPurgeRest = 200 * time.Millisecond
	// firstPurgeAfter lets a node that is restarted often get round to it.
	firstPurgeAfter = time.Minute
)

func (d *Dispatcher) retain(ctx context.Context) {
	interval := d.purgeInterval()
	if interval > firstPurgeAfter && sleep(ctx, firstPurgeAfter) {
		d.trouble("remove old rows", d.purge(ctx))
	}
	d.every(ctx, interval, "remove old rows", d.purge)
}

func (d *Dispatcher) purgeInterval() time.Duration {
	return min(max(d.Retention/10, minPurgeInterval), maxPurgeInterval)
}

// purge is one pass of retention over the accounts in this node's slots.
func (d *Dispatcher) purge(ctx context.Context) error {
	logs, err := d.Store.Logs(ctx, 0)
	errs := []error{err}
	for _, log := range logs {
		// The rests spread a pass over many accounts thinly, so that it is no burst of load.
		if !d.membership.Owns(models.FirstLane(log.AccountID).Shard()) || !sleep(ctx, min(d.purgeInterval()/time.Duration(4*len(logs)), maxPurgeRest)) {
			continue
		}
		err := d.purgeAccount(ctx, log.AccountID)
		// A refusal means that the account changed meanwhile. The next pass sees it as it is.
		if _, refused := errors.AsType[models.RefusalError](err); !refused && len(errs) < 3 && err != nil {
			errs = append(errs, fmt.Errorf("account %d: %w", log.AccountID, err))
		}
	}
	return errors.Join(errs...)
}

func (d *Dispatcher) purgeAccount(ctx context.Context, account int64) error {
	log, err := d.Store.Log(ctx, account)
	if err != nil {
		return err
	}
	before := models.Now().Add(-d.Retention)
	if err := d.Store.Purge(ctx, log, before); err != nil || log.Deleted {
		return err
	}
	return d.mentionOldBacklogs(ctx, account, before)
}

func (d *Dispatcher) mentionOldBacklogs(ctx context.Context, account int64, before models.Millis) error {
	if oldest, err := d.Store.OldestEventAt(ctx, account); err != nil || oldest == 0 || oldest >= before {
		return err
	}
	lanes, backlogs, err := d.backlogs(ctx, account)
	for i, backlog := range backlogs {
		if backlog.Events == 0 || backlog.OldestAt >= before || err != nil {
			continue
		}
		w := lanes[i].Webhook
		detail := fmt.Sprintf("%d waiting, the oldest since %s", backlog.Events, backlog.OldestAt.Time().Format(time.RFC3339))
		err = d.Store.Raise(ctx, webhookAlert(w.LaneID, w.ID, w.URI, api.AlertBacklogOld, detail))
	}
	return err
}

// backlogs returns an account's webhooks, and what each waits for.
func (d *Dispatcher) backlogs(ctx context.Context, account int64) ([]models.LaneState, []models.Backlog, error) {
	lanes, err := d.Store.WebhookStates(ctx, account)
	if err != nil {
		return nil, nil, err
	}
	backlogs, err := d.Store.Backlogs(ctx, account, lanes)
	return lanes, backlogs, err
}
