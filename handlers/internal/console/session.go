package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

const (
	// sessionLasts is a working day.
	sessionLasts = 12 * time.Hour
	// cookieOutlasts is how long the cookie stays after its token has expired, so that the sign-in page can say what happened.
	cookieOutlasts = 14 * 24 * time.Hour
)

func (r *request) authenticate() error {
	who, err := r.auth.Bearer(r.ctx, r.cookie(sessionCookie))
	if err != nil {
		return err
	}
	r.who = r.located(who)
	return nil
}

// located returns the caller with the request's interface and IP address added, for the audit trail.
func (r *request) located(who auth.Principal) auth.Principal {
	return who.From(api.ViaConsole, r.exchange.ClientIP())
}

func (r *request) askToSignIn() {
	if r.inBackground() {
		r.exchange.Header("HX-Refresh", "true")
		r.exchange.Status(http.StatusUnauthorized)
		return
	}
	if r.posted() && r.askToSignInForForm() {
		return
	}
	query := url.Values{}
	if !r.posted() && r.address() != r.url("/") {
		query.Set("Next", r.address())
	}
	if r.cookie(sessionCookie) != "" {
		r.dropCookie(sessionCookie)
		query.Set("Ended", "1")
	}
	_ = r.redirect(link("/sign-in", query)) // redirect always returns nil.
}

// askToSignInForForm answers a form of the console's with a sign-in page that leads back to it. It reports whether it did.
func (r *request) askToSignInForForm() bool {
	// If the caller was authenticated and only the handler refused it, the form has been read already.
	var err error
	if r.who.Account == "" {
		err = r.readForm(maxPublicBytes)
	}
	if err == nil && !r.form.Has(shownField) {
		return false
	}
	if err == nil {
		r.keepForm()
	}
	r.who = auth.Principal{}
	r.status = http.StatusUnauthorized
	r.problem = &problem{Title: r.T("Your session has ended")}
	if r.kept == nil {
		r.problem.Advice = r.T("Nothing was done, and the form is too long to be kept here. Sign in in another tab, and then use the browser's Back button in this one.")
		r.form = url.Values{}
	} else {
		r.problem.Advice = r.T("Nothing was done, but what you typed is kept. Sign in again to get back to it.")
		r.form = url.Values{"Next": {r.kept.Action}, keptField: {r.kept.Fields}}
	}
	_ = showSignIn(r) // showSignIn always returns nil.
	return true
}

func showSignIn(r *request) error {
	if r.form.Has("Ended") {
		r.problem = &problem{Title: r.T("Your session has ended"), Advice: r.T("Sign in again, or ask for a new link.")}
	}
	// A kept form is accepted only from a POST, so that a crafted link
	// cannot show the user a form that someone else has filled in.
	if !r.posted() {
		r.form.Del(keptField)
	}
	var kept *keptForm
	if r.form.Has(keptField) {
		kept = &keptForm{Action: r.url(r.next()), Fields: r.form.Get(keptField)}
	}
	return r.render("sign-in", kept)
}

func signIn(r *request) error {
	who, err := r.auth.Basic(r.ctx, auth.Credentials{
		Username: r.text("Username"), Password: r.form.Get("Password"), APIKey: r.text("ApiKey"), Address: r.exchange.ClientIP,
	})
	if errors.Is(err, auth.ErrDenied) {
		return objection{gateway.Unauthorized, "", r.T("The username, the password or the API key is wrong.")}
	} else if err != nil {
		return err
	}
	expires := time.Now().Add(sessionLasts)
	token, err := r.auth.StartSession(r.ctx, r.located(who), expires)
	if err != nil {
		return err
	}
	// The account cookie is kept, so an admin whose session ran out returns to the account that they were looking into.
	r.startSession(token, expires)
	if r.form.Has(keptField) {
		return r.returnToKept()
	}
	return r.redirect(r.next())
}

// enter takes a sign-in link in two steps. The first only moves the ticket from
// the address into a cookie, so that it stays in no address bar, and so that a
// link preview, which keeps no cookies, does not use it up.
func enter(r *request) error {
	if r.exchange.Request.Method == http.MethodHead {
		return nil
	}
	if strings.Contains(r.exchange.GetHeader("Sec-Purpose"), "prefetch") {
		// A browser drops a prefetch that failed, and asks again when the link is followed.
		r.exchange.Status(http.StatusServiceUnavailable)
		return nil
	}
	if ticket := r.form.Get("ticket"); ticket != "" {
		r.setCookie(ticketCookie, ticket, briefly)
		return r.redirect(strings.TrimPrefix(gateway.SignInPath, Path))
	}
	token, expires, err := r.auth.Redeem(r.ctx, r.cookie(ticketCookie), r.exchange.ClientIP())
	r.dropCookie(ticketCookie)
	if errors.Is(err, auth.ErrDenied) {
		return r.refuseLink()
	} else if err != nil {
		return err
	}
	r.startSession(token, expires)
	r.dropCookie(accountCookie)
	return r.redirect("/")
}

// refuseLink answers a sign-in link that is used up or expired. Someone who still has a session, as after a second click, stays signed in.
func (r *request) refuseLink() error {
	if who, err := r.auth.Bearer(r.ctx, r.cookie(sessionCookie)); err == nil {
		return r.done(nil, "/", r.T("The link is no longer good, but you are still signed in as %s.", who.Account))
	}
	return objection{gateway.Unauthorized, "", r.T("This link was used already, or has expired. Ask for a new one, or sign in here.")}
}

func (r *request) startSession(token string, expires time.Time) {
	keep := time.Until(expires) + cookieOutlasts
	r.setCookie(sessionCookie, token, int(keep.Seconds()))
}

// signOut ends the session. It also works if the session has expired, or the account being looked into was deleted.
func signOut(r *request) error {
	who, err := r.auth.Bearer(r.ctx, r.cookie(sessionCookie))
	if err == nil {
		err = r.auth.Revoke(r.ctx, r.located(who))
	}
	if err != nil && !errors.Is(err, auth.ErrDenied) {
		return err
	}
	r.dropCookie(sessionCookie)
	r.dropCookie(accountCookie)
	return r.done(nil, "/sign-in", r.T("You are signed out."))
}
