package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/wire"
)

type webhookFormPage struct {
	// Webhook is empty for a new one.
	api.Webhook
	Formats []string
	Groups  []typeGroup
}

// typeGroup is the event types that a pattern such as order.* matches. Names without a dot have no pattern.
type typeGroup struct {
	Pattern string
	Types   []api.EventType
}

func (r *request) typeGroups() ([]typeGroup, error) {
	types, err := r.gateway.EventTypes(r.ctx)
	var groups []typeGroup
	for _, t := range types.Items {
		var pattern string
		if subject, _, dotted := strings.Cut(t.Name, "."); dotted {
			pattern = subject + ".*"
		}
		i := slices.IndexFunc(groups, func(g typeGroup) bool { return g.Pattern == pattern })
		if i < 0 {
			i, groups = len(groups), append(groups, typeGroup{Pattern: pattern})
		}
		groups[i].Types = append(groups[i].Types, t)
	}
	return groups, err
}

// choices returns the patterns and names that a form offers.
func choices(groups []typeGroup) (offered []string) {
	for _, group := range groups {
		if group.Pattern != "" {
			offered = append(offered, group.Pattern)
		}
		for _, t := range group.Types {
			offered = append(offered, t.Name)
		}
	}
	return offered
}

func showNewWebhook(r *request) error {
	if !r.posted() {
		r.form = url.Values{"Format": {wire.Billbee}, "Filters": {filter.All}}
	}
	groups, err := r.typeGroups()
	r.blamePatterns()
	return r.show(err, "webhook-form", webhookFormPage{Formats: wire.AllNames(), Groups: groups})
}

func createWebhook(r *request) error {
	request, err := r.webhookRequest(cmp.Or(r.text("Format"), wire.Billbee), nil)
	if err != nil {
		return err
	}
	created, err := r.gateway.CreateWebhook(r.ctx, r.who, request)
	return r.show(err, "receiver", newReceiverPage(created))
}

func showEditWebhook(r *request) error {
	w, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	groups, err := r.typeGroups()
	if !r.posted() {
		r.open(webhookSettings, webhookForm(w, choices(groups)))
	}
	r.blamePatterns()
	return r.show(err, "webhook-form", webhookFormPage{Webhook: w, Groups: groups})
}

func updateWebhook(r *request) error {
	current, err := r.gateway.Webhook(r.ctx, r.who, r.id())
	if err != nil {
		return err
	}
	groups, err := r.typeGroups()
	if err != nil {
		return err
	}
	changed, err := r.merge(webhookSettings, webhookForm(current, choices(groups)))
	if err != nil || len(changed) == 0 {
		return r.done(err, r.webhookPath(), r.T("Nothing was changed."))
	}
	request, err := r.webhookRequest(current.Format, current.Headers)
	if err != nil {
		return err
	}
	_, err = r.gateway.PatchWebhook(r.ctx, r.who, r.id(), patchOf(request, changed))
	return r.done(err, r.webhookPath(), r.T("Saved."))
}

// blamePatterns moves a problem with Filters to the Patterns input if that is filled in, since a typed pattern is more likely wrong than a
// checkbox.
func (r *request) blamePatterns() {
	if r.problem != nil && r.problem.Field == "Filters" && r.text("Patterns") != "" {
		r.problem.Field = "Patterns"
	}
}
