package console

import (
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// shownRows is how many webhooks the overview lists before it points to the full list.
const shownRows = 8

// attention lists what is wrong in an account right now. It does not include alerts, which remain after their cause is fixed.
type attention struct {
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
	a := attention{Webhooks: len(standings)}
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
