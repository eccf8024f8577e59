package gateway

import (
	"context"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/eventlog"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	// maxFeedBytes is the size at which a page ends before it has Limit events. It is small because very many calls may be answered at once.
	maxFeedBytes = 1 << 20
	// feedSearchFor is how long a call goes on passing over events that are not for it.
	feedSearchFor = 5 * time.Second
	// feedRest is how long a waiting call pauses after a change that brought it no events, so that a busy log does not wake it for every
	// commit.
	feedRest = 25 * time.Millisecond
)

// Feed returns the events after a position, oldest first, and waits for some if there are none.
// A call that waits uses recheck, which must return an error once the caller's credentials no longer hold.
func (g *Gateway) Feed(ctx context.Context, p auth.Principal, query api.FeedQuery, recheck func() error) (api.Page[api.Event], error) {
	call := feedCall{gateway: g, who: p, log: g.parts.Dispatcher.EventLog(p.AccountID), items: []api.Event{}}
	err := call.start(ctx, query)
	if err == nil {
		err = call.await(ctx, query.Wait, recheck)
	}
	return api.Page[api.Event]{Items: call.items, Next: feedCursor(p.AccountID, call.position)}, err
}

// feedCall is one call of the feed while it runs. The node keeps nothing of it afterwards.
type feedCall struct {
	gateway *Gateway
	who     auth.Principal
	log     *eventlog.Log
	filters filter.Set
	limit   int

	// position is how far the call has looked. items and bytes are what it has found.
	position int64
	items    []api.Event
	bytes    int
	// behind is set if the call has used up its time for searching.
	behind bool
}

func (c *feedCall) start(ctx context.Context, query api.FeedQuery) (err error) {
	c.limit, err = pageSize(api.Paging{Limit: query.Limit})
	if err != nil {
		return err
	}
	g := c.gateway
	c.filters, err = g.feedFilters(ctx, query.Filters)
	if err != nil {
		return err
	}
	c.position, err = g.feedStart(ctx, c.who, query)
	return err
}

// feedFilters reads the event types anew only for a filter that the known ones do not match.
func (g *Gateway) feedFilters(ctx context.Context, given []string) (filters filter.Set, err error) {
	for _, age := range []time.Duration{typesFor, 0} {
		types, readErr := g.typesSince(ctx, time.Now().Add(-age))
		if readErr != nil {
			return nil, readErr
		}
		filters, err = types.checkFilters(given, nil)
		if err == nil {
			break
		}
	}
	return filters, in("Filters", err)
}

// await reads until it has found something, the time is over, or the node stops. It makes no query while nothing happens.
func (c *feedCall) await(ctx context.Context, wait time.Duration, recheck func() error) error {
	over := time.NewTimer(wait)
	defer over.Stop()
	// Credentials are cached for auth.TrustFor, so the recheck right after a change may miss a revocation. This timer checks again once the
	// cache has expired.
	distrust := time.NewTimer(auth.TrustFor)
	defer distrust.Stop()
	for woken := false; ; woken = true {
		changed := c.log.Changed()
		if err := c.read(ctx); err != nil {
			return err
		}
		if len(c.items) > 0 || wait == 0 || c.behind {
			return nil
		}
		if woken {
			time.Sleep(feedRest)
		}
		select {
		case <-changed:
			distrust.Reset(auth.TrustFor)
		case <-distrust.C:
		case <-over.C:
			wait = 0
		case <-c.log.Stopped():
			return nil
		case <-ctx.Done():
			return nil
		}
		if err := recheck(); err != nil {
			return err
		}
	}
}

// read looks at the events from the call's position to the head of the log, until the page is full.
func (c *feedCall) read(ctx context.Context) error {
	from := c.position
	head := c.log.Head()
	if from >= head {
		return nil
	}
	grant, err := c.gateway.feedGrant(ctx, c.who)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(feedSearchFor)
	for c.position < head && !c.full() && !c.behind {
		if err := c.walk(ctx, grant, head); err != nil {
			return err
		}
		c.behind = time.Now().After(deadline)
	}
	// Retention may have removed events during the walk. The horizon only moves forward, so checking it afterwards proves that none were
	// missed.
	extent, err := c.gateway.parts.Dispatcher.Extent(ctx, c.who.AccountID)
	if err != nil {
		return err
	}
	return checkRetained(from, extent.Horizon)
}

func (c *feedCall) full() bool { return len(c.items) == c.limit || c.bytes >= maxFeedBytes }

func (c *feedCall) walk(ctx context.Context, grant *models.Grant, head int64) error {
	var lastTaken int64
	take := func(e *models.Event) bool {
		if c.full() {
			return false
		}
		data, admitted := grant.View(e, c.log.Parse)
		if !admitted {
			return false
		}
		item := presentEvent(c.who, *e)
		item.Data = data
		c.items = append(c.items, item)
		c.bytes += len(data)
		lastTaken = e.Seq
		return true
	}
	cursor := models.Cursor{LaneID: models.FirstLane(c.who.AccountID), Position: c.position, Last: models.Endless, Spans: filter.Spans{}.Then(0, c.filters)}
	reached, err := c.log.Walk(ctx, eventlog.Walk{Cursor: cursor, UpTo: head, Limit: c.limit - len(c.items), MayRead: true, ForFeed: true, Take: take})
	c.position = reached
	if c.full() {
		c.position = lastTaken
	}
	return err
}
