package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/wire"
)

// sampleEvents is how many events a form shows under its condition and fields.
const sampleEvents = 3

// fillShape puts a condition and fields into a form.
func fillShape(form url.Values, shape api.Shape) {
	// One line keeps a long list of values readable.
	where := shape.Where.Clone()
	if string(where) == "{}" || where.Format(api.Verbatim(), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		where = nil
	}
	form.Set("Where", string(where))
	form.Set("Only", strings.Join(shape.Only, "\n"))
	form.Set("Omit", strings.Join(shape.Omit, "\n"))
}

// shape reads a form's condition and fields. An empty input removes what is stored.
func (r *request) shape() api.Shape {
	return api.Shape{Where: jsontext.Value(cmp.Or(r.text("Where"), "{}")), Only: r.items("Only"), Omit: r.items("Omit")}
}

// items returns the parts of a field that are separated by line breaks or commas. The result is never nil.
func (r *request) items(field string) []string {
	items := []string{}
	for item := range strings.SplitSeq(strings.ReplaceAll(r.lines(field), ",", "\n"), "\n") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// takeShape copies into a change the one of Where, Only and Omit that a setting names, if it names one.
func takeShape(change *api.Shape, typed api.Shape, name string) {
	switch name {
	case "Where":
		change.Where = typed.Where
	case "Only":
		change.Only = typed.Only
	case "Omit":
		change.Omit = typed.Omit
	}
}

type samplePage struct {
	api.Preview
	// Problem is about input that cannot be used yet. It is no failure of the page, since the person is still typing.
	Problem *problem
}

// showSample shows what the latest events look like under a form's filters, condition and fields.
func showSample(r *request) error {
	request := api.PreviewRequest{Filters: r.form["Filters"], Shape: r.shape(), Holder: r.text("Holder"), Limit: sampleEvents}
	request.Filters = append(request.Filters, r.words("Patterns")...)
	if r.text("Format") == wire.Template {
		request.Template = jsontext.Value(r.lines("Template"))
	}
	preview, err := r.gateway.Preview(r.ctx, r.who, request)
	if err != nil && gateway.Explain(err).Kind == gateway.Invalid {
		return r.render("sample", samplePage{Problem: r.explain(gateway.Explain(err))})
	}
	return r.show(err, "sample", samplePage{Preview: preview})
}
