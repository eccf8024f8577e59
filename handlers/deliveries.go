package handlers

import "github.com/waggle/waggle/api"

func listDeliveries(c *call) error {
	paging, period, err := c.listQuery()
	if err != nil {
		return err
	}
	return c.ok(c.Gateway.Deliveries(c.ctx, c.who, c.deliveryFilter(period), paging))
}

func (c *call) deliveryFilter(period api.Period) api.DeliveryFilter {
	return api.DeliveryFilter{Period: period, WebhookID: c.query("WebhookId"), State: api.DeliveryState(c.query("State")), Label: c.query("Label")}
}

func showDelivery(c *call) error { return c.ok(c.Gateway.Delivery(c.ctx, c.who, c.Param("id"))) }

func retryDelivery(c *call) error {
	return withBody(c, func(request api.RetryRequest) error {
		return c.accepted(c.Gateway.Retry(c.ctx, c.who, c.Param("id"), request))
	})
}

func retryDeliveries(c *call) error {
	return withBody(c, func(filter api.DeliveryFilter) error { return c.accepted(c.Gateway.RetryAll(c.ctx, c.who, filter)) })
}

func cancelDeliveries(c *call) error {
	return withBody(c, func(filter api.DeliveryFilter) error { return c.accepted(c.Gateway.CancelAll(c.ctx, c.who, filter)) })
}

func eraseSend(c *call) error { return c.empty(c.Gateway.EraseSend(c.ctx, c.who, c.Param("id"))) }
