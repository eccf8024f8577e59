package gateway

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// clockLeeway is how far a caller's clock may be ahead when it asks for the feed from now on.
const clockLeeway = time.Minute

// feedCursor spells a position. It names the account, so that another account's position is refused.
func feedCursor(account, position int64) api.Cursor {
	return api.Cursor(fmt.Sprintf("f%x-%012x", account, position))
}

func parseFeedCursor(account int64, cursor api.Cursor) (position int64, ok bool) {
	text := strings.ToLower(strings.TrimSpace(string(cursor)))
	_, digits, _ := strings.Cut(text, "-")
	position, err := strconv.ParseInt(digits, 16, 64)
	return position, err == nil && position >= 0 && feedCursor(account, position) == api.Cursor(text)
}

// feedStart returns the position after which a call of the feed begins.
func (g *Gateway) feedStart(ctx context.Context, p auth.Principal, query api.FeedQuery) (int64, error) {
	extent, err := g.parts.Dispatcher.Extent(ctx, p.AccountID)
	switch {
	case err != nil:
		return 0, err
	case query.After != "":
		position, ok := parseFeedCursor(p.AccountID, query.After)
		if !ok {
			return 0, in("After", errCursor)
		}
		if position > extent.Log.Head {
			return 0, invalid("After: it is beyond the end of the feed, as after the restore of a backup: start again with Since")
		}
		return position, checkRetained(position, extent.Horizon)
	case query.Since.IsZero():
		return extent.Log.Head, nil
	case time.Until(query.Since) > clockLeeway:
		// Starting from now instead would silently skip hours of events for a caller east of UTC who gave a local time without its zone.
		return 0, in("Since", invalid("it is in the future: give an earlier time, and its zone unless that is UTC"))
	default:
		return g.feedPositionAt(ctx, p, extent.Log, models.At(query.Since))
	}
}

func (g *Gateway) feedPositionAt(ctx context.Context, p auth.Principal, log models.Log, since models.Millis) (int64, error) {
	grant, err := g.feedGrant(ctx, p)
	if err != nil {
		return 0, err
	}
	since = max(since, grant.Since)
	position, err := g.store.PositionBefore(ctx, log, since)
	if err != nil {
		return 0, err
	}
	// The horizon is read after the search, so that it covers anything that retention removed while the search ran.
	extent, err := g.parts.Dispatcher.Extent(ctx, p.AccountID)
	if err != nil {
		return 0, err
	}
	if extent.Horizon.Seq > 0 && since <= extent.Horizon.PublishedAt {
		return 0, passedByRetention(extent.Horizon)
	}
	return max(position, extent.Horizon.Seq), nil
}

func checkRetained(position int64, horizon models.Horizon) error {
	if position < horizon.Seq {
		return passedByRetention(horizon)
	}
	return nil
}

func passedByRetention(horizon models.Horizon) error {
	whole := horizon.PublishedAt.Add(time.Millisecond).Time().Format(time.RFC3339Nano)
	return Refuse(Gone, "retention has removed events after this position: the feed is whole from Since=%s on", whole)
}
