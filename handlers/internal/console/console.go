// Package console is the web console: pages made on the server, over the same
// operations of the gateway as the API. routes.go has all of them on one page.
package console

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/models"
)

// Path is where the console is served.
const Path = "/console"

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxPublicBytes is the largest form that is read from a caller who is not signed in.
const maxPublicBytes = 16 << 10

// Call gives the console the parts of request handling that it shares with the API.
type Call interface {
	// BaseURL returns where the caller reaches the gateway.
	BaseURL() string
	// Body reads the request's body, up to a limit.
	Body(limit int64) ([]byte, error)
	// Status returns a refusal's status, and has its cause logged.
	Status(refusal *gateway.Error) int
}

// Console serves the Routes.
type Console struct {
	gateway *gateway.Gateway
	auth    *auth.Authenticator
	origins *http.CrossOriginProtection
	views   *views
}

// New returns a Console. prefix is the path of --public-url.
func New(g *gateway.Gateway, a *auth.Authenticator, prefix string) (*Console, error) {
	views, err := newViews(prefix + Path)
	return &Console{gateway: g, auth: a, origins: http.NewCrossOriginProtection(), views: views}, err
}

// Serve answers one request to a route. It returns the caller, if there is one, for the log.
func (c *Console) Serve(route Route, exchange *gin.Context, call Call) auth.Principal {
	header := exchange.Writer.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// With no-referrer, browsers would post with "Origin: null". Over plain HTTP, the check for cross-site forms has only that header to go
	// by.
	header.Set("Referrer-Policy", "same-origin")

	r := &request{
		Console: c, exchange: exchange, call: call, ctx: exchange.Request.Context(),
		route: route, form: exchange.Request.URL.Query(), status: http.StatusOK,
	}
	r.reader = c.views.reader(exchange.GetHeader("Accept-Language"), r.cookie(zoneCookie))
	err := r.admit()
	if err == nil {
		err = r.run()
	}
	if err != nil {
		r.fail(err)
	}
	return r.who
}

// admit runs the checks before a handler: it refuses cross-site forms, authenticates the caller, reads the form and checks the scopes.
func (r *request) admit() error {
	if !r.fromOwnPage() {
		return objection{gateway.Forbidden, "", r.T("The form came from another site, so nothing was done.")}
	}
	if r.route.Public {
		return r.readForm(maxPublicBytes)
	}
	if err := r.authenticate(); err != nil {
		return err
	}
	if err := r.readForm(api.MaxBodyBytes); err != nil {
		return err
	}
	if err := r.visit(); err != nil {
		return err
	}
	r.ctx = models.ForAccount(r.ctx, r.who.AccountID)
	if err := r.checkShown(); err != nil {
		return err
	}
	return r.route.require(r.who)
}

// fromOwnPage is false for a POST that another site has caused.
func (r *request) fromOwnPage() bool {
	if r.origins.Check(r.exchange.Request) == nil {
		return true
	}
	// Behind a proxy that rewrites Host, the check above refuses the
	// console's own forms. So Origin is also compared with --public-url.
	base, err := url.Parse(r.call.BaseURL())
	return err == nil && strings.EqualFold(r.exchange.GetHeader("Origin"), base.Scheme+"://"+base.Host)
}

// readForm adds what was posted to the query.
func (r *request) readForm(limit int64) error {
	if !r.posted() {
		return nil
	}
	body, err := r.call.Body(limit)
	if err != nil && gateway.Explain(err).Kind == gateway.TooLarge {
		return objection{gateway.TooLarge, "", r.T("The form is longer than %d bytes, so nothing was done.", limit)}
	}
	posted, parseErr := url.ParseQuery(string(body))
	if err != nil && gateway.Explain(err).Kind != gateway.Invalid {
		return err
	}
	if err != nil || parseErr != nil {
		return objection{gateway.Invalid, "", r.T("The form did not arrive whole, so nothing was done.")}
	}
	maps.Copy(r.form, posted)
	if r.form.Has(keptField) && !r.route.Public {
		return r.unpackKept()
	}
	return nil
}

// run calls the route's handler. After a refusal it shows the page that the form was on, with the problem.
func (r *request) run() error {
	if r.restoring {
		return r.showKept()
	}
	err := r.route.handle(r)
	if err == nil || r.route.form == nil {
		return err
	}
	r.report(err)
	return r.route.form(r)
}

// fail answers an error by asking the user to sign in if that is the cause, and otherwise with an error page.
func (r *request) fail(err error) {
	if !r.route.Public && gateway.Explain(err).Kind == gateway.Unauthorized {
		r.askToSignIn()
		return
	}
	r.report(err)
	if r.inBackground() && r.status < http.StatusInternalServerError {
		// The open page shows something that is gone, or that belongs to another account. Reloading the whole page lets it say so.
		r.exchange.Header("HX-Refresh", "true")
	}
	_ = r.render("error", r.kept) // render always returns nil.
}
