package handlers

import (
	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// acrossAccounts wraps a handler that acts on all accounts. It refuses a call with the account header, whose caller evidently meant only one.
func acrossAccounts(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if c.GetHeader(api.HeaderAccount) != "" {
			return gateway.Refuse(gateway.Invalid, "this call is for all accounts, and %s names one: leave the header out, or leave /all out of the path", api.HeaderAccount)
		}
		return handle(c)
	}
}

func showOverview(c *call) error { return c.ok(c.Gateway.Overview(c.ctx, c.who)) }

func listAllWebhooks(c *call) error {
	paging, _, err := c.listQuery()
	if err != nil {
		return err
	}
	filter := api.AllWebhooksFilter{State: api.WebhookState(c.query("State")), Holder: c.query("Holder"), Origin: c.query("Origin")}
	return c.ok(c.Gateway.AllWebhooks(c.ctx, c.who, filter, paging))
}

func listAllDeliveries(c *call) error {
	paging, period, err := c.listQuery()
	if err != nil {
		return err
	}
	filter := api.AllDeliveriesFilter{DeliveryFilter: c.deliveryFilter(period), Holder: c.query("Holder"), Origin: c.query("Origin")}
	return c.ok(c.Gateway.AllDeliveries(c.ctx, c.who, filter, paging))
}

func retryAllDeliveries(c *call) error {
	return withBody(c, func(filter api.AllDeliveriesFilter) error {
		return c.accepted(c.Gateway.RetryEverywhere(c.ctx, c.who, filter))
	})
}

func findID(c *call) error { return c.ok(c.Gateway.Find(c.ctx, c.who, c.Param("id"))) }
