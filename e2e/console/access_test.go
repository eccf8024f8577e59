package console_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/handlers"
)

// needs states the scopes of a route a second time, by rule, so that a slip in the table shows.
func needs(method, path string) []string {
	section := strings.Split(path, "/")[1]
	switch {
	case section == "accounts", section == "all", section == "leave", path == "/alerts/test", strings.HasPrefix(path, "/event-types/"):
		return []string{api.ScopeAdmin}
	case section == "secrets", section == "sources", strings.HasSuffix(path, "/none/erase"):
		return []string{api.ScopePublish}
	case strings.HasPrefix(path, "/partners/"), section == "events", section == "audit":
		return []string{api.ScopeWebhooks, api.ScopePublish}
	case path == "/", path == "/sign-out", path == "/event-types" && method == http.MethodGet:
		return nil
	default:
		return []string{api.ScopeWebhooks}
	}
}

// eachRoute walks the console's table, with paths that name nothing that exists.
func eachRoute(visit func(route handlers.Route, path string)) {
	for _, route := range handlers.ConsoleRoutes() {
		visit(route, regexp.MustCompile(`:\w+`).ReplaceAllString(strings.TrimPrefix(route.Path, "/console"), "none"))
	}
}

func TestEveryRouteChecksItsScopes(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	eachRoute(func(route handlers.Route, path string) {
		if slices.Contains([]string{"/sign-in", "/enter", "/static/none/none"}, path) {
			return
		}
		equal(t, "where a stranger ends from "+path, s.stranger().do(route.Method, path).path, "/sign-in")
		for _, has := range [][]string{{api.ScopeWebhooks}, {api.ScopePublish}, {api.ScopeWebhooks, api.ScopePublish}, {api.ScopeAdmin}} {
			lacking := has[0] != api.ScopeAdmin && slices.ContainsFunc(needs(route.Method, path), func(scope string) bool { return !slices.Contains(has, scope) })
			answer := s.visitor(has...).do(route.Method, path)
			if lacking != (answer.status == http.StatusForbidden) || answer.status == http.StatusUnauthorized || answer.status >= 500 {
				t.Errorf("%s %s answered %d to %v", route.Method, path, answer.status, has)
			}
			equal(t, "Cache-Control of "+path, answer.header.Get("Cache-Control"), "no-store")
			holds(t, answer.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'")
		}
	})
}

func TestPublishAnyOpensNoPage(t *testing.T) {
	v := newShop(t, api.ScopeAdmin).visitor(api.ScopePublishAny)
	eachRoute(func(route handlers.Route, path string) {
		if !slices.Contains([]string{"/sign-in", "/sign-out", "/enter", "/static/none/none"}, path) {
			equal(t, "the status of "+route.Method+" "+path, v.do(route.Method, path).status, http.StatusForbidden)
		}
	})
}

func TestEveryPostFromAnotherSiteIsRefused(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	v, w := s.visitor(), s.webhook(api.WebhookRequest{})
	foreigners := []visitor{v.with("Sec-Fetch-Site", "cross-site"), v.with("Sec-Fetch-Site", "same-site"), v.with("Origin", "https://example.com"), v.with("Origin", "null")}
	eachRoute(func(route handlers.Route, path string) {
		for _, foreigner := range foreigners {
			if route.Method == http.MethodPost {
				foreigner.post(strings.Replace(path, "none", w.ID, 1)).is(403, "another site")
			}
		}
	})
	equal(t, "whether the webhook is paused", s.stored(w.ID).IsPaused, false)
	v.with("Origin", s.node.URL).post("/webhooks/"+w.ID+"/pause").is(200, "The webhook is paused.")
}

func TestAHolderSeesOnlyItsOwn(t *testing.T) {
	s := newShopOnEachDatabase(t)
	w := s.webhook(api.WebhookRequest{Description: "The owner's webhook"})
	s.publish(`{}`)
	delivery := s.deliveries(api.Delivered, 1)[0]
	key, err := s.node.Client().CreateKey(t.Context(), s.Username, api.KeyRequest{Holder: "partner"})
	equal(t, "the error", err, nil)

	// The cookie with which an admin looks into an account does nothing for anyone else.
	partner := s.stranger()
	partner.signIn(api.Credentials{Username: s.Username, Password: s.Password, APIKey: key.APIKey}).is(200, "partner")
	partner.keeping("waggle_account", "admin").get("/").is(200, s.Username)
	for _, path := range []string{"/", "/webhooks", "/deliveries"} {
		lacks(t, partner.get(path).is(200).body, w.Description, w.ID, delivery.ID, "/console/events", "/console/accounts")
	}
	partner.get("/webhooks/" + w.ID).is(404)
	partner.post("/webhooks/" + w.ID + "/secret").is(404)
	partner.get("/deliveries/" + delivery.ID).is(404)
	s.visitor().get("/deliveries").is(200, w.Description, delivery.ID)
}
