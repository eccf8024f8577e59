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

// CanGoOut reports whether the delivery can be sent, or sent again.
func (p deliveryPage) CanGoOut() bool {
	return p.Closed == "" && (p.WebhookID == "" || p.Webhook.ID != "")
}

// CanBeSplit reports whether the delivery is a batch that is still to arrive.
func (p deliveryPage) CanBeSplit() bool {
	return p.CanGoOut() && p.EventCount > 1 && (p.State == api.Pending || p.State == api.Failed)
}

func (r *request) deliveryPage() (deliveryPage, error) {
	detail, err := r.gateway.Delivery(r.ctx, r.who, r.id())
	if err != nil {
		return deliveryPage{}, err
	}
	slices.Reverse(detail.Attempts)
	fold := min(len(detail.Attempts), unfoldedAttempts)
	page := deliveryPage{DeliveryDetail: detail, Latest: detail.Attempts[:fold], Earlier: detail.Attempts[fold:]}
	if detail.WebhookID == "" {
		return page, nil
	}
	w, err := r.gateway.Webhook(r.ctx, r.who, detail.WebhookID)
	if err == nil {
		page.Webhook = w
	} else if gateway.Explain(err).Kind != gateway.NotFound {
		return page, err
	}
	return page, nil
}

func showDelivery(r *request) error {
	page, err := r.deliveryPage()
	return r.show(err, "delivery", page)
}

// findDelivery leads to the delivery whose id a receiver has logged.
func findDelivery(r *request) error {
	found, err := r.gateway.Delivery(r.ctx, r.who, gateway.TrimCopiedID(r.text("Id")))
	if err != nil {
		return err
	}
	return r.redirect("/deliveries/" + found.ID)
}

func retryDelivery(r *request) error {
	page, err := r.deliveryPage()
	if err != nil {
		return err
	}
	_, err = r.gateway.Retry(r.ctx, r.who, r.id(), api.RetryRequest{})
	notice := r.T("One more attempt is queued.")
	if page.Webhook.IsPaused {
		notice = r.T("The webhook is paused, so the attempt waits until it is resumed.")
	}
	return r.done(err, "/deliveries/"+r.id(), notice)
}

func splitDelivery(r *request) error {
	_, err := r.gateway.Retry(r.ctx, r.who, r.id(), api.RetryRequest{Split: true})
	return r.done(err, "/deliveries/"+r.id(), r.T("The two halves are queued."))
}

func eraseSend(r *request) error {
	return r.done(r.gateway.EraseSend(r.ctx, r.who, r.id()), "/deliveries/"+r.id(), r.T("The content was erased."))
}
