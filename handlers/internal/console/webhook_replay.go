package console

import "github.com/waggle/waggle/api"

type replayPage struct {
	api.Webhook
	// Counted is set once the form has been filled in.
	Counted *api.Count
}

func (r *request) replay(dryRun bool) (api.Count, error) {
	period, err := r.period()
	if err != nil {
		return api.Count{}, err
	}
	return r.gateway.Replay(r.ctx, r.who, r.id(), api.ReplayRequest{Period: period, EventIDs: r.words("EventIds"), DryRun: dryRun})
}

func showReplay(r *request) (err error) {
	var page replayPage
	if page.Webhook, err = r.gateway.Webhook(r.ctx, r.who, r.id()); err == nil && r.problem == nil && len(r.form) > 0 {
		page.Counted = &api.Count{}
		*page.Counted, err = r.replay(true)
	}
	return r.show(err, "replay", page)
}

func startReplay(r *request) error {
	started, err := r.replay(false)
	return r.done(err, r.webhookPath(), r.N(started.Count, "%d event is being sent again.", "%d events are being sent again."))
}
