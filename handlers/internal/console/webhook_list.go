package console

import (
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// How urgently a webhook needs attention.
const (
	calm = iota
	paused
	behind
	// hasFailed is for a webhook that works, but has deliveries that used up their attempts.
	hasFailed
	failing
	damaged
)

// behindAfter is how long an event may wait, beyond the batch window, before that is worth a look.
const behindAfter = time.Minute

func urgency(s gateway.Standing) int {
	patience := behindAfter + time.Duration(s.BatchWindowMs)*time.Millisecond
	oldest := s.Status.OldestWaitingAt
	switch {
	case s.Status.State == api.WebhookDamaged:
		return damaged
	case s.Status.State == api.WebhookFailing, s.Status.PauseReason == api.PausedByReceiver:
		return failing
	case s.Status.Failed > 0:
		return hasFailed
	case s.Status.State == api.WebhookPaused:
		return paused
	case oldest != nil && time.Since(*oldest) > patience:
		return behind
	default:
		return calm
	}
}

// standings returns the caller's webhooks, the most urgent first, and then the newest.
func (r *request) standings(who auth.Principal) ([]gateway.Standing, error) {
	standings, err := r.gateway.Standings(r.ctx, who)
	slices.Reverse(standings)
	slices.SortStableFunc(standings, func(a, b gateway.Standing) int { return urgency(b) - urgency(a) })
	return standings, err
}

type webhooksPage struct {
	Total  int
	States []tab
	Rows   []gateway.Standing
	Pager  pager
}

func listWebhooks(r *request) error {
	standings, err := r.standings(r.who)
	if err != nil {
		return err
	}
	page, filter := webhooksPage{Total: len(standings)}, r.filled("Search", "State")
	counts := map[api.WebhookState]int{}
	for _, s := range standings {
		if !mentions(r.text("Search"), s.Description, s.Name, s.URI, s.Holder, s.ID) {
			continue
		}
		counts[""]++
		counts[s.Status.State]++
		if state := api.WebhookState(r.text("State")); state == "" || state == s.Status.State {
			page.Rows = append(page.Rows, s)
		}
	}
	stateTab := func(state api.WebhookState, text string) tab {
		t := r.tab("/webhooks", filter, "State", string(state), text)
		t.Count = counts[state]
		return t
	}
	page.States = []tab{
		stateTab("", r.T("All")), stateTab(api.WebhookActive, r.T("Active")),
		stateTab(api.WebhookFailing, r.T("Failing")), stateTab(api.WebhookPaused, r.T("Paused")),
	}
	if counts[api.WebhookDamaged] > 0 {
		page.States = append(page.States, stateTab(api.WebhookDamaged, r.T("Damaged")))
	}
	page.Rows, page.Pager = pageOf(r, "/webhooks", filter, page.Rows)
	return r.render("webhooks", page)
}
