package console

import (
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
)

func listEventTypes(r *request) error {
	types, err := r.gateway.EventTypes(r.ctx)
	return r.show(err, "event-types", types)
}

// showEventType shows the form for the type that is named, or for a new one. Its page is whether the type exists.
func showEventType(r *request) error {
	types, err := r.gateway.EventTypes(r.ctx)
	i := slices.IndexFunc(types.Items, func(t api.EventType) bool { return t.Name == filter.Normal(r.text("Name")) })
	if i >= 0 && !r.posted() {
		t := types.Items[i]
		r.form = url.Values{"Name": {t.Name}, "Display": {t.Display}, "Description": {t.Description}, "Module": {t.Module}, "Example": {objectText(t.Example)}}
	}
	return r.show(err, "event-type", i >= 0)
}

func putEventType(r *request) error {
	_, err := r.gateway.PutEventType(r.ctx, r.who, r.text("Name"), api.EventTypeRequest{
		Display: r.text("Display"), Description: r.text("Description"), Module: r.text("Module"), Example: jsontext.Value(r.text("Example")),
	})
	return r.done(err, "/event-types", r.T("Saved."))
}

func deleteEventType(r *request) error {
	return r.done(r.gateway.DeleteEventType(r.ctx, r.who, r.text("Name")), "/event-types", r.T("Deleted."))
}
