package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/gateway"
)

// grantSettings are what the form of a grant can change.
var grantSettings = []setting{{"Patterns"}, {"Where"}, {"Only"}, {"Omit"}, {"Since"}, {"MaxWebhooks"}, {"AlertTo"}}

type partnersPage struct {
	Items     []api.Holder
	Pager     pager
	SendsMail bool
}

func listPartners(r *request) error {
	holders, err := r.gateway.Holders(r.ctx, r.who)
	page := partnersPage{SendsMail: r.gateway.SendsMail()}
	page.Items, page.Pager = pageOf(r, "/partners", nil, holders.Items)
	return r.show(err, "partners", page)
}

type grantPage struct {
	// Holder is empty for a new one.
	api.Holder
	SendsMail bool
}

func showNewGrant(r *request) error {
	r.blamePatterns()
	return r.render("grant", grantPage{SendsMail: r.gateway.SendsMail()})
}

func createGrant(r *request) error {
	existing, err := r.gateway.Holder(r.ctx, r.who, r.text("Name"))
	if err == nil {
		return objection{gateway.Conflict, "Name", r.T("There is a holder %q already. Edit its grant instead.", existing.Name)}
	}
	if gateway.Explain(err).Kind != gateway.NotFound {
		return err
	}
	var filled []string
	for _, s := range grantSettings {
		if r.text(s[0]) != "" {
			filled = append(filled, s[0])
		}
	}
	return r.saveGrant(api.Holder{Name: r.text("Name")}, filled)
}

func showEditGrant(r *request) error {
	holder, err := r.gateway.Holder(r.ctx, r.who, r.text("Name"))
	if !r.posted() {
		r.open(grantSettings, r.grantForm(holder))
	}
	r.blamePatterns()
	return r.show(err, "grant", grantPage{Holder: holder, SendsMail: r.gateway.SendsMail()})
}

func updateGrant(r *request) error {
	holder, err := r.gateway.Holder(r.ctx, r.who, r.text("Name"))
	if err != nil {
		return err
	}
	changed, err := r.merge(grantSettings, r.grantForm(holder))
	if err != nil || len(changed) == 0 {
		return r.done(err, "/partners", r.T("Nothing was changed."))
	}
	return r.saveGrant(holder, changed)
}

// grantForm returns a grant as its form would send it. Patterns and Since stay empty if they have their defaults.
func (r *request) grantForm(h api.Holder) url.Values {
	form := url.Values{"MaxWebhooks": {strconv.Itoa(h.MaxWebhooks)}, "AlertTo": {strings.Join(h.AlertTo, ", ")}}
	fillShape(form, h.Shape)
	if !slices.Contains(h.Filters, filter.All) {
		form.Set("Patterns", strings.Join(h.Filters, ", "))
	}
	if h.Since != nil && (h.FirstKeyAt == nil || !h.Since.Equal(*h.FirstKeyAt)) {
		form.Set("Since", h.Since.In(r.zone).Format("2006-01-02T15:04"))
	}
	return form
}

// saveGrant stores the settings that are named.
func (r *request) saveGrant(holder api.Holder, changed []string) error {
	period, periodErr := r.period()
	maxWebhooks, numberErr := r.integer("MaxWebhooks", api.DefaultHolderWebhooks)
	if err := cmp.Or(periodErr, numberErr); err != nil {
		return err
	}
	var request api.HolderRequest
	for _, name := range changed {
		switch name {
		case "Patterns":
			request.Filters = append(api.List{}, r.words("Patterns")...)
		case "Since":
			request.Since = period.Since
		case "MaxWebhooks":
			request.MaxWebhooks = maxWebhooks
		case "AlertTo":
			request.AlertTo = r.items("AlertTo")
		default:
			takeShape(&request.Shape, r.shape(), name)
		}
	}
	if slices.Contains(changed, "Since") && period.Since.IsZero() {
		if holder.FirstKeyAt == nil {
			return objection{gateway.Invalid, "Since", r.T("This holder has had no key yet, so give a time.")}
		}
		request.Since = *holder.FirstKeyAt
	}
	_, err := r.gateway.PutHolder(r.ctx, r.who, holder.Name, request)
	return r.done(err, "/partners", r.T("Saved. The grant holds within 5 seconds, also for events that are waiting."))
}
