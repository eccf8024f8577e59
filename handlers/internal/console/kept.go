package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/waggle/waggle/internal/gateway"
)

// keptField is the hidden field that preserves a form which cannot be accepted, because its session has ended or another tab has changed the
// account. The page that says so carries the whole form in this field. Posting the field to the form's action never does the action: it shows
// the form again, filled in.
const keptField = "Kept"

// maxKeptBytes leaves room for the credentials in the sign-in form.
const maxKeptBytes = maxPublicBytes - 2<<10

// keptForm is a preserved form: the URL that it was posted to, and its encoded fields.
type keptForm struct{ Action, Fields string }

// keepForm preserves the request's form, so that the page rendered next can carry it. A form that is too long is not kept.
func (r *request) keepForm() {
	fields := with(r.form, "Value", "")
	// What was typed into a password field is never written into a page. A webhook's Secret is kept, since its input is not a password field.
	if !strings.HasPrefix(r.route.Path, Path+"/webhooks/") {
		fields.Del("Secret")
	}
	encoded := fields.Encode()
	if len(url.QueryEscape(encoded)) <= maxKeptBytes {
		r.kept = &keptForm{Action: r.address(), Fields: encoded}
	}
}

// unpackKept replaces the request's form by the preserved form in its Kept field.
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

// returnToKept answers with a 307, which makes the browser post the sign-in form, and so the Kept field in it, to the preserved form's action.
func (r *request) returnToKept() error {
	r.exchange.Header("Location", r.url(r.next()))
	r.exchange.Status(http.StatusTemporaryRedirect)
	return nil
}
