package console

import (
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// unfoldedAttempts keeps a long history from pushing the body off the screen.
const unfoldedAttempts = 3

type deliveryPage struct {
	api.DeliveryDetail
	// Webhook is empty for a direct send, and where it was deleted.
	Webhook api.Webhook
	// Latest and Earlier are the attempts, newest first.
	Latest, Earlier []api.Attempt
}

func showDelivery(r *request) (err error) {
	var page deliveryPage
	if page.DeliveryDetail, err = r.gateway.Delivery(r.ctx, r.who, r.id()); err != nil {
		return err
	}
	slices.Reverse(page.Attempts)
	fold := min(len(page.Attempts), unfoldedAttempts)
	page.Latest, page.Earlier = page.Attempts[:fold], page.Attempts[fold:]
	if page.WebhookID != "" {
		if w, err := r.gateway.Webhook(r.ctx, r.who, page.WebhookID); err == nil {
			page.Webhook = w
		} else if gateway.Explain(err).Kind != gateway.NotFound {
			return err
		}
	}
	return r.render("delivery", page)
}

func retryDelivery(r *request) error {
	_, err := r.gateway.Retry(r.ctx, r.who, r.id())
	return r.done(err, "/deliveries/"+r.id(), r.T("One more attempt was started."))
}

func eraseSend(r *request) error {
	return r.done(r.gateway.EraseSend(r.ctx, r.who, r.id()), "/deliveries/"+r.id(), r.T("The content was erased."))
}
