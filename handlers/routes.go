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
	// Scopes are all required. With none, any valid credentials are enough. For a GET, the scope read can replace webhooks and publish.
	Scopes auth.Scopes
	// Instead, if set, is a scope that is accepted in place of Scopes.
	Instead auth.Scopes
	// Publishes is set if the scope publish-any is accepted in place of Scopes, for any account.
	Publishes bool
	// Public routes need no credentials.
	Public bool
	// Input is not checked on public routes. Billbee and uptime monitors call those, and may add what they like.
	Input Input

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
	v1 := func(method, path string, scopes auth.Scopes, handle func(*call) error, input Input) Route {
		return Route{Method: method, Path: api.Prefix + path, Scopes: scopes, Input: input, handle: input.checked(handle)}
	}
	publishing := func(route Route) Route {
		route.Publishes = true
		return route
	}
	or := func(instead auth.Scopes, route Route) Route {
		route.Instead = instead
		return route
	}
	nothing := Input{}
	deletesAll := Input{advice: "it deletes all webhooks; to delete one, put its id into the path, as in " + api.Prefix + "/webhooks/{id}"}
	return []Route{
		v1(post, "/webhooks", webhooks, createWebhook, body[api.WebhookRequest]()),
		v1(get, "/webhooks", webhooks, listWebhooks, nothing),
		v1(del, "/webhooks", webhooks, deleteWebhooks, deletesAll),
		v1(get, "/webhooks/filters", webhooks, listFilters, nothing),
		or(auth.Read, v1(post, "/webhooks/preview", webhooks, previewWebhook, body[api.PreviewRequest]())),
		v1(get, "/webhooks/:id", webhooks, showWebhook, nothing),
		v1(put, "/webhooks/:id", webhooks, updateWebhook, body[api.WebhookRequest]()),
		v1(patch, "/webhooks/:id", webhooks, patchWebhook, body[api.WebhookPatch]()),
		v1(del, "/webhooks/:id", webhooks, deleteWebhook, nothing),
		v1(get, "/webhooks/:id/status", webhooks, showStatus, nothing),
		v1(post, "/webhooks/:id/test", webhooks, testWebhook, body[api.TestRequest]()),
		v1(post, "/webhooks/:id/secret", webhooks, newSecret, nothing),
		v1(post, "/webhooks/:id/replay", webhooks, replay, body[api.ReplayRequest]()),
		v1(post, "/webhooks/:id/skip", webhooks, skip, body[api.SkipRequest]()),

		v1(get, "/holders", webhooks, listHolders, nothing),
		v1(get, "/holders/:name", webhooks, showHolder, nothing),
		v1(put, "/holders/:name", account, putHolder, body[api.HolderRequest]()),

		or(publish, v1(get, "/deliveries", webhooks, listDeliveries, query("WebhookId", "State", "Label", "Since", "Until", "After", "Limit"))),
		v1(post, "/deliveries/retry", webhooks, retryDeliveries, body[api.DeliveryFilter]()),
		v1(post, "/deliveries/cancel", webhooks, cancelDeliveries, body[api.DeliveryFilter]()),
		or(publish, v1(get, "/deliveries/:id", webhooks, showDelivery, nothing)),
		v1(post, "/deliveries/:id/retry", webhooks, retryDelivery, body[api.RetryRequest]()),
		v1(del, "/deliveries/:id", publish, eraseSend, nothing),

		publishing(v1(post, "/events", publish, publishEvents, body[api.NewEvent]())),
		v1(get, "/events", account, listEvents, query("Event", "Search", "Since", "Until", "After", "Limit")),
		v1(get, "/events/:id", account, showEvent, nothing),
		v1(del, "/events/:id", publish, eraseEvent, nothing),
		v1(post, "/events/erase", account, eraseEvents, body[api.EraseRequest]()),
		v1(get, "/feed", webhooks, readFeed, query("After", "Since", "Filters", "Limit", "Wait")),
		v1(get, "/event-types", anyScope, listEventTypes, nothing),
		v1(put, "/event-types/:name", admin, putEventType, body[api.EventTypeRequest]()),
		v1(del, "/event-types/:name", admin, deleteEventType, nothing),

		publishing(v1(post, "/sends", publish, send, body[api.SendRequest]())),
		v1(get, "/secrets", publish, listSecrets, nothing),
		v1(put, "/secrets/:name", publish, putSecret, body[api.SecretRequest]()),
		v1(del, "/secrets/:name", publish, deleteSecret, query("Module")),

		v1(get, "/sources", publish, listSources, nothing),
		v1(put, "/sources/:name", publish, putSource, body[api.SourceRequest]()),
		v1(del, "/sources/:name", publish, deleteSource, nothing),
		{Method: get, Path: gateway.RelayPath + ":token", Public: true, handle: echoHandshake},
		{Method: post, Path: gateway.RelayPath + ":token", Public: true, handle: relay},

		v1(get, "/alerts", webhooks, listAlerts, query("After", "Limit")),
		v1(post, "/alerts/test", admin, testAlerts, nothing),
		v1(get, "/audit", account, listAudit, query("Account", "Action", "Object", "Holder", "KeyId", "Since", "Until", "After", "Limit")),

		v1(get, "/all/overview", admin, acrossAccounts(showOverview), nothing),
		v1(get, "/all/webhooks", admin, acrossAccounts(listAllWebhooks), query("State", "Holder", "Origin", "After", "Limit")),
		v1(get, "/all/deliveries", admin, acrossAccounts(listAllDeliveries), query("Origin", "Holder", "WebhookId", "State", "Label", "Since", "Until", "After", "Limit")),
		v1(post, "/all/deliveries/retry", admin, acrossAccounts(retryAllDeliveries), body[api.AllDeliveriesFilter]()),
		v1(get, "/find/:id", anyScope, findID, nothing),

		v1(post, "/tokens", anyScope, createToken, body[api.TokenRequest]()),
		v1(get, "/accounts", admin, listAccounts, nothing),
		v1(post, "/accounts", admin, createAccount, body[api.AccountRequest]()),
		v1(get, "/accounts/:name", admin, showAccount, nothing),
		v1(put, "/accounts/:name", admin, putAccount, body[api.AccountSettings]()),
		v1(del, "/accounts/:name", admin, deleteAccount, nothing),
		v1(post, "/accounts/:name/tokens", admin, createAccountToken, body[api.TokenRequest]()),
		v1(get, "/accounts/:name/keys", admin, listKeys, nothing),
		v1(post, "/accounts/:name/keys", admin, createKey, body[api.KeyRequest]()),
		v1(del, "/accounts/:name/keys/:id", admin, revokeKey, nothing),

		{Method: get, Path: "/healthz", Public: true, handle: health},
		{Method: http.MethodHead, Path: "/healthz", Public: true, handle: health},
		{Method: get, Path: "/metrics", Scopes: admin, handle: nothing.checked(showMetrics)},
	}
}
