package console

import "github.com/waggle/waggle/api"

func skipping() bulk { return bulk{form: webhookFormOf("skip"), count: countSkip, do: startSkip} }

func countSkip(r *request, period api.Period) (preview, error) {
	w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return preview{}, err
	}
	counted, err := r.gateway.CountSkip(r.ctx, r.who, w.ID, api.SkipRequest{Until: period.Until})
	page := preview{
		Title: r.T("Skip the backlog of %s?", shorten(webhookName(w))), Facts: r.webhookFacts(w), FormPath: r.webhookPath() + "/skip",
		Count: counted.Skipped + counted.Cancelled, Button: r.T("Skip"), Destroys: true,
		Result: r.N(counted.Skipped, "%d waiting event would be skipped.", "%d waiting events would be skipped.") + " " +
			r.N(counted.Cancelled, "%d delivery would be cancelled.", "%d deliveries would be cancelled."),
	}
	if page.Count > 0 {
		page.Effects = []string{r.T("These events do not reach the webhook, unless you replay them while they are retained.")}
	}
	return page, err
}

func startSkip(r *request, period api.Period) error {
	skipped, err := r.gateway.Skip(r.ctx, r.who, r.id(), api.SkipRequest{Until: period.Until})
	notice := r.N(skipped.Skipped, "%d event was skipped.", "%d events were skipped.") + " " + r.cancelled(skipped.Cancelled)
	return r.done(err, r.webhookPath(), notice)
}
