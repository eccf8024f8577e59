package api

import "time"

// MaxFeedWait is the longest that a call of the feed waits.
const MaxFeedWait = time.Minute

// FeedQuery asks for a page of the feed, which lists events oldest first and always has a Next.
type FeedQuery struct {
	// After is the Next of an earlier page. Without it the feed starts at Since, or else now.
	After Cursor
	Since time.Time
	// Filters are event names or patterns, as in a webhook's Filters. Without any, the feed has all events.
	Filters []string
	Limit   int
	// Wait is how long the call waits if there is nothing new.
	Wait time.Duration
}
