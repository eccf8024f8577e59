package e2e_test

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

var pathParameter = regexp.MustCompile(`[:*](\w+)`)

func TestDescriptionHasEveryRouteWithItsScope(t *testing.T) {
	t.Parallel()
	var served, described []string
	for _, route := range handlers.Routes() {
		scope := cmp.Or(strings.Join(route.Scopes.Names(), " and "), "any")
		if route.Public {
			scope = "public"
		}
		served = append(served, route.Method+" "+pathParameter.ReplaceAllString(route.Path, "{$1}")+" for "+scope)
	}
	doc, _ := description()
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			scope, _ := operation.Extensions["x-scope"].(string)
			if operation.Security != nil && len(*operation.Security) == 0 {
				scope = "public"
			}
			described = append(described, method+" "+path+" for "+scope)
		}
	}
	equal(t, "served and not described", without(served, described), []string{})
	equal(t, "described and not served", without(described, served), []string{})
}

func without(all, some []string) []string {
	return slices.DeleteFunc(append([]string{}, all...), func(s string) bool { return slices.Contains(some, s) })
}

// estate is one object of each kind, all of one account.
type estate struct {
	*hook
	// values fills a route's parameter, by the segment before it.
	values map[string]string
	send   string
}

func newEstate(t *testing.T) estate {
	shop := steady.shop(t)
	h := shop.hook()
	h.Answer(rig.Status(500))
	e := estate{hook: h, send: shop.send(h.URL, `{}`, `"Label":"private"`), values: map[string]string{
		"webhooks": h.ID, "secrets": unique("secret"), "sources": unique("source"), "accounts": shop.Username, "event-types": unique("type"),
		"holders": "spare",
	}}
	shop.awaitDelivery(e.send, api.Pending, 1)
	e.values["events"] = shop.publish(1)[0]
	e.values["deliveries"] = shop.awaitDelivery(idOf(h.Wait(2)[1]), api.Pending, 1).ID
	e.values["find"] = e.values["deliveries"]
	_, key := shop.newKey("spare")
	e.values["keys"] = key[strings.LastIndexByte(key, '/')+1:]
	shop.put("/secrets/"+e.values["secrets"], object(member("Value", aSecret))).is(200)
	shop.newSource(e.values["sources"], aSecret)
	return e
}

// visit calls a route on the estate's objects, with a body that would do for their owner.
func (e estate) visit(c *caller, route handlers.Route) answer {
	c.t.Helper()
	segments := strings.Split(route.Path, "/")
	for i, segment := range segments {
		if pathParameter.MatchString(segment) {
			if segments[i] = e.values[segments[i-1]]; segments[i] == "" {
				c.t.Fatalf("the estate has nothing for %s", route.Path)
			}
		}
	}
	path := strings.Join(segments, "/")
	theirs := object(member("WebhookId", e.ID))
	body := map[string]string{
		"PUT /webhooks/:id":         object(member("WebHookUri", e.URI), `"Description":"changed"`),
		"POST /webhooks/:id/replay": `{"Since":"2020-01-01"}`,
		"POST /deliveries/retry":    theirs,
		"POST /deliveries/cancel":   theirs,
		"PUT /secrets/:name":        object(member("Value", aSecret)),
		"PUT /sources/:name":        object(member("Secret", aSecret)),
	}[route.Method+" "+strings.TrimPrefix(route.Path, api.Prefix)]
	return c.call(route.Method, path, body)
}

// state is all that the owner can see of the estate.
func (e estate) state() (text string) {
	for _, path := range []string{"/webhooks", "/holders", "/secrets", "/sources"} {
		text += e.owner.get(path).is(200).body
	}
	for _, key := range list[api.Key](e.owner.admin(), "/accounts/"+e.owner.Username+"/keys") {
		// Any call with a key moves this.
		key.LastUsedAt = nil
		text += encode(key)
	}
	return text + everythingShown(e.owner)
}

func TestNoRouteAnswersWithoutCredentialsOrBeyondItsScope(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	callers := map[string][]*caller{}
	for _, scope := range []string{api.ScopeWebhooks, api.ScopePublish} {
		key, _ := e.owner.newKey("owner", scope)
		callers[scope] = []*caller{key, key.bearing(e.owner.token(`{"Scopes":["` + scope + `"]}`).Token)}
	}
	before := e.state()

	var public []string
	for _, route := range handlers.Routes() {
		if route.Public {
			public = append(public, route.Method+" "+route.Path)
			continue
		}
		for _, c := range []*caller{stranger(t, e.owner.node), e.owner.with(api.HeaderAPIKey, ""), e.owner.with("Authorization", "")} {
			e.visit(c, route).is(401)
		}
		for scope, limited := range callers {
			for _, c := range limited {
				opensInstead := slices.Contains(route.Instead.Names(), scope)
				if missing := without(route.Scopes.Names(), []string{scope}); len(missing) > 0 && !opensInstead {
					e.visit(c, route).is(403, missing...)
				}
				e.visit(c.with(api.HeaderAccount, "admin"), route).is(403)
			}
		}
	}
	slices.Sort(public)
	equal(t, "the public routes", public, []string{"GET /healthz", "GET /relay/:token", "HEAD /healthz", "POST /relay/:token"})
	equal(t, "the estate", e.state(), before)
}

func TestNoRouteReachesAnothersObjects(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	partner, _ := e.owner.newKey("partner")
	before := e.state()
	theirs := []string{e.ID, e.send, e.values["events"], e.values["deliveries"], e.values["secrets"], e.values["sources"]}
	// A name is an account's own, so a PUT makes another object. The DELETEs come first, and find none.
	routes := slices.SortedStableFunc(slices.Values(handlers.Routes()), func(a, b handlers.Route) int { return strings.Compare(a.Method, b.Method) })

	for name, intruder := range map[string]*caller{"account": steady.shop(t), "holder": partner} {
		for _, route := range routes {
			if route.Public || route.Scopes == auth.Admin || name == "holder" && !auth.Webhooks.Allow(route.Scopes) {
				continue
			}
			switch a := e.visit(intruder, route); {
			case route.Method == http.MethodPut && strings.Contains(route.Path, ":name"):
				a.is(200)
			case strings.Contains(route.Path, ":"):
				a.is(404)
			case a.status < 300:
				lacks(t, "for another "+name+", "+a.call, a.body, theirs...)
			}
		}
		intruder.get("/deliveries/" + e.send).is(404)
		intruder.post("/deliveries/"+e.send+"/retry", "").is(404)
		equal(t, "deliveries by label", ids(intruder, "/deliveries?Label=private"), []string{})
		equal(t, "cancelled", intruder.count("/deliveries/cancel", `{"State":"pending"}`), 0)
		equal(t, "retried", intruder.count("/deliveries/retry", `{"Label":"private"}`), 0)
		equal(t, "the estate after another "+name, e.state(), before)
	}
	equal(t, "requests", len(e.Requests()), 2)

	// The same calls do reach the objects for their owner, so the 404s were not for a wrong path.
	slices.SortStableFunc(routes, func(a, b handlers.Route) int {
		return cmp.Or(-strings.Compare(a.Method, b.Method), len(b.Path)-len(a.Path))
	})
	for _, route := range routes {
		if strings.Contains(route.Path, ":") && !route.Public && route.Scopes != auth.Admin {
			if a := e.visit(e.owner, route); a.status == 404 {
				t.Errorf("for the owner, %s", a)
			}
		}
	}
}
