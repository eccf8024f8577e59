package console

import (
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/gateway"
)

func listEventTypes(r *request) error {
	types, err := r.gateway.EventTypes(r.ctx)
	return r.show(err, "event-types", types)
}

var eventTypeSettings = []setting{{"Display"}, {"Module"}, {"Description"}, {"Example"}}

type eventTypePage struct{ Exists bool }

func showNewEventType(r *request) error { return r.render("event-type", eventTypePage{}) }

func createEventType(r *request) error {
	_, err := r.gateway.CreateEventType(r.ctx, r.who, r.text("Name"), r.eventTypeRequest())
	return r.done(err, "/event-types", r.T("Saved."))
}

func (r *request) eventTypeRequest() api.EventTypeRequest {
	return api.EventTypeRequest{
		Display: r.text("Display"), Description: r.lines("Description"), Module: r.text("Module"), Example: jsontext.Value(r.text("Example")),
	}
}

// storedEventType returns the type that the form names, as its form would send it.
func (r *request) storedEventType() (url.Values, error) {
	types, err := r.gateway.EventTypes(r.ctx)
	if err != nil {
		return nil, err
	}
	name := filter.Normal(r.text("Name"))
	i := slices.IndexFunc(types.Items, func(t api.EventType) bool { return t.Name == name })
	if i < 0 {
		return nil, objection{gateway.NotFound, "", r.T("There is no event type %.80q. It may have been deleted meanwhile.", name)}
	}
	t := types.Items[i]
	return url.Values{"Name": {t.Name}, "Display": {t.Display}, "Description": {t.Description}, "Module": {t.Module}, "Example": {objectText(t.Example)}}, nil
}

func showEditEventType(r *request) error {
	// After a refusal the form keeps what was typed, even for a type that has gone.
	if r.posted() {
		return r.render("event-type", eventTypePage{Exists: true})
	}
	stored, err := r.storedEventType()
	if err != nil {
		return err
	}
	r.open(eventTypeSettings, stored)
	return r.render("event-type", eventTypePage{Exists: true})
}

func updateEventType(r *request) error {
	stored, err := r.storedEventType()
	if err != nil {
		return err
	}
	changed, err := r.merge(eventTypeSettings, stored)
	if err != nil || len(changed) == 0 {
		return r.done(err, "/event-types", r.T("Nothing was changed."))
	}
	_, err = r.gateway.EditEventType(r.ctx, r.who, r.text("Name"), r.eventTypeRequest())
	return r.done(err, "/event-types", r.T("Saved."))
}

func deleteEventType(r *request) error {
	return r.done(r.gateway.DeleteEventType(r.ctx, r.who, r.text("Name")), "/event-types", r.T("Deleted."))
}
