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
	"github.com/waggle/waggle/wire"
)

// webhookSettings are what the form can change.
var webhookSettings = []setting{
	{"WebHookUri"},
	{"Description"},
	{"Name"},
	{"Filters", "Patterns"},
	{"Where"},
	{"Only"},
	{"Omit"},
	{"Secret"},
	{"Headers"},
	{"Properties"},
	{"Template"},
	{"MaxConcurrency"},
	{"MaxPerSecond"},
	{"MaxBatchSize"},
	{"BatchWindowMs"},
	{"Ordered"},
}

// webhookForm returns a webhook as its form would send it. Filters that have no checkbox go into Patterns.
func webhookForm(w api.Webhook, offered []string) url.Values {
	form := url.Values{
		"WebHookUri": {w.URI}, "Description": {w.Description}, "Headers": {headerLines(w.Headers)}, "Properties": {objectText(w.Properties)},
		"Name": {w.Name}, "MaxConcurrency": {strconv.Itoa(w.MaxConcurrency)},
	}
	fillShape(form, w.Shape)
	var patterns []string
	for _, f := range w.Filters {
		if f == filter.All || slices.Contains(offered, f) {
			form.Add("Filters", f)
		} else {
			patterns = append(patterns, f)
		}
	}
	form.Set("Patterns", strings.Join(patterns, ", "))
	if w.Format == wire.Billbee {
		form.Set("MaxBatchSize", strconv.Itoa(w.MaxBatchSize))
		form.Set("BatchWindowMs", strconv.Itoa(w.BatchWindowMs))
	}
	if w.Format == wire.Template {
		form.Set("Template", objectText(w.Template))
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
	object = object.Clone()
	if string(object) == "{}" || object.Indent(jsontext.WithIndent("  ")) != nil {
		return ""
	}
	return string(object)
}

// webhookRequest reads the whole form for a webhook of the given format. An empty concurrency, rate or batch field stands for its default.
func (r *request) webhookRequest(format string, current api.Headers) (api.WebhookRequest, error) {
	request := api.WebhookRequest{
		URI: r.text("WebHookUri"), Description: r.lines("Description"), Name: r.text("Name"), Format: format, Secret: r.text("Secret"),
		Properties: jsontext.Value(r.text("Properties")), Ordered: new(r.form.Has("Ordered")), Shape: r.shape(),
	}
	if format == wire.Template {
		// The form of a new webhook has this field for every format, and hides it where it does not
		// apply. A blank one is sent as {}, since a missing Template would mean "keep the stored one".
		request.Template = jsontext.Value(cmp.Or(r.lines("Template"), "{}"))
	}
	// The gateway refuses a format that is not known.
	defaults, _ := wire.Lookup(format)
	var errs [6]error
	request.Filters, errs[0] = r.filters()
	request.Headers, errs[1] = r.headers(current)
	request.MaxConcurrency, errs[2] = r.integer("MaxConcurrency", defaults.Concurrency)
	request.MaxPerSecond, errs[3] = r.decimal("MaxPerSecond")
	request.MaxBatchSize, errs[4] = r.integer("MaxBatchSize", api.DefaultBatchSize)
	request.BatchWindowMs, errs[5] = r.integer("BatchWindowMs", 0)
	return request, cmp.Or(errs[:]...)
}

// patchOf returns the part of a request that some settings name.
func patchOf(request api.WebhookRequest, changed []string) api.WebhookPatch {
	var patch api.WebhookPatch
	for _, name := range changed {
		switch name {
		case "WebHookUri":
			patch.URI = &request.URI
		case "Description":
			patch.Description = &request.Description
		case "Name":
			patch.Name = &request.Name
		case "Filters":
			patch.Filters = request.Filters
		case "Secret":
			patch.Secret = request.Secret
		case "Headers":
			patch.Headers = &request.Headers
		case "Properties":
			patch.Properties = &request.Properties
		case "Template":
			patch.Template = request.Template
		case "MaxConcurrency":
			patch.MaxConcurrency = request.MaxConcurrency
		case "MaxPerSecond":
			patch.MaxPerSecond = request.MaxPerSecond
		case "MaxBatchSize":
			patch.MaxBatchSize = request.MaxBatchSize
		case "BatchWindowMs":
			patch.BatchWindowMs = request.BatchWindowMs
		case "Ordered":
			patch.Ordered = request.Ordered
		default:
			takeShape(&patch.Shape, request.Shape, name)
		}
	}
	return patch
}

func (r *request) filters() (api.List, error) {
	filters := slices.Concat(r.form["Filters"], r.words("Patterns"))
	switch {
	case slices.Contains(filters, filter.All):
		return api.List{filter.All}, nil
	case len(filters) == 0:
		// The gateway reads no filters as all events, which is not what someone who unticked everything wants.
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
	// The API accepts headers that a "Name: value" line cannot express, such as a name with a colon. So a line that is unchanged keeps its
	// stored header without being parsed.
	storedNames := map[string]string{}
	for name, value := range current {
		storedNames[strings.TrimSpace(name+": "+value)] = name
	}
	headers := api.Headers{}
	timesNamed := map[string]int{}
	var typedNames []string
	for line := range strings.Lines(r.lines("Headers")) {
		line = strings.TrimSpace(line)
		if name, isStored := storedNames[line]; isStored {
			headers[name] = current[name]
			timesNamed[strings.ToLower(name)]++
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		switch {
		case line == "":
			continue
		case !found || name == "":
			return nil, objection{gateway.Invalid, "Headers", r.T("Write each header on a line of its own, as Name: value.")}
		}
		headers[name] = strings.TrimSpace(value)
		timesNamed[strings.ToLower(name)]++
		typedNames = append(typedNames, name)
	}
	for _, name := range typedNames {
		if timesNamed[strings.ToLower(name)] > 1 {
			return nil, objection{gateway.Invalid, "Headers", r.T("%.60q is there more than once. Put its values on one line, separated by commas.", name)}
		}
	}
	return headers, nil
}
