package handlers

import (
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func readFeed(c *call) error {
	paging, period, err := c.listQuery()
	if err != nil {
		return err
	}
	query := api.FeedQuery{After: paging.After, Limit: paging.Limit, Since: period.Since}
	query.Filters = strings.Fields(strings.ReplaceAll(c.query("Filters"), ",", " "))
	if text := c.query("Wait"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if inRange := seconds >= 0 && seconds <= api.MaxFeedWait.Seconds(); err != nil || !inRange {
			return gateway.Refuse(gateway.Invalid, "Wait: %.20q is not a number of seconds from 0 to %v", text, api.MaxFeedWait.Seconds())
		}
		query.Wait = time.Duration(seconds * float64(time.Second))
	}
	recheck := func() error {
		_, err := c.checkCredentials()
		return err
	}
	return c.ok(c.Gateway.Feed(c.ctx, c.who, query, recheck))
}
