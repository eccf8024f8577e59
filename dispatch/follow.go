package dispatch

import (
	"context"

	"github.com/waggle/waggle/internal/eventlog"
	"github.com/waggle/waggle/models"
)

// EventLog returns an account's log as this node knows it, for the feed.
func (d *Dispatcher) EventLog(account int64) *eventlog.Log { return d.account(account).log }

// Extent returns both ends of an account's log as they are now, and has the node catch up with them.
func (d *Dispatcher) Extent(ctx context.Context, account int64) (models.Extent, error) {
	return d.EventLog(account).Extent(ctx, d.observe)
}
