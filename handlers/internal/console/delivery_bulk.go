package console

import (
	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
)

func retrying() bulk { return onDeliveries(countRetries, startRetries) }

func givingUp() bulk { return onDeliveries(countCancels, startCancels) }

func onDeliveries(count func(*request, api.Period) (preview, error), do func(*request, api.Period) error) bulk {
	return bulk{inputs: []string{"WebhookId", "State", "Label"}, form: listDeliveries, count: count, do: do}
}

// deliveriesPreview spells the filter out. It also returns the webhook that the filter names, if it does.
func (r *request) deliveriesPreview(count int64) (preview, api.Webhook, error) {
	page := preview{Count: count, FormPath: "/deliveries"}
	var w api.Webhook
	switch id := r.text("WebhookId"); {
	case id != "":
		named, err := r.gateway.Webhook(r.ctx, r.who, id)
		if err != nil {
			return page, w, err
		}
		w = named
		page.Facts = r.webhookFacts(w)
	case r.who.Scopes.Allow(auth.Publish):
		page.Facts = []fact{{r.T("Webhook"), r.T("All webhooks, and direct sends")}}
	default:
		page.Facts = []fact{{r.T("Webhook"), r.T("All webhooks")}}
	}
	page.Facts = append(page.Facts, r.stateFact())
	if label := r.text("Label"); label != "" {
		page.Facts = append(page.Facts, fact{r.T("Label"), label})
	}
	return page, w, nil
}

func (r *request) stateFact() fact {
	states := map[api.DeliveryState]string{
		"": r.T("Pending and failed"), api.Pending: r.T("Pending"), api.Failed: r.T("Failed"), api.Delivered: r.T("Delivered"), api.Cancelled: r.T("Cancelled"),
	}
	return fact{r.T("State"), states[r.deliveryState()]}
}

func (r *request) describeRetries(page *preview) {
	page.Title = r.T("Retry these deliveries?")
	page.Button = r.T("Retry all")
	page.Result = r.N(page.Count, "%d delivery would be tried again.", "%d deliveries would be tried again.")
	switch r.deliveryState() {
	case api.Delivered:
		page.Effects = append(page.Effects, r.T("These have been delivered already. Each is sent once more, under the same ID."))
	case api.Cancelled:
		page.Effects = append(page.Effects, r.T("Someone has given these up or skipped them. They are sent after all."))
	default:
	}
	page.Effects = append(page.Effects, r.T("Left out are tests, and deliveries that were split or erased, or whose webhook was deleted."))
}

func countRetries(r *request, period api.Period) (preview, error) {
	counted, err := r.gateway.CountRetryAll(r.ctx, r.who, r.deliveryFilter(period))
	if err != nil {
		return preview{}, err
	}
	page, w, err := r.deliveriesPreview(counted.Count)
	r.describeRetries(&page)
	if w.IsPaused {
		page.Effects = append(page.Effects, r.T("The webhook is paused, so they wait until it is resumed."))
	}
	return page, err
}

func startRetries(r *request, period api.Period) error {
	retried, err := r.gateway.RetryAll(r.ctx, r.who, r.deliveryFilter(period))
	return r.backToDeliveries(err, r.retried(retried.Count))
}

func (r reader) retried(count int64) string {
	return r.N(count, "%d delivery is queued for another attempt.", "%d deliveries are queued for another attempt.")
}

func countCancels(r *request, period api.Period) (preview, error) {
	counted, err := r.gateway.CountCancelAll(r.ctx, r.who, r.deliveryFilter(period))
	if err != nil {
		return preview{}, err
	}
	page, _, err := r.deliveriesPreview(counted.Count)
	page.Title = r.T("Give these deliveries up?")
	page.Button = r.T("Give up all")
	page.Destroys = true
	page.Result = r.N(page.Count, "%d delivery would be cancelled.", "%d deliveries would be cancelled.")
	page.Effects = []string{r.T("They are not tried again. Events that still wait for their delivery are sent, unless you skip them on the webhook's page.")}
	return page, err
}

func startCancels(r *request, period api.Period) error {
	cancelled, err := r.gateway.CancelAll(r.ctx, r.who, r.deliveryFilter(period))
	return r.backToDeliveries(err, r.cancelled(cancelled.Count))
}

func (r reader) cancelled(count int64) string {
	return r.N(count, "%d delivery was cancelled.", "%d deliveries were cancelled.")
}

// backToDeliveries redirects to the list of deliveries without the State filter, since the action has changed their state.
func (r *request) backToDeliveries(err error, notice string) error {
	return r.done(err, link("/deliveries", r.filled("WebhookId", "Label")), notice)
}
