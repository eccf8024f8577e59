package console

import (
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

const (
	// shownRows is how many webhooks, and how many other accounts, the overview lists before it points to the full list.
	shownRows = 8
	// checkedAccounts bounds the other accounts that one overview looks into.
	checkedAccounts = 50
)

// attention is what is wrong in an account at present. Alerts have no part in it, since they stay after the repair.
type attention struct {
	Account  string
	Webhooks int
	Waiting  int64
	// Troubled has the most urgent first.
	Troubled []gateway.Standing
	// WaitingAtMost is set if a condition or a grant may keep back some of the waiting events.
	WaitingAtMost bool
	// FailedDeliveries counts those that have used up their attempts, with direct sends and without tests.
	FailedDeliveries int64
	Refusing         []api.Source
}

// Needed reports whether anything is wrong.
func (a attention) Needed() bool {
	return len(a.Troubled) > 0 || a.FailedDeliveries > 0 || len(a.Refusing) > 0
}

func (r *request) attentionIn(who auth.Principal) (attention, error) {
	standings, err := r.standings(who)
	if err != nil {
		return attention{}, err
	}
	a := attention{Account: who.Account, Webhooks: len(standings)}
	for _, s := range standings {
		a.Waiting += s.Status.Waiting
		a.WaitingAtMost = a.WaitingAtMost || s.Selective && s.Status.Waiting > 0
		a.FailedDeliveries += s.Status.Failed
		if urgency(s) != calm {
			a.Troubled = append(a.Troubled, s)
		}
	}
	if !who.Scopes.AllowReading(auth.Publish) {
		return a, nil
	}
	failedSends, err := r.gateway.FailedSends(r.ctx, who)
	if err != nil {
		return a, err
	}
	a.FailedDeliveries += failedSends
	sources, err := r.gateway.Sources(r.ctx, who, r.call.BaseURL())
	a.Refusing = slices.DeleteFunc(sources.Items, func(s api.Source) bool { return !s.Refusing })
	return a, err
}

// attentionElsewhere tells an admin of other accounts in which something is wrong. Looking into all of them would take
// too long, so the latest alerts say where to look. It stops at one more than the overview shows.
func (r *request) attentionElsewhere() ([]attention, error) {
	alerts, err := r.gateway.Alerts(r.ctx, r.who, api.Paging{Limit: api.MaxPageSize})
	if err != nil {
		return nil, err
	}
	checked := map[string]bool{r.who.Account: true}
	var found []attention
	for _, alert := range alerts.Items {
		if checked[alert.Account] || len(checked) > checkedAccounts || len(found) > shownRows {
			continue
		}
		checked[alert.Account] = true
		acting, err := r.gateway.ActFor(r.ctx, r.who, alert.Account)
		if err != nil && gateway.Explain(err).Kind == gateway.NotFound {
			continue
		}
		if err != nil {
			return nil, err
		}
		a, err := r.attentionIn(acting)
		if err != nil {
			return nil, err
		}
		// What its own people have paused is their business.
		a.Troubled = slices.DeleteFunc(a.Troubled, func(s gateway.Standing) bool { return urgency(s) == paused })
		if a.Needed() {
			found = append(found, a)
		}
	}
	return found, nil
}
