package console

import (
	"bytes"
	"cmp"
	"html/template"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/wire"
)

// render answers with a page. It always returns nil, so that a handler can return its result. A template that fails is a bug, and panics.
func (r *request) render(name string, page any) error {
	view := template.Must(r.views.template(name, r.reader))
	var body bytes.Buffer
	if err := view.ExecuteTemplate(&body, "layout", r.frame(page)); err != nil {
		panic(err)
	}
	r.exchange.Data(r.status, "text/html; charset=utf-8", body.Bytes())
	return nil
}

// show is render, unless there is an error to return.
func (r *request) show(err error, name string, page any) error {
	if err != nil {
		return err
	}
	return r.render(name, page)
}

// functions returns what templates can call. They pass counts as int and as int64.
func (v *views) functions(r reader) template.FuncMap {
	return template.FuncMap{
		"t":         r.T,
		"n":         func(count reflect.Value, one, other string) string { return r.N(count.Int(), one, other) },
		"number":    func(n reflect.Value) string { return r.printer.Sprint(n.Int()) },
		"described": r.translation,
		"language":  r.language.String,
		"now":       time.Now,
		"time":      r.timeElement,
		"relative":  r.relativeElement,
		"root":      func() string { return v.root },
		"asset":     v.assetURL,
		"link":      link,
		"segment":   url.PathEscape,
		"multiline": func(text string) bool { return strings.ContainsAny(text, "\r\n") },
		"short":     shorten,
		"has":       slices.Contains[[]string],
		"brief":     brief,
		"name":      webhookName,
		"format":    r.formatName,
		"tokens":    highlight,
		"starters":  stencil.Starters,
		"gist":      gist,
	}
}

// brief leaves out the parts of a URL that say little and may hold credentials.
func brief(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return address
	}
	return u.Host + strings.TrimSuffix(u.Path, "/")
}

func webhookName(w api.Webhook) string {
	return cmp.Or(strings.TrimSpace(w.Description), w.Name, shorten(brief(w.URI)), w.ID)
}

func (r reader) formatName(format string) string {
	if format == wire.Template {
		return r.T("Chat or template")
	}
	return map[string]string{wire.Billbee: "Billbee", wire.BpNexT: "BpNexT", wire.Standard: "Standard Webhooks"}[format]
}
