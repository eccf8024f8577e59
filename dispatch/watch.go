package dispatch

import (
	"context"
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// quickPoll is how often a node asks which logs have just changed, while other nodes are running.
	quickPoll = 50 * time.Millisecond
	// justNow is how far back the quick poll looks. It allows for slow commits and clocks that differ. The full poll finds what it misses.
	justNow = time.Second
)

// watch learns of the changes that other nodes and commands made, and of this
// node's own commits whose answer was lost.
func (d *Dispatcher) watch(ctx context.Context) {
	defer d.events.Stop()
	interval := d.Poll
	if d.Store.Shared() {
		interval = quickPoll
	}
	last := time.Now()
	d.every(ctx, interval, "look for changes", func(ctx context.Context) error {
		switch {
		case time.Since(last) >= d.Poll:
			last = time.Now()
			return d.pollAll(ctx)
		case d.membership.Alone():
			return nil
		default:
			_, err := d.poll(ctx, models.Now().Add(-justNow))
			return err
		}
	})
}

func (d *Dispatcher) pollAll(ctx context.Context) error {
	started, known := time.Now(), d.allAccounts()
	logs, err := d.poll(ctx, 0)
	if err != nil {
		return err
	}
	stored := make(map[int64]bool, len(logs))
	for _, log := range logs {
		stored[log.AccountID] = true
	}
	for _, a := range known {
		if !stored[a.id] {
			d.forget(a.id)
		}
	}
	d.watched.extend(started.Add(4 * d.Poll))
	return nil
}

func (d *Dispatcher) poll(ctx context.Context, since models.Millis) ([]models.Log, error) {
	logs, err := d.Store.Logs(ctx, since)
	if err != nil {
		return nil, err
	}
	// A node without shards reads its lanes when it gets some.
	hasLanes := len(d.membership.Owned()) > 0
	for _, log := range logs {
		d.observe(models.Change{Log: log})
		if !log.Deleted {
			if err := d.catchUp(ctx, d.account(log.AccountID), log.Revision, hasLanes); err != nil {
				return nil, err
			}
		}
	}
	return logs, nil
}

// catchUp tells an account's lanes of the changes that this node has not seen yet, up to the given revision.
func (d *Dispatcher) catchUp(ctx context.Context, a *account, revision int64, hasLanes bool) (err error) {
	a.mu.Lock()
	seen := a.revision
	a.mu.Unlock()
	var revised []models.Lane
	if revision > seen && hasLanes {
		if revised, err = d.Store.RevisedLanes(ctx, a.id, seen); err != nil {
			return err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revision = max(a.revision, revision)
	for _, lane := range revised {
		d.revise(a, lane.ID, lane.Revision)
	}
	return nil
}
