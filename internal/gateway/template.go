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
	text := strings.Join(strings.Fields(string(given)), "")
	absent := text == "" || text == "null"
	empty := absent || text == "{}" || text == "[]"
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
