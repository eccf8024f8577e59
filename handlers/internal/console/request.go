package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/waggle/waggle/auth"
)

// The console's cookies. console.js sets zoneCookie; scripts cannot read the others.
const (
	sessionCookie = "waggle_session"
	ticketCookie  = "waggle_ticket"
	accountCookie = "waggle_account"
	noticeCookie  = "waggle_notice"
	zoneCookie    = "waggle_zone"

	// briefly is the life, in seconds, of a cookie that only has to outlast a redirect.
	briefly = 60
)

// request is one request to the console.
type request struct {
	*Console
	reader
	exchange *gin.Context
	call     Call
	ctx      context.Context
	route    Route

	who auth.Principal
	// visiting is set while an admin looks into another account.
	visiting bool
	// form is the query and what was posted. A page puts its defaults here.
	form url.Values

	status  int
	problem *problem
	// notice is shown in place of the one that an earlier request left in a cookie.
	notice string
	// kept is a posted form that could not be accepted, and is preserved so that the user can return to it. See keptField.
	kept *keptForm
	// restoring is set if form is a kept one, which is to be shown and not acted on.
	restoring bool
}

func (r *request) posted() bool { return r.exchange.Request.Method == http.MethodPost }

// inBackground reports whether the request comes from htmx, which refreshes a part of an open page.
func (r *request) inBackground() bool { return r.exchange.GetHeader("HX-Request") != "" }

func (r *request) id() string { return r.exchange.Param("id") }

func (r *request) cookie(name string) string {
	cookie, err := r.exchange.Request.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.PathUnescape(cookie.Value)
	return value
}

// setCookie keeps a value for so many seconds, or with 0 until the browser closes.
// SameSite is Lax so that a link from a mail or a platform arrives signed in; no GET changes anything.
func (r *request) setCookie(name, value string, seconds int) {
	http.SetCookie(r.exchange.Writer, &http.Cookie{ //nolint:gosec // Secure is set wherever it can be.
		Name: name, Value: url.PathEscape(value), Path: r.views.root, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(r.call.BaseURL(), "https:"),
	})
}

func (r *request) dropCookie(name string) {
	if r.cookie(name) != "" {
		r.setCookie(name, "", -1)
	}
}

// url returns the address by which a browser reaches a path under the console's.
func (r *request) url(path string) string { return r.views.root + path }

// address returns the request's own path and query, as the browser has to spell them.
func (r *request) address() string {
	return r.url(strings.TrimPrefix(r.exchange.Request.URL.RequestURI(), Path))
}

// redirect leads to a path under the console's.
func (r *request) redirect(path string) error {
	r.exchange.Header("Location", r.url(path))
	r.exchange.Status(http.StatusSeeOther)
	return nil
}

// done ends an action: unless it failed, it leads to a page that shows the notice.
func (r *request) done(err error, path, notice string) error {
	if err != nil {
		return err
	}
	r.setCookie(noticeCookie, notice, briefly)
	return r.redirect(path)
}

// next returns the path in the form's field Next, relative to the console's
// root. If that would lead out of the console, it returns the start page's path.
func (r *request) next() string {
	next, err := url.ParseRequestURI(r.form.Get("Next"))
	if err != nil || !strings.HasPrefix(next.EscapedPath(), r.url("/")) || strings.Contains(next.Path, "..") {
		return "/"
	}
	return strings.TrimPrefix(next.RequestURI(), r.views.root)
}

// above returns the path of the page above the request's own, such as a webhook's for one of its actions.
func (r *request) above() string {
	path := strings.TrimPrefix(r.exchange.Request.URL.EscapedPath(), Path)
	return cmp.Or(path[:strings.LastIndexByte(path, '/')], "/")
}
