package console

import "github.com/waggle/waggle/api"

func (r *request) webhookPath() string { return "/webhooks/" + r.id() }

func testWebhook(r *request) error {
	result, err := r.gateway.Test(r.ctx, r.who, r.id(), api.TestRequest{Event: r.text("Event")})
	if err != nil {
		return err
	}
	return r.redirect(r.webhookPath() + "?Test=" + result.DeliveryID)
}

func pauseWebhook(r *request) error {
	return r.done(r.gateway.SetPaused(r.ctx, r.who, r.id(), true), r.webhookPath(), r.T("The webhook is paused."))
}

func resumeWebhook(r *request) error {
	return r.done(r.gateway.SetPaused(r.ctx, r.who, r.id(), false), r.webhookPath(), r.T("The webhook is resumed. What has waited goes out now."))
}

func newSecret(r *request) error {
	w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	made, err := r.gateway.NewSecret(r.ctx, r.who, r.id())
	w.Secret = made.Secret
	return r.show(err, "receiver", newReceiverPage(w))
}

func deleteWebhook(r *request) error {
	return r.done(r.gateway.DeleteWebhook(r.ctx, r.who, r.id()), "/webhooks", r.T("The webhook is deleted."))
}
