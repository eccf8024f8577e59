package handlers

import (
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func health(c *call) error {
	if err := c.Gateway.Health(c.ctx); err != nil {
		return &gateway.Error{Kind: gateway.Unavailable, RetryAfter: time.Second, Cause: err, Message: "this node cannot store or deliver events: the database is down, read-only, full or behind"}
	}
	return c.ok(api.Health{Status: "ok"}, nil)
}

func showMetrics(c *call) error {
	c.Metrics.Handler().ServeHTTP(c.Writer, c.Request)
	return nil
}

func listAlerts(c *call) error {
	paging, _, err := c.listQuery()
	if err != nil {
		return err
	}
	return c.ok(c.Gateway.Alerts(c.ctx, c.who, paging))
}

func testAlerts(c *call) error { return c.ok(c.Gateway.TestAlerts(c.ctx, c.who)) }
