package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
)

// deliveryRow is a delivery with its webhook's description, where that is known.
type deliveryRow struct {
	api.Delivery
	Description string
	// ByID makes the row show the delivery's id instead of its receiver. It
	// is set on a webhook's own page, where all rows have the same receiver.
	ByID bool
}

// deliveryRows adds the webhooks' descriptions to deliveries. described is nil on the page of a single webhook.
func deliveryRows(deliveries []api.Delivery, described map[string]string) []deliveryRow {
	rows := make([]deliveryRow, len(deliveries))
	for i, d := range deliveries {
		rows[i] = deliveryRow{d, described[d.WebhookID], described == nil}
	}
	return rows
}

type deliveriesPage struct {
	Filter  url.Values
	Choices []webhookChoice
	States  []tab
	Rows    []deliveryRow
	Pager   pager
}

type webhookChoice struct{ ID, Name string }

func (r *request) deliveryQuery() url.Values {
	return r.filled("WebhookId", "State", "Label", "Since", "Until")
}

func (r *request) deliveryFilter(period api.Period) api.DeliveryFilter {
	return api.DeliveryFilter{Period: period, WebhookID: r.text("WebhookId"), State: r.deliveryState(), Label: r.text("Label")}
}

func (r *request) deliveryState() api.DeliveryState {
	return api.DeliveryState(strings.ToLower(r.text("State")))
}

func listDeliveries(r *request) error {
	described, err := r.gateway.Descriptions(r.ctx, r.who)
	if err != nil {
		return err
	}
	page := deliveriesPage{Filter: r.deliveryQuery()}
	// A background refresh uses only the table, so it does not need the choices.
	if !r.inBackground() {
		page.Choices, err = r.webhookChoices()
		if err != nil {
			return err
		}
	}
	stateTab := func(state api.DeliveryState, text string) tab {
		return r.tab("/deliveries", page.Filter, "State", string(state), text)
	}
	page.States = []tab{
		stateTab("", r.T("All")), stateTab(api.Failed, r.T("Failed")), stateTab(api.Pending, r.T("Pending")),
		stateTab(api.Delivered, r.T("Delivered")), stateTab(api.Cancelled, r.T("Cancelled")),
	}
	if r.problem != nil {
		return r.render("deliveries", page)
	}
	period, err := r.period()
	if err != nil {
		return err
	}
	found, err := r.gateway.Deliveries(r.ctx, r.who, r.deliveryFilter(period), r.paging())
	page.Rows, page.Pager = deliveryRows(found.Items, described), r.pager("/deliveries", page.Filter, found.Next)
	return r.show(err, "deliveries", page)
}

func (r *request) webhookChoices() ([]webhookChoice, error) {
	webhooks, err := r.gateway.Webhooks(r.ctx, r.who)
	offered := make([]webhookChoice, len(webhooks))
	for i, w := range webhooks {
		offered[i] = webhookChoice{w.ID, shorten(webhookName(w))}
	}
	slices.SortFunc(offered, func(a, b webhookChoice) int { return cmp.Compare(a.Name, b.Name) })
	return offered, err
}
