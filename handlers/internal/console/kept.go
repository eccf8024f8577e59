package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/waggle/waggle/internal/gateway"
)

// A form cannot be taken after its session has ended, or after another tab has changed the account. The page
// that says so carries the whole form in the hidden field Kept. Posting that field to the form's action never
// does the action: it shows the form again, filled in.
const keptField = "Kept"

// maxKeptBytes leaves room for the credentials in the sign-in form.
const maxKeptBytes = maxPublicBytes - 2<<10

// keptForm is a form on its way back to the person who filled it in.
type keptForm struct{ Action, Fields string }

// keepForm makes the request's form that of the page which is rendered next, unless it is too long.
func (r *request) keepForm() {
	fields := with(r.form, "Value", "")
	// What was typed into a password field is never written into a page. Only a webhook's secret is typed in the open.
	if !strings.HasPrefix(r.route.Path, Path+"/webhooks/") {
		fields.Del("Secret")
	}
	encoded := fields.Encode()
	if len(url.QueryEscape(encoded)) <= maxKeptBytes {
		r.kept = &keptForm{Action: r.address(), Fields: encoded}
	}
}

// unpackKept puts a kept form in the place of the one that brought it.
func (r *request) unpackKept() error {
	fields, err := url.ParseQuery(r.form.Get(keptField))
	if err != nil {
		return objection{gateway.Invalid, "", r.T("The form did not arrive whole, so nothing was done.")}
	}
	r.form = fields
	r.restoring = true
	return nil
}

// showKept shows the page of a kept form.
func (r *request) showKept() error {
	r.notice = r.T("Nothing was done yet. Check this page, and press the button again.")
	if r.route.form == nil {
		return r.done(nil, r.above(), r.notice)
	}
	return r.route.form(r)
}

// returnToKept has the browser post the sign-in form, with the kept one in it, to the action of the kept one.
func (r *request) returnToKept() error {
	r.exchange.Header("Location", r.url(r.next()))
	r.exchange.Status(http.StatusTemporaryRedirect)
	return nil
}
