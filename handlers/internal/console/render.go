package console

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/wire"
)

// frame is what every template gets.
type frame struct {
	Caller   auth.Principal
	Can      struct{ Publish, WholeAccount, Admin bool }
	Visiting bool
	Menu     []menuGroup
	// Here is the address from which the page can be fetched again, if there is one.
	Here    string
	Form    url.Values
	Notice  string
	Problem *problem
	// Page is of the type that the page's template expects.
	Page any
}

// render answers with a page. It returns nil, for a handler to end on: a template that fails is a fault in waggle, and panics.
func (r *request) render(name string, page any) error {
	f := frame{Caller: r.who, Visiting: r.visiting, Menu: r.menu(), Form: r.form, Problem: r.problem, Page: page}
	f.Can.Publish, f.Can.WholeAccount, f.Can.Admin = r.who.Scopes.Allow(auth.Publish), r.who.Scopes.Allow(auth.WholeAccount), r.who.Scopes.Allow(auth.Admin)
	if r.problem == nil {
		f.Here = r.here()
	}
	if !r.inBackground() {
		f.Notice = r.cookie(noticeCookie)
		r.dropCookie(noticeCookie)
	}
	var body bytes.Buffer
	if err := template.Must(r.views.template(name, r.reader)).ExecuteTemplate(&body, "layout", f); err != nil {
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

func (r *request) here() string {
	if r.exchange.Request.Method != http.MethodGet {
		return ""
	}
	return r.exchange.Request.URL.RequestURI()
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
		"asset":     v.assetURL,
		"link":      link,
		"segment":   url.PathEscape,
		"has":       slices.Contains[[]string],
		"brief":     brief,
		"name":      webhookName,
		"format":    formatName,
		"tokens":    highlight,
		"gist":      gist,
		"ask":       ask,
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

func webhookName(w api.Webhook) string { return cmp.Or(strings.TrimSpace(w.Description), brief(w.URI)) }

func formatName(format string) string {
	return map[string]string{wire.Billbee: "Billbee", wire.BpNexT: "BpNexT", wire.Standard: "Standard Webhooks"}[format]
}

// question is what the template "confirm" asks before it posts to Action.
type question struct{ ID, Action, Button, Title, Text, Tone, TimeLabel string }

func ask(id, action, button, title, text string) question {
	return question{ID: id, Action: action, Button: button, Title: title, Text: text, Tone: "danger"}
}

// Harmless takes the warning colour from a question.
func (q question) Harmless() question {
	q.Tone = ""
	return q
}

// WithTime adds the input Until to the question.
func (q question) WithTime(label string) question {
	q.TimeLabel = label
	return q
}
