package main

import (
	"context"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// feedFlags choose where the feed starts, and what it has.
type feedFlags struct {
	Filter []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"Only these events: names, or patterns such as 'order.*'."`
	Since  moment   `placeholder:"TIME" help:"Start at this time in UTC (2027-01-31T09:30), or this long ago (90m). The default is now."`
}

func (f feedFlags) query() api.FeedQuery {
	return api.FeedQuery{Since: time.Time(f.Since), Filters: f.Filter}
}

type feedCmd struct {
	feedFlags
	After  string `nonempty:"" placeholder:"POSITION" help:"Start after this position, which an earlier run has printed."`
	Follow bool   `help:"Wait for new events until Ctrl-C."`
	retryFlags
}

// Run prints events as JSON Lines, and at the end the position to go on from.
func (cmd *feedCmd) Run(ctx context.Context, out *output) error {
	c, err := cmd.connectPatiently(out.note)
	if err != nil {
		return err
	}
	if err := reach(ctx, c); err != nil {
		return err
	}
	query := cmd.query()
	query.After = api.Cursor(cmd.After)
	query.Limit = api.MaxPageSize
	reached, err := cmd.print(ctx, out, c, query)
	if reached != "" {
		out.note("Go on with --after %s", reached)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// print returns the position up to which it has printed all events.
func (cmd *feedCmd) print(ctx context.Context, out *output, c *client.Client, query api.FeedQuery) (api.Cursor, error) {
	var reached api.Cursor
	for {
		page, err := c.FeedPage(ctx, query)
		if err != nil {
			return reached, err
		}
		for _, event := range page.Items {
			if err := out.json(event); err != nil {
				return reached, err
			}
		}
		reached = page.Next
		if cmd.Follow {
			query.Wait = api.MaxFeedWait / 2
		} else if page.Next == query.After {
			return reached, nil
		}
		query.After = page.Next
	}
}
