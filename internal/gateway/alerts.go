package gateway

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/alerts"
	"github.com/waggle/waggle/models"
)

// Alerts returns a page of the account's alerts, or of those about a partner's own webhooks.
// An admin who names no account gets those of all.
func (g *Gateway) Alerts(ctx context.Context, p auth.Principal, paging api.Paging) (api.Page[api.Alert], error) {
	before, limit, err := pageAfterID(paging)
	if err != nil {
		return api.Page[api.Alert]{}, err
	}
	account := p.AccountID
	if p.SeesAllAccounts() {
		account = 0
	}
	stored, err := g.store.Alerts(ctx, account, visible(asReader(p)).Holder, before, limit+1)
	stored, next := cutPage(stored, limit, func(a models.Alert) models.ID { return a.ID })
	page, err := onePage(stored, err, alerts.Describe)
	page.Next = next
	if !p.Scopes.Allow(auth.Admin) {
		hideReasons(page.Items)
	}
	return page, err
}

// hideReasons removes what the channels answered, which names the operator's servers and recipients.
func hideReasons(list []api.Alert) {
	for _, alert := range list {
		for i := range alert.Failures {
			alert.Failures[i].Error = "it did not take the alert; an administrator can see why"
		}
	}
}

// HasAlertChannel reports whether alerts reach anyone outside the log.
func (g *Gateway) HasAlertChannel() bool { return len(g.parts.Notifier.Channels) > 0 }

// TestAlerts tries each alert channel once. With none set, the page is empty.
func (g *Gateway) TestAlerts(ctx context.Context, p auth.Principal) (api.Page[api.ChannelResult], error) {
	if err := g.mayCallOut(p); err != nil {
		return api.Page[api.ChannelResult]{}, err
	}
	if err := g.store.Audit(audited(ctx, p, api.ActionAlertTest, ""), models.WholeGateway); err != nil {
		return api.Page[api.ChannelResult]{}, err
	}
	return api.Page[api.ChannelResult]{Items: g.parts.Notifier.Test(ctx, p.Account)}, nil
}
