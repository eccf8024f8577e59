package console

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"

	"github.com/waggle/waggle/auth"
)

// frame is what every template gets.
type frame struct {
	Caller   auth.Principal
	Can      abilities
	Visiting bool
	// Shown identifies the caller for whom the page was rendered. Its forms send the value back, and checkShown compares it.
	Shown string
	Menu  []menuGroup
	// Here is the address from which the page can be fetched again, if there is one.
	Here    string
	Form    url.Values
	Notice  string
	Problem *problem
	// Page is of the type that the page's template expects.
	Page any
}

type abilities struct{ Webhooks, Publish, Read, WholeAccount, Admin bool }

func (r *request) frame(page any) frame {
	scopes := r.who.Scopes
	f := frame{
		Caller: r.who, Visiting: r.visiting, Shown: r.shownFor(), Menu: r.menu(), Form: r.form, Problem: r.problem, Page: page,
		Can: abilities{
			Webhooks: scopes.Allow(auth.Webhooks), Publish: scopes.Allow(auth.Publish), Read: scopes.Allow(auth.Read),
			WholeAccount: scopes.Allow(auth.WholeAccount), Admin: scopes.Allow(auth.Admin),
		},
	}
	if r.problem == nil && !r.posted() {
		f.Here = r.address()
	}
	if !r.inBackground() {
		f.Notice = cmp.Or(r.notice, r.cookie(noticeCookie))
		r.dropCookie(noticeCookie)
	}
	return f
}

// CanChange reports whether the caller can change a holder's webhooks and their deliveries.
func (f frame) CanChange(holder string) bool {
	return f.Can.WholeAccount || f.Can.Webhooks && holder == f.Caller.Holder
}

// Blames reports whether the page's problem is about one of some fields.
func (f frame) Blames(fields ...string) bool {
	return f.Problem != nil && slices.Contains(fields, f.Problem.Field)
}

// Control returns the attributes that name a form's control, and mark it if it is at fault.
func (f frame) Control(field string) template.HTMLAttr {
	return attribute("name", field) + f.mark(field)
}

// Input is Control for an input that shows the form's value.
func (f frame) Input(field string) template.HTMLAttr {
	return attribute("name", field) + " " + attribute("value", f.Form.Get(field)) + f.mark(field)
}

func (f frame) mark(field string) template.HTMLAttr {
	if !f.Blames(field) {
		return ""
	}
	return ` aria-invalid="true" aria-describedby="problem"`
}

func attribute(name, value string) template.HTMLAttr {
	return template.HTMLAttr(name + `="` + template.HTMLEscapeString(value) + `"`) //nolint:gosec // The value is escaped.
}

// question is what the template "confirm" asks before it posts to Action.
type question struct{ ID, Action, Button, Title, Text, Shown string }

// Ask returns a question. Its title names what the action is about.
func (f frame) Ask(id, action, button, title, text string) question {
	return question{ID: id, Action: action, Button: button, Title: title, Text: text, Shown: f.Shown}
}

// destination is a page in an account, to which the template "visit" leads.
type destination struct{ Account, Path, Shown string }

// Visit returns the destination for a page in an account. The path is relative to the console's root.
func (f frame) Visit(account, path string) destination {
	return destination{Account: account, Path: path, Shown: f.Shown}
}
