package e2e_test

import (
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestAnyWrongPartGivesTheSame401(t *testing.T) {
	t.Parallel()
	shop, other := steady.shop(t), steady.shop(t)
	shop.get("/webhooks").is(200)
	as := func(username, password, key string) *caller {
		return shop.as(api.Credentials{Username: username, Password: password, APIKey: key})
	}
	want := stranger(t, shop.node).get("/webhooks").is(401)
	for name, wrong := range map[string]*caller{
		"username":         as("nobody", shop.Password, shop.APIKey),
		"password":         as(shop.Username, shop.Password+"x", shop.APIKey),
		"empty password":   as(shop.Username, "", shop.APIKey),
		"key":              as(shop.Username, shop.Password, shop.APIKey+"x"),
		"another's key":    as(shop.Username, shop.Password, other.APIKey),
		"no key":           shop.with(api.HeaderAPIKey, ""),
		"no Basic Auth":    shop.with("Authorization", ""),
		"control bytes":    as("\x01\x00", "\x00", "x"),
		"malformed base64": shop.with("Authorization", "Basic !!!"),
		"token":            shop.bearing("a.b.c"),
	} {
		got := wrong.get("/webhooks").is(401)
		equal(t, "the answer to a wrong "+name, got.body+got.header.Get("WWW-Authenticate"), want.body+want.header.Get("WWW-Authenticate"))
	}
}

func TestCredentialsAsPeopleHaveThem(t *testing.T) {
	t.Parallel()
	admin, name := steady.admin(t), unique("Jürgen+shop")+"@Example.com"
	first := api.Credentials{Username: name, Password: "pass:wört 😀:", APIKey: "ONE-KEY-FOR-ALL-MERCHANTS"}
	second := api.Credentials{Username: unique("shop"), Password: "another password", APIKey: first.APIKey}
	for _, who := range []api.Credentials{first, second} {
		equal(t, "the new account", read[api.Credentials](admin.post("/accounts", encode(who)).is(200)), who)
	}
	admin.post("/accounts", object(member("Username", strings.ToUpper(name)))).is(409)

	first.Username = strings.ToUpper(name)
	h := admin.as(first).hook()
	admin.as(second).get(h.path).is(404)
	admin.with(api.HeaderAccount, strings.ToLower(name)).get(h.path).is(200)
	admin.get("/accounts/"+strings.ToLower(name)+"/keys").is(200, `"Holder":"owner"`, `"Scopes":["webhooks"]`)
	first.Password = strings.ToUpper(first.Password)
	admin.as(first).get(h.path).is(401)
}

func TestAccountsAPI(t *testing.T) {
	t.Parallel()
	admin, shop := steady.admin(t), steady.shop(t)
	account := "/accounts/" + shop.Username
	for body, word := range map[string]string{
		`{}`: "Username", `{"Username":"a:b"}`: "Username", `{"Username":"a/b"}`: "Username", `{"Username":"a\nb"}`: "Username",
		object(member("Username", strings.Repeat("a", 1000))): "Username",
		`{"Username":"x","Scopes":["root"]}`:                  "Scopes",
		`{"Username":"x","ApiKey":"a\nb"}`:                    "ApiKey",
	} {
		admin.post("/accounts", body).is(400, word)
	}
	admin.post(account+"/keys", `{}`).is(400, "Holder")
	admin.post(account+"/keys", object(`"Holder":"partner"`, member("ApiKey", shop.APIKey))).is(409)
	admin.post("/accounts/nobody/keys", `{"Holder":"partner"}`).is(404)
	admin.with(api.HeaderAccount, "nobody").get("/webhooks").is(404, "nobody")
	lacks(t, "the lists", admin.get("/accounts").is(200, shop.Username).body+admin.get(account+"/keys").is(200).body, shop.APIKey, shop.Password)

	acting := admin.with(api.HeaderAccount, shop.Username)
	h, id := acting.hook(), acting.publish(1)[0]
	shop.get(h.path).is(200)
	shop.get("/events/" + id).is(200)
	admin.get(h.path).is(404)
	shop.with(api.HeaderAccount, "admin").get("/webhooks").is(403, "admin")

	admin.delete(account).is(200)
	admin.delete(account).is(404)
	shop.get("/webhooks").is(401)

	// A new account of the same name inherits nothing.
	admin.post("/accounts", encode(api.AccountRequest{Username: shop.Username, Scopes: api.List{"publish", "webhooks"}})).is(200)
	shop.get("/webhooks").is(401)
	acting.get(h.path).is(404)
	equal(t, "events", len(list[api.Event](acting, "/events")), 0)
}

func TestHolders(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, firstKey := shop.newKey("partner")
	theirs, ours := partner.hook(), shop.hook()
	equal(t, "Holder", theirs.Holder, "partner")
	shop.publish(1)
	delivery := idOf(theirs.drained()[0])
	ours.drained()
	equal(t, "the partner's webhooks", fetch[[]api.Webhook](partner, "/webhooks"), []api.Webhook{theirs.stored()})
	equal(t, "the partner's deliveries", ids(partner, "/deliveries?Limit=1"), []string{delivery})
	equal(t, "the owner's webhooks", len(fetch[[]api.Webhook](shop, "/webhooks")), 2)

	// A change by the owner leaves the webhook with its holder, and a second key is a rotation.
	shop.put(theirs.path, object(member("WebHookUri", theirs.URI))).is(200)
	rotated, secondKey := shop.newKey("partner")
	shop.admin().delete(firstKey).is(200)
	shop.admin().delete(firstKey).is(404)
	partner.get("/webhooks").is(401)
	equal(t, "IsPaused after a rotation", fetch[api.Webhook](rotated, theirs.path).IsPaused, false)

	shop.admin().delete(secondKey).is(200)
	shop.publish(2)
	ours.drained()
	equal(t, "IsPaused after the last key", fetch[api.Webhook](shop, theirs.path).IsPaused, true)
	equal(t, "what the partner got", numbers(theirs.Requests()...), []int{1})
}

// guess sends wrong passwords until it is refused without a check, and returns how many were checked.
func guess(c *caller) (checked int) {
	c.t.Helper()
	for ; checked < 40; checked++ {
		wrong := c.Credentials
		wrong.Password = unique("guess")
		a := c.as(wrong).get("/webhooks")
		if a.status == 429 && a.header.Get("Retry-After") != "" {
			break
		}
		a.is(401)
	}
	return checked
}

func TestGuessingPasswordsIsCutOff(t *testing.T) {
	t.Parallel()
	shop, other := steady.shop(t), steady.shop(t)
	// Without the key no password is checked, so a stranger cannot lock anybody out.
	equal(t, "guesses without the key", guess(shop.as(api.Credentials{Username: shop.Username, APIKey: "wrong"})), 40)
	shop.get("/webhooks").is(200)

	equal(t, "guesses checked", guess(shop), 10)
	shop.get("/webhooks").is(429, "password")
	shouted := shop.Credentials
	shouted.Username = strings.ToUpper(shop.Username)
	shop.as(shouted).get("/webhooks").is(429)
	shop.with("X-Forwarded-For", "198.51.100.7").get("/webhooks").is(429)
	other.get("/webhooks").is(200)
}

func TestTrustedProxyNamesTheCallersAddress(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	_, admin := own(t, "--trusted-proxies", "127.0.0.1")
	equal(t, "guesses checked", guess(admin.with("X-Forwarded-For", "198.51.100.7")), 10)
	admin.with("X-Forwarded-For", "203.0.113.9, 198.51.100.7").get("/webhooks").is(429)
	admin.with("X-Forwarded-For", "198.51.100.8").get("/webhooks").is(200)
	holds(t, admin.with("X-Forwarded-Proto", "https").token("").ConsoleURL, "https://")
	holds(t, steady.admin(t).with("X-Forwarded-Proto", "https").token("").ConsoleURL, "http://")
}
