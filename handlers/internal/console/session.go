package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// sessionLasts is a working day.
const sessionLasts = 12 * time.Hour

const signOutPath = "/sign-out"

func (r *request) authenticate() error {
	who, err := r.auth.Bearer(r.ctx, r.cookie(sessionCookie))
	if err != nil {
		return err
	}
	r.who = who
	name := r.cookie(accountCookie)
	if name == "" || !who.Scopes.Allow(auth.Admin) {
		return nil
	}
	acting, err := r.gateway.ActFor(r.ctx, who, name)
	if err == nil {
		r.who, r.visiting = acting, acting.AccountID != who.AccountID
	} else if gateway.Explain(err).Kind == gateway.NotFound {
		// The account is gone. What was meant for it must not be done in the admin's own.
		r.dropCookie(accountCookie)
	}
	return err
}

// checkShownAccount keeps a page that was left open from acting on an account to which another tab has changed.
func (r *request) checkShownAccount() error {
	if shown := r.form.Get("ShownAccount"); shown == "" || shown == r.who.Account || r.route.Path == Path+signOutPath {
		return nil
	}
	r.exchange.Header("HX-Refresh", "true")
	return objection{gateway.Conflict, "", r.T("Another tab has changed to the account %s, so nothing was done.", r.who.Account)}
}

func (r *request) askToSignIn() {
	if r.inBackground() {
		r.exchange.Header("HX-Refresh", "true")
		r.exchange.Status(http.StatusUnauthorized)
		return
	}
	query := url.Values{}
	if here := r.here(); here != "" && here != Path+"/" {
		query.Set("Next", here)
	}
	if r.cookie(sessionCookie) != "" {
		r.dropCookie(sessionCookie)
		query.Set("Ended", "1")
	}
	_ = r.redirect(link("/sign-in", query)) // It is always nil.
}

func showSignIn(r *request) error {
	if r.form.Has("Ended") {
		r.problem = &problem{Title: r.T("Your session has ended"), Advice: r.T("Sign in again, or ask for a new link.")}
	}
	return r.render("sign-in", nil)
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
	token, err := r.auth.Mint(who, who.Scopes, expires)
	if err != nil {
		return err
	}
	return r.startSession(token, expires)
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
	token, expires, err := r.auth.Redeem(r.ctx, r.cookie(ticketCookie))
	r.dropCookie(ticketCookie)
	if errors.Is(err, auth.ErrDenied) {
		return r.refuseLink()
	} else if err != nil {
		return err
	}
	return r.startSession(token, expires)
}

// refuseLink lets someone who follows their link a second time go on in the session that they have.
func (r *request) refuseLink() error {
	if who, err := r.auth.Bearer(r.ctx, r.cookie(sessionCookie)); err == nil {
		return r.done(nil, "/", r.T("The link is no longer good, but you are still signed in as %s.", who.Account))
	}
	return objection{gateway.Unauthorized, "", r.T("This link was used already, or has expired. Ask for a new one, or sign in here.")}
}

func (r *request) startSession(token string, expires time.Time) error {
	r.setCookie(sessionCookie, token, int(time.Until(expires).Seconds())+1)
	r.dropCookie(accountCookie)
	return r.goOn()
}

func signOut(r *request) error {
	if err := r.auth.Revoke(r.ctx, r.who); err != nil {
		return err
	}
	r.dropCookie(sessionCookie)
	r.dropCookie(accountCookie)
	return r.done(nil, "/sign-in", r.T("You are signed out."))
}
