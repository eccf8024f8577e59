package console

import (
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func replaying() bulk {
	return bulk{inputs: []string{"EventIds"}, form: webhookFormOf("replay"), count: countReplay, do: startReplay}
}

// webhookFormOf returns a handler that shows a page about the webhook in the path.
func webhookFormOf(page string) handler {
	return func(r *request) error {
		w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
		return r.show(err, page, w)
	}
}

func (r *request) replay(period api.Period, dryRun bool) (api.Webhook, int64, error) {
	w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return w, 0, err
	}
	request := api.ReplayRequest{EventIDs: r.words("EventIds"), DryRun: dryRun}
	switch {
	case len(request.EventIDs) == 0 && period.Since.IsZero():
		return w, 0, objection{gateway.Invalid, "Since", r.T("Give the start of the period, or event IDs.")}
	case len(request.EventIDs) == 0:
		request.Period = period
	case len(r.filled("Since", "Until")) > 0:
		return w, 0, objection{gateway.Invalid, "EventIds", r.T("Give either a period or IDs.")}
	}
	replayed, err := r.gateway.Replay(r.ctx, r.who, w.ID, request)
	return w, replayed.Count, err
}

func countReplay(r *request, period api.Period) (preview, error) {
	w, count, err := r.replay(period, true)
	if err != nil {
		return preview{}, err
	}
	page := preview{
		Title: r.T("Replay events to %s?", shorten(webhookName(w))), Facts: r.webhookFacts(w), FormPath: r.webhookPath() + "/replay",
		Count: count, Result: r.N(count, "%d event would be sent again", "%d events would be sent again"), Button: r.T("Start the replay"),
	}
	ids := slices.Compact(slices.Sorted(slices.Values(r.words("EventIds"))))
	if len(ids) > 0 {
		page.Facts = append(page.Facts, fact{r.T("Event IDs"), strings.Join(ids, ", ")})
	}
	if count == 0 || count < int64(len(ids)) {
		page.Effects = append(page.Effects, r.T("Left out are events that are still waiting, erased, no longer retained, or not among the webhook's."))
	}
	if count > 0 && len(ids) == 0 && w.Selective {
		page.Result = r.N(count, "Up to %d event would be sent again", "Up to %d events would be sent again")
		page.Effects = append(page.Effects, r.T("The count goes by event type. The condition and the grant may let fewer through."))
	}
	if count > 0 {
		page.Effects = append(page.Effects, r.T("The receiver cannot tell them from new ones by their ID."))
	}
	if count > 0 && w.IsPaused {
		page.Effects = append(page.Effects, r.T("The webhook is paused, so they wait until it is resumed."))
	}
	return page, nil
}

func (r reader) webhookFacts(w api.Webhook) []fact {
	if description := strings.TrimSpace(w.Description); description != "" {
		return []fact{{r.T("Webhook"), description + " · " + brief(w.URI)}}
	}
	return []fact{{r.T("Webhook"), brief(w.URI)}}
}

func startReplay(r *request, period api.Period) error {
	w, count, err := r.replay(period, false)
	notice := r.N(count, "%d event is queued to be sent again.", "%d events are queued to be sent again.")
	if count > 0 && w.Selective && r.text("EventIds") == "" {
		notice += " " + r.T("The count goes by event type. The condition and the grant may let fewer through.")
	}
	if w.IsPaused {
		notice += " " + r.T("The webhook is paused, so they wait until it is resumed.")
	}
	return r.done(err, r.webhookPath(), notice)
}
