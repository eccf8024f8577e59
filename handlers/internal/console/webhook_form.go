package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/gateway"
)

// webhookForm fills the form in with a webhook. Filters that have no checkbox go into Patterns.
func webhookForm(w api.Webhook, offered []string) url.Values {
	patterns := slices.DeleteFunc(slices.Clone(w.Filters), func(f string) bool { return f == filter.All || slices.Contains(offered, f) })
	form := url.Values{
		"WebHookUri": {w.URI}, "Description": {w.Description}, "Filters": w.Filters, "Patterns": {strings.Join(patterns, ", ")},
		"Headers": {headerLines(w.Headers)}, "Properties": {objectText(w.Properties)},
		"MaxBatchSize": {strconv.Itoa(w.MaxBatchSize)}, "BatchWindowMs": {strconv.Itoa(w.BatchWindowMs)}, "MaxConcurrency": {strconv.Itoa(w.MaxConcurrency)},
	}
	if w.MaxPerSecond != 0 {
		form.Set("MaxPerSecond", strconv.FormatFloat(w.MaxPerSecond, 'f', -1, 64))
	}
	if w.Ordered {
		form.Set("Ordered", "on")
	}
	return form
}

// objectText returns a JSON object for a text area, which stays empty for an empty one.
func objectText(object jsontext.Value) string {
	if object = object.Clone(); string(object) == "{}" || object.Indent(jsontext.WithIndent("  ")) != nil {
		return ""
	}
	return string(object)
}

// webhookRequest reads the form, as a change to current.
func (r *request) webhookRequest(current api.Webhook) (api.WebhookRequest, error) {
	request := api.WebhookRequest{
		URI: r.text("WebHookUri"), Description: r.text("Description"), Format: r.text("Format"), Secret: r.text("Secret"),
		IsPaused: current.IsPaused, Properties: jsontext.Value(r.text("Properties")), Ordered: new(r.form.Has("Ordered")),
	}
	var errs [6]error
	request.Filters, errs[0] = r.filters()
	request.Headers, errs[1] = r.headers(current.Headers)
	request.MaxBatchSize, errs[2] = r.integer("MaxBatchSize")
	request.BatchWindowMs, errs[3] = r.integer("BatchWindowMs")
	request.MaxConcurrency, errs[4] = r.integer("MaxConcurrency")
	request.MaxPerSecond, errs[5] = r.decimal("MaxPerSecond")
	request.MaxPerSecond = cmp.Or(request.MaxPerSecond, new(0.0))
	return request, cmp.Or(errs[:]...)
}

func (r *request) filters() (api.List, error) {
	filters := slices.Concat(r.form["Filters"], r.words("Patterns"))
	switch {
	case slices.Contains(filters, filter.All):
		return api.List{filter.All}, nil
	case len(filters) == 0:
		// To the gateway none means all, which is not what someone who unticked everything wants.
		return nil, objection{gateway.Invalid, "Filters", r.T("Choose at least one event, or all events.")}
	default:
		return filters, nil
	}
}

func headerLines(headers api.Headers) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lines.WriteString(name + ": " + headers[name] + "\n")
	}
	return lines.String()
}

func (r *request) headers(current api.Headers) (api.Headers, error) {
	text := strings.ReplaceAll(r.text("Headers"), "\r\n", "\n")
	// The API takes headers that lines cannot spell, such as a name with a colon.
	if text == strings.TrimSpace(headerLines(current)) {
		return current, nil
	}
	headers := api.Headers{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, objection{gateway.Invalid, "Headers", r.T("Write each header on a line of its own, as Name: value.")}
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}
