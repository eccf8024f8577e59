package console

import (
	"net/http"
	"strings"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// Route is one page or action of the console.
type Route struct {
	Method, Path string
	// Scopes are all needed. With none, anyone who is signed in may come.
	Scopes auth.Scopes
	// Public routes need no session.
	Public bool

	// prepares is set on a page that only leads to a change. Unlike other pages, it is not open to the scope read.
	prepares bool

	handle handler
	// form is the page that is shown again, with the problem, when handle refuses.
	form handler
}

// require refuses a caller whose scopes do not open the route.
func (route Route) require(who auth.Principal) error {
	if route.Method == http.MethodGet && !route.prepares {
		return gateway.RequireToRead(who, route.Scopes)
	}
	return gateway.Require(who, route.Scopes)
}

type handler func(*request) error

// Routes returns the whole console.
func Routes() []Route {
	const anyScope, webhooks, publish, account, admin = 0, auth.Webhooks, auth.Publish, auth.WholeAccount, auth.Admin
	page := func(path string, scopes auth.Scopes, show handler) Route {
		return Route{Method: http.MethodGet, Path: Path + path, Scopes: scopes, handle: show}
	}
	preparation := func(path string, scopes auth.Scopes, show handler) Route {
		route := page(path, scopes, show)
		route.prepares = true
		return route
	}
	// A query is a page with a form that only reads.
	query := func(path string, scopes auth.Scopes, show, form handler) Route {
		return Route{Method: http.MethodGet, Path: Path + path, Scopes: scopes, handle: show, form: form}
	}
	action := func(path string, scopes auth.Scopes, do, form handler) Route {
		return Route{Method: http.MethodPost, Path: Path + path, Scopes: scopes, handle: do, form: form}
	}
	public := func(route Route) Route {
		route.Public = true
		return route
	}
	return []Route{
		public(page("/static/:version/:file", anyScope, serveAsset)),
		public(page("/sign-in", anyScope, showSignIn)),
		public(action("/sign-in", anyScope, signIn, showSignIn)),
		public(query(strings.TrimPrefix(gateway.SignInPath, Path), anyScope, enter, showSignIn)),
		public(action("/sign-out", anyScope, signOut, nil)),
		page("/", anyScope, showStart),

		page("/webhooks", webhooks, listWebhooks),
		preparation("/webhooks/new", webhooks, showNewWebhook),
		action("/webhooks/new", webhooks, createWebhook, showNewWebhook),
		action("/webhooks/preview", webhooks, showSample, nil),
		page("/webhooks/:id", webhooks, showWebhook),
		preparation("/webhooks/:id/edit", webhooks, showEditWebhook),
		action("/webhooks/:id/edit", webhooks, updateWebhook, showEditWebhook),
		action("/webhooks/:id/test", webhooks, testWebhook, showWebhook),
		action("/webhooks/:id/pause", webhooks, pauseWebhook, showWebhook),
		action("/webhooks/:id/resume", webhooks, resumeWebhook, showWebhook),
		action("/webhooks/:id/secret", webhooks, newSecret, showWebhook),
		action("/webhooks/:id/delete", webhooks, deleteWebhook, showWebhook),
		preparation("/webhooks/:id/replay", webhooks, replaying().ask),
		action("/webhooks/:id/replay", webhooks, replaying().start, replaying().show),
		preparation("/webhooks/:id/skip", webhooks, skipping().ask),
		action("/webhooks/:id/skip", webhooks, skipping().start, skipping().show),
		page("/receivers", webhooks, showReceivers),

		query("/deliveries", webhooks, listDeliveries, listDeliveries),
		preparation("/deliveries/retry", webhooks, retrying().show),
		action("/deliveries/retry", webhooks, retrying().start, retrying().show),
		preparation("/deliveries/cancel", webhooks, givingUp().show),
		action("/deliveries/cancel", webhooks, givingUp().start, givingUp().show),
		query("/deliveries/find", webhooks, findDelivery, listDeliveries),
		page("/deliveries/:id", webhooks, showDelivery),
		action("/deliveries/:id/retry", webhooks, retryDelivery, showDelivery),
		action("/deliveries/:id/split", webhooks, splitDelivery, showDelivery),
		action("/deliveries/:id/erase", publish, eraseSend, nil),

		query("/events", account, listEvents, listEvents),
		page("/events/erase", account, erasing().ask),
		action("/events/erase", account, erasing().start, erasing().show),
		query("/feed", webhooks, showFeed, showFeed),
		page("/events/:id", account, showEvent),
		action("/events/:id/erase", publish, eraseEvent, nil),

		page("/partners", webhooks, listPartners),
		preparation("/partners/new", account, showNewGrant),
		action("/partners/new", account, createGrant, showNewGrant),
		preparation("/partners/edit", account, showEditGrant),
		action("/partners/edit", account, updateGrant, showEditGrant),

		page("/alerts", webhooks, listAlerts),
		action("/alerts/test", admin, testAlerts, listAlerts),
		query("/audit", account, listAudit, listAudit),

		page("/event-types", anyScope, listEventTypes),
		page("/event-types/new", admin, showNewEventType),
		action("/event-types/new", admin, createEventType, showNewEventType),
		page("/event-types/edit", admin, showEditEventType),
		action("/event-types/edit", admin, updateEventType, showEditEventType),
		action("/event-types/delete", admin, deleteEventType, listEventTypes),

		page("/secrets", publish, listSecrets),
		action("/secrets", publish, putSecret, listSecrets),
		action("/secrets/delete", publish, deleteSecret, listSecrets),

		page("/sources", publish, listSources),
		action("/sources", publish, putSource, listSources),
		action("/sources/delete", publish, deleteSource, listSources),

		query("/all", admin, listAllWebhooks, listAllWebhooks),
		query("/all/deliveries", admin, listAllDeliveries, listAllDeliveries),
		page("/all/deliveries/retry", admin, retryingEverywhere().show),
		action("/all/deliveries/retry", admin, retryingEverywhere().start, retryingEverywhere().show),
		query("/all/find", admin, showFound, showFound),

		page("/accounts", admin, listAccounts),
		action("/accounts", admin, createAccount, listAccounts),
		page("/accounts/:name", admin, inAccount(showAccount)),
		action("/accounts/:name", admin, inAccount(createKey), inAccount(showAccount)),
		action("/accounts/:name/keys/:id/revoke", admin, inAccount(revokeKey), inAccount(showAccount)),
		action("/accounts/:name/limit", admin, inAccount(limitAccount), inAccount(showAccount)),
		action("/accounts/:name/password", admin, inAccount(newPassword), inAccount(showAccount)),
		action("/accounts/:name/delete", admin, inAccount(deleteAccount), inAccount(showAccount)),
		action("/accounts/:name/visit", admin, inAccount(visitAccount), listAccounts),
		action(leavePath, admin, leaveAccount, nil),
	}
}

// Missing returns the route for requests under Path that match no other.
func Missing() Route { return Route{handle: showMissing} }

// showMissing answers a request that matches no route. A GET with a trailing slash, or for the address of an action (as after reloading a
// refused form), is redirected to the page above it.
func showMissing(r *request) error {
	isAction := r.exchange.Writer.Header().Get("Allow") == http.MethodPost
	if !r.posted() && (isAction || strings.HasSuffix(r.exchange.Request.URL.Path, "/")) {
		return r.redirect(r.above())
	}
	return objection{gateway.NotFound, "", r.T("The console has no such page.")}
}
