package gateway

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// checkTemplate returns the Template of a patch as it is stored, or nil if the webhook keeps what it has.
func checkTemplate(current models.Webhook, given jsontext.Value) (jsontext.Value, error) {
	absent := len(given) == 0 || string(given) == "null"
	empty := lacksTemplate(given)
	switch {
	case current.Format != wire.Template && !empty:
		return nil, invalid(`Template: only the format template has one: register a webhook with "Format":"template"`)
	case current.Format != wire.Template, absent && current.Template != "":
		return nil, nil
	case empty:
		return nil, invalid(`Template: the format template needs one, such as {"text":"Order {{OrderNumber}} is {{$event}}"}`)
	}
	template, err := stencil.Parse(given)
	if err != nil {
		return nil, in("Template", err)
	}
	return jsontext.Value(template.String()), nil
}

// lacksTemplate reports whether a Template is left out, null, or an empty object or array.
func lacksTemplate(given jsontext.Value) bool {
	text := strings.Join(strings.Fields(string(given)), "")
	return text == "" || text == "null" || text == "{}" || text == "[]"
}

// fillTemplate adds the bodies of a preview's events. An event's id stands in for that of its delivery.
func (v *preview) fillTemplate() error {
	if v.template == nil {
		return nil
	}
	for _, e := range v.Items {
		body, err := v.template.Append(nil, e.ID, wire.Event{Name: e.Event, Module: e.Module, At: e.CreatedAt, Data: e.Data})
		if err != nil {
			return err
		}
		v.Bodies = append(v.Bodies, body)
	}
	return nil
}
