package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
)

// followWait is how long each call of Follow waits by default. It is below one minute, after which many proxies give up on an answer.
const followWait = 30 * time.Second

// FeedPage returns the events after a position, oldest first. If there are none, it waits up to query.Wait. It tries
// again as Publish does. An error with the status 410 means that retention has removed events after the position.
func (c *Client) FeedPage(ctx context.Context, query api.FeedQuery) (api.Page[api.Event], error) {
	r := route(http.MethodGet, "feed").where("Filters", strings.Join(query.Filters, ",")).
		during(api.Period{Since: query.Since}).page(api.Paging{After: query.After, Limit: query.Limit})
	if query.Wait != 0 {
		r = r.where("Wait", strconv.FormatFloat(query.Wait.Seconds(), 'f', -1, 64))
	}
	return insist[api.Page[api.Event]](ctx, c, r)
}

// Follow yields the pages of the feed until ctx ends or a call fails for good. A page may be empty. To go
// on after a restart, store its Next once its events are handled. A Wait of 0 stands for 30 seconds.
func (c *Client) Follow(ctx context.Context, query api.FeedQuery) iter.Seq2[api.Page[api.Event], error] {
	return func(yield func(api.Page[api.Event], error) bool) {
		next := query
		// The first call does not wait, so that the start is fixed even if a later answer is lost.
		next.Wait = 0
		for {
			page, err := c.FeedPage(ctx, next)
			if !yield(page, err) || err != nil {
				return
			}
			next.After = page.Next
			next.Wait = query.Wait
			if next.Wait == 0 {
				next.Wait = followWait
			}
		}
	}
}
