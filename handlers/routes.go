package handlers

import (
	"net/http"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/handlers/internal/openapi"
	"github.com/waggle/waggle/internal/gateway"
)

// Route is one call of the API.
type Route struct {
	Method, Path string
	// Scopes are all needed. With none, any valid credentials do.
	Scopes auth.Scopes
	// Public routes need no credentials.
	Public bool

	handle func(*call) error
}

// Description returns the OpenAPI description of the routes, as JSON.
func Description() []byte { return openapi.Spec() }

// Routes returns the whole API.
func Routes() []Route {
	const (
		get, post, put, patch, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete

		anyScope, webhooks, publish, account, admin = 0, auth.Webhooks, auth.Publish, auth.WholeAccount, auth.Admin
	)
	v1 := func(method, path string, scopes auth.Scopes, handle func(*call) error) Route {
		return Route{Method: method, Path: api.Prefix + path, Scopes: scopes, handle: handle}
	}
	return []Route{
		v1(post, "/webhooks", webhooks, createWebhook),
		v1(get, "/webhooks", webhooks, listWebhooks),
		v1(del, "/webhooks", webhooks, deleteWebhooks),
		v1(get, "/webhooks/filters", webhooks, listFilters),
		v1(get, "/webhooks/:id", webhooks, showWebhook),
		v1(put, "/webhooks/:id", webhooks, updateWebhook),
		v1(patch, "/webhooks/:id", webhooks, patchWebhook),
		v1(del, "/webhooks/:id", webhooks, deleteWebhook),
		v1(get, "/webhooks/:id/status", webhooks, showStatus),
		v1(post, "/webhooks/:id/test", webhooks, testWebhook),
		v1(post, "/webhooks/:id/secret", webhooks, newSecret),
		v1(post, "/webhooks/:id/replay", webhooks, replay),
		v1(post, "/webhooks/:id/skip", webhooks, skip),

		v1(get, "/deliveries", webhooks, listDeliveries),
		v1(post, "/deliveries/retry", webhooks, retryDeliveries),
		v1(post, "/deliveries/cancel", webhooks, cancelDeliveries),
		v1(get, "/deliveries/:id", webhooks, showDelivery),
		v1(post, "/deliveries/:id/retry", webhooks, retryDelivery),
		v1(del, "/deliveries/:id", publish, eraseSend),

		v1(post, "/events", publish, publishEvents),
		v1(get, "/events", account, listEvents),
		v1(get, "/events/:id", account, showEvent),
		v1(del, "/events/:id", publish, eraseEvent),
		v1(get, "/event-types", anyScope, listEventTypes),
		v1(put, "/event-types/:name", admin, putEventType),
		v1(del, "/event-types/:name", admin, deleteEventType),

		v1(post, "/sends", publish, send),
		v1(get, "/secrets", publish, listSecrets),
		v1(put, "/secrets/:name", publish, putSecret),
		v1(del, "/secrets/:name", publish, deleteSecret),

		v1(get, "/sources", publish, listSources),
		v1(put, "/sources/:name", publish, putSource),
		v1(del, "/sources/:name", publish, deleteSource),
		{Method: get, Path: gateway.RelayPath + ":token", Public: true, handle: echoHandshake},
		{Method: post, Path: gateway.RelayPath + ":token", Public: true, handle: relay},

		v1(get, "/alerts", account, listAlerts),
		v1(post, "/alerts/test", admin, testAlerts),

		v1(post, "/tokens", anyScope, createToken),
		v1(get, "/accounts", admin, listAccounts),
		v1(post, "/accounts", admin, createAccount),
		v1(del, "/accounts/:name", admin, deleteAccount),
		v1(post, "/accounts/:name/tokens", admin, createAccountToken),
		v1(get, "/accounts/:name/keys", admin, listKeys),
		v1(post, "/accounts/:name/keys", admin, createKey),
		v1(del, "/accounts/:name/keys/:id", admin, revokeKey),

		{Method: get, Path: "/healthz", Public: true, handle: health},
		{Method: http.MethodHead, Path: "/healthz", Public: true, handle: health},
		{Method: get, Path: "/metrics", Scopes: admin, handle: showMetrics},
	}
}
