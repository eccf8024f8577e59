package console

import (
	"fmt"
	"strings"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

const (
	// shownField is where a form, or a page that refreshes itself, says for whom it was shown.
	shownField = "Shown"
	leavePath  = "/leave"
)

// visit makes an admin who is looking into another account act for that one.
func (r *request) visit() error {
	name := r.cookie(accountCookie)
	if name == "" || !r.who.Scopes.Allow(auth.Admin) || r.route.Path == Path+leavePath {
		return nil
	}
	acting, err := r.gateway.ActFor(r.ctx, r.who, name)
	if err == nil {
		r.visiting = acting.AccountID != r.who.AccountID
		r.who = acting
		return nil
	}
	if gateway.Explain(err).Kind != gateway.NotFound {
		return err
	}
	// A background request keeps the cookie, so that the full reload that follows gets this error too and shows it.
	if !r.inBackground() {
		r.dropCookie(accountCookie)
	}
	// What was meant for that account must not be done in the admin's own.
	return objection{gateway.NotFound, "", r.T("The account %s, which you were looking into, has been deleted. You are back in your own, where nothing was done.", name)}
}

// shownFor returns the value of shownField: the caller's scopes, account and holder, which together decide what a form would do.
func (r *request) shownFor() string {
	return fmt.Sprintf("%d/%s", r.who.Scopes, r.identity())
}

// identity is the account and the holder that the caller acts for.
func (r *request) identity() string { return fmt.Sprintf("%d/%s", r.who.AccountID, r.who.Holder) }

// checkShown refuses a request from a page that was rendered for another caller. Tabs share their cookies, so a sign-in or a change of account
// in one tab would otherwise change whom an open form in another acts for.
func (r *request) checkShown() error {
	if !r.form.Has(shownField) || r.form.Get(shownField) == r.shownFor() {
		return nil
	}
	_, shownTo, _ := strings.Cut(r.form.Get(shownField), "/")
	if r.posted() && shownTo == r.identity() {
		// The same person has signed in with other scopes, such as by password after a link ran out. They check the form once more.
		r.restoring = true
		return nil
	}
	if r.posted() {
		r.keepForm()
	}
	return objection{gateway.Conflict, "", r.T("Another tab has changed to the account %s and the holder %s, so nothing was done.", r.who.Account, r.who.Holder)}
}

func visitAccount(r *request, name string) error {
	r.setCookie(accountCookie, name, 0)
	return r.redirect(r.next())
}

func leaveAccount(r *request) error {
	r.dropCookie(accountCookie)
	return r.redirect("/accounts")
}
