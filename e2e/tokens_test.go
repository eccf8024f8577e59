package e2e_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func (c *caller) token(body string) api.Token {
	c.t.Helper()
	return read[api.Token](c.post("/tokens", body).is(200))
}

func TestTokenHasNoMoreThanItsKey(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("partner")
	theirs, ours := partner.hook(), shop.hook()

	token := shop.token("")
	if left := time.Until(token.ExpiresAt); left > time.Hour+time.Second || left < time.Hour-rig.Patience {
		t.Errorf("the token lasts %v", left)
	}
	holds(t, token.ConsoleURL, shop.node.URL+"/console/")
	bearer := shop.bearing(token.Token)
	bearer.publish(1)
	bearer.with("Authorization", "bearer "+token.Token).get(theirs.path).is(200)
	bearer.post("/tokens", "").is(403, "token")

	narrow := shop.bearing(shop.token(`{"Scopes":["webhooks"]}`).Token)
	narrow.get(ours.path).is(200)
	narrow.get(theirs.path).is(404)
	narrow.post("/events", orders("", 2)).is(403, "publish")
	shop.bearing(partner.token("").Token).get(ours.path).is(404)

	partner.post("/tokens", `{"Scopes":["publish"]}`).is(403, "publish")
	shop.post("/tokens", `{"Scopes":["admin"]}`).is(403, "admin")
	shop.post("/tokens", `{"Scopes":["root"]}`).is(400, "Scopes")
	shop.post("/tokens", `{"TtlSeconds":-1}`).is(400, "TtlSeconds")
	shop.post("/tokens", `{"TtlSeconds":9223372036854775807}`).is(400, "TtlSeconds")

	// This is how a platform sends a customer to their webhooks.
	customer := shop.bearing(shop.admin().with(api.HeaderAccount, shop.Username).token(`{"Scopes":["webhooks"]}`).Token)
	customer.get(ours.path).is(200)
	customer.get("/accounts").is(403)
	customer.with(api.HeaderAccount, "admin").get("/webhooks").is(403)
}

func TestForgedTokensAreRefused(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	token := shop.token(`{"Scopes":["webhooks"]}`)
	parts := strings.Split(token.Token, ".")
	segment := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims, err := base64.RawURLEncoding.DecodeString(parts[1])
	rig.Check(t, err)
	holds(t, string(claims), "webhooks")
	lacks(t, "the token", string(claims), shop.Password, shop.APIKey)

	signed := parts[0] + "." + parts[1]
	for name, forged := range map[string]string{
		"more scopes":    parts[0] + "." + segment(strings.Replace(string(claims), "webhooks", "admin", 1)) + "." + parts[2],
		"alg none":       segment(`{"alg":"none","typ":"JWT"}`) + "." + parts[1] + ".",
		"no signature":   signed + ".",
		"an empty key":   signed + "." + segment(string(hmacOf("", signed))),
		"another node's": hasty.admin(t).token("").Token,
		"a console link": token.ConsoleURL[strings.LastIndexAny(token.ConsoleURL, "=#/")+1:],
	} {
		equal(t, "the status with "+name, shop.bearing(forged).get("/webhooks").status, 401)
	}
	shop.bearing(token.Token).get("/webhooks").is(200)
}

func (c *caller) awaitAccess(status int) {
	c.t.Helper()
	rig.Eventually(c.t, "the credentials of "+c.Username+" to get a "+encode(status), func() bool { return c.get("/webhooks").status == status })
}

func TestTokenDies(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(shop *caller, key string){
		"with its key":     func(shop *caller, key string) { shop.admin().delete(key).is(200) },
		"with its account": func(shop *caller, _ string) { shop.admin().delete("/accounts/" + shop.Username).is(200) },
		"with the password": func(shop *caller, _ string) {
			rig.Output(shop.t, shop.node.Command("account", "passwd", shop.Username))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := steady.shop(t)
			partner, key := shop.newKey("partner")
			bearer := shop.bearing(partner.token("").Token)
			bearer.get("/webhooks").is(200)
			end(shop, key)
			bearer.awaitAccess(401)
		})
	}
	t.Run("of age", func(t *testing.T) {
		t.Parallel()
		admin := steady.admin(t)
		token := admin.token(`{"TtlSeconds":2}`)
		admin.bearing(token.Token).awaitAccess(401)
		if early := time.Until(token.ExpiresAt); early > 0 {
			t.Errorf("the token was refused %v early", early)
		}
	})
}
