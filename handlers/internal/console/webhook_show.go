package console

import "github.com/waggle/waggle/api"

const latestDeliveries = 6

type webhookPage struct {
	api.Webhook
	Status     api.WebhookStatus
	Deliveries []deliveryRow
	Types      []api.EventType
	// Test is the test that was just sent.
	Test *api.DeliveryDetail
}

func showWebhook(r *request) error {
	w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	status, err := r.gateway.Status(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	page := webhookPage{Webhook: w, Status: status}
	latest, err := r.gateway.Deliveries(r.ctx, r.who, api.DeliveryFilter{WebhookID: page.ID}, api.Paging{Limit: latestDeliveries})
	if err != nil {
		return err
	}
	page.Deliveries = deliveryRows(latest.Items, nil)
	if page.IsPaused {
		// A paused webhook makes no attempts, so the scheduled times would mislead.
		for i := range page.Deliveries {
			page.Deliveries[i].NextAttemptAt = nil
		}
	}
	if id := r.text("Test"); id != "" {
		// A test that retention has removed is no reason to withhold the page.
		if test, err := r.gateway.Delivery(r.ctx, r.who, id); err == nil && test.WebhookID == page.ID {
			page.Test = &test
		}
	}
	types, err := r.gateway.EventTypes(r.ctx)
	page.Types = types.Items
	return r.show(err, "webhook", page)
}
