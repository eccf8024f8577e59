package console

import (
	"cmp"
	"net/url"

	"github.com/waggle/waggle/api"
)

// These pages show an admin all accounts at once, even while the admin acts for one of them.

// acrossAccounts is what the two lists of all accounts have in common.
type acrossAccounts struct {
	// Lists leads from one list to the other, with the same receiver and holder.
	Lists  []tab
	States []tab
	Pager  pager
}

type stateChoice struct{ value, text string }

func (r *request) acrossAccounts(path string, states ...stateChoice) acrossAccounts {
	filter := r.filled("Origin", "Holder")
	list := func(to, text string) tab { return tab{Text: text, URL: link(r.url(to), filter), Current: to == path} }
	page := acrossAccounts{Lists: []tab{list("/all", r.T("Webhooks")), list("/all/deliveries", r.T("Deliveries"))}}
	for _, state := range states {
		page.States = append(page.States, r.tab(path, r.acrossFilter(), "State", state.value, state.text))
	}
	return page
}

func (r *request) acrossFilter() url.Values {
	return r.filled("Origin", "Holder", "State", "Since", "Until")
}

type allWebhooksPage struct {
	acrossAccounts
	Rows []api.AccountWebhook
}

func listAllWebhooks(r *request) error {
	page := allWebhooksPage{acrossAccounts: r.acrossAccounts("/all",
		stateChoice{"", r.T("All")}, stateChoice{"failing", r.T("Failing")}, stateChoice{"paused", r.T("Paused")},
		stateChoice{"damaged", r.T("Damaged")}, stateChoice{"active", r.T("Active")})}
	if r.problem != nil {
		return r.render("all-webhooks", page)
	}
	filter := api.AllWebhooksFilter{State: api.WebhookState(r.text("State")), Holder: r.text("Holder"), Origin: r.text("Origin")}
	found, err := r.gateway.AllWebhooks(r.ctx, r.who, filter, r.paging())
	page.Rows = found.Items
	page.Pager = r.pager("/all", r.acrossFilter(), found.Next)
	return r.show(err, "all-webhooks", page)
}

type allDeliveriesPage struct {
	acrossAccounts
	Rows []api.AccountDelivery
}

func (r *request) allDeliveriesFilter(period api.Period) api.AllDeliveriesFilter {
	return api.AllDeliveriesFilter{
		DeliveryFilter: api.DeliveryFilter{Period: period, State: r.deliveryState()}, Holder: r.text("Holder"), Origin: r.text("Origin"),
	}
}

func listAllDeliveries(r *request) error {
	page := allDeliveriesPage{acrossAccounts: r.acrossAccounts("/all/deliveries",
		stateChoice{"", r.T("All")}, stateChoice{"failed", r.T("Failed")}, stateChoice{"pending", r.T("Pending")},
		stateChoice{"delivered", r.T("Delivered")}, stateChoice{"cancelled", r.T("Cancelled")})}
	if r.problem != nil {
		return r.render("all-deliveries", page)
	}
	period, err := r.period()
	if err != nil {
		return err
	}
	found, err := r.gateway.AllDeliveries(r.ctx, r.who, r.allDeliveriesFilter(period), r.paging())
	page.Rows = found.Items
	page.Pager = r.pager("/all/deliveries", r.acrossFilter(), found.Next)
	return r.show(err, "all-deliveries", page)
}

func retryingEverywhere() bulk {
	return bulk{inputs: []string{"Origin", "Holder", "State"}, form: listAllDeliveries, count: countRetriesEverywhere, do: startRetriesEverywhere}
}

func countRetriesEverywhere(r *request, period api.Period) (preview, error) {
	counted, err := r.gateway.CountRetryEverywhere(r.ctx, r.who, r.allDeliveriesFilter(period))
	page := preview{Count: counted.Count, FormPath: "/all/deliveries", Facts: []fact{
		{r.T("Account"), r.T("All")},
		{r.T("Receiver"), cmp.Or(r.text("Origin"), r.T("All"))},
		{r.T("Holder"), cmp.Or(r.text("Holder"), r.T("All"))},
		r.stateFact(),
	}}
	r.describeRetries(&page)
	return page, err
}

func startRetriesEverywhere(r *request, period api.Period) error {
	retried, err := r.gateway.RetryEverywhere(r.ctx, r.who, r.allDeliveriesFilter(period))
	return r.done(err, link("/all/deliveries", r.filled("Origin", "Holder")), r.retried(retried.Count))
}

type foundPage struct {
	api.Found
	// Path is the console page that shows the found object, within its account.
	Path string
}

func showFound(r *request) error {
	if r.problem != nil || r.text("Id") == "" {
		return r.render("found", foundPage{})
	}
	inAllAccounts := r.who
	inAllAccounts.Acting = false
	found, err := r.gateway.Find(r.ctx, inAllAccounts, r.text("Id"))
	paths := map[api.IDKind]string{
		api.KindWebhook:  "/webhooks/" + found.ID,
		api.KindDelivery: "/deliveries/" + found.ID,
		api.KindEvent:    "/events/" + found.ID,
		api.KindAlert:    "/alerts",
		api.KindKey:      "/accounts/" + url.PathEscape(found.Account),
	}
	page := foundPage{Found: found, Path: paths[found.Kind]}
	if found.Deleted {
		page.Path = "/deliveries?WebhookId=" + found.ID
	}
	return r.show(err, "found", page)
}
