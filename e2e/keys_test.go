package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// expiringKey returns a caller with one more key of the same account, which expires at a time.
func (c *caller) expiringKey(holder string, at time.Time, scopes ...string) *caller {
	c.t.Helper()
	keys := "/accounts/" + c.Username + "/keys"
	key := read[api.Key](c.admin().post(keys, encode(api.KeyRequest{Holder: holder, Scopes: scopes, ExpiresAt: at})).is(200))
	return c.as(api.Credentials{Username: c.Username, Password: c.Password, APIKey: key.APIKey})
}

// newestKey returns the key of the caller's account that was made last.
func (c *caller) newestKey() api.Key {
	c.t.Helper()
	return list[api.Key](c.admin(), "/accounts/"+c.Username+"/keys")[0]
}

func (c *caller) awaitUseOfNewestKey() time.Time {
	c.t.Helper()
	rig.Eventually(c.t, "LastUsedAt", func() bool { return c.newestKey().LastUsedAt != nil })
	return *c.newestKey().LastUsedAt
}

func TestKeysShowTheirLastUse(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("partner")
	equal(t, "LastUsedAt of a new key", partner.newestKey().LastUsedAt, nil)
	guessed, _ := steady.shop(t).newKey("partner")
	guessed.as(api.Credentials{Username: guessed.Username, Password: "wrong", APIKey: guessed.APIKey}).get("/webhooks").is(401)

	before := time.Now().Truncate(time.Millisecond)
	token := partner.token("").Token
	first := partner.awaitUseOfNewestKey()
	if first.Before(before) || first.After(time.Now()) {
		t.Errorf("LastUsedAt is %v, and the call came after %v", first, before)
	}
	equal(t, "LastUsedAt after a wrong password", guessed.newestKey().LastUsedAt, nil)

	// Another key's use is stored after this one's would have been.
	partner.bearing(token).get("/webhooks").is(200)
	guessed.get("/webhooks").is(200)
	guessed.awaitUseOfNewestKey()
	if time.Since(first) < time.Minute {
		equal(t, "LastUsedAt after a use in the same minute", *partner.newestKey().LastUsedAt, first)
	}
}

func TestAnExpiredKeyEndsWithItsTokens(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	keys := "/accounts/" + shop.Username + "/keys"
	shop.admin().post(keys, `{"Holder":"partner","ExpiresAt":"2020-01-01"}`).is(400, "ExpiresAt", "has passed")
	shop.admin().post(keys, `{"Holder":"partner","ExpiresAt":""}`).is(400, "ExpiresAt", "empty")
	// This is the greatest time of .NET, west of Greenwich.
	shop.admin().post(keys, `{"Holder":"far","ExpiresAt":"9999-12-31T23:59:59.9999999-05:00"}`).is(200)
	shop.admin().get(keys).is(200, `"ExpiresAt":"9999-12-31T23:59:59.999Z"`)
	lasting, lastingPath := shop.newKey("partner")
	theirs := lasting.hook()

	end := time.Now().Add(5 * time.Second).Truncate(time.Second).UTC()
	partner := shop.expiringKey("partner", end)
	token := partner.token(`{"TtlSeconds":3600}`)
	equal(t, "the token's ExpiresAt", token.ExpiresAt, end)
	equal(t, "the key's ExpiresAt", *partner.newestKey().ExpiresAt, end)
	bearer := partner.bearing(token.Token)
	// These calls have the node remember the credentials beyond the key's end.
	time.Sleep(time.Until(end.Add(-time.Second)))
	for _, c := range []*caller{partner, bearer} {
		if a := c.get("/webhooks"); time.Now().Before(end) {
			a.is(200)
		}
	}
	time.Sleep(time.Until(end))
	partner.get("/webhooks").is(401, "expired at "+end.Format(time.RFC3339))
	bearer.get("/webhooks").is(401)
	guess := partner.as(api.Credentials{Username: partner.Username, Password: "wrong", APIKey: partner.APIKey})
	lacks(t, "the answer to a wrong password", guess.get("/webhooks").is(401).body, "expired")

	shop.admin().delete(lastingPath).is(200)
	equal(t, "IsPaused with only an expired key left", fetch[api.Webhook](shop, theirs.path).IsPaused, true)
}

func TestKeysThatReachAllAccounts(t *testing.T) {
	t.Parallel()
	node, admin := own(t)
	first := "/accounts/admin/keys/" + admin.newestKey().ID
	holds(t, node.Waggle("key", "create", "admin", "--holder", "on-call", "--scopes", "admin", "--expires-at", "90d"), "Expires")
	if left := time.Until(*admin.newestKey().ExpiresAt); left < 89*24*time.Hour || left > 90*24*time.Hour {
		t.Errorf("the key expires in %v", left)
	}
	holds(t, node.Waggle("key", "list", "admin"), "LAST USED", "EXPIRES", "never")
	other := admin.newAccount()
	other.expiringKey("on-call", time.Now().Add(time.Hour), "admin")
	admin.delete(first).is(409, "never expires")
	admin.delete("/accounts/admin").is(409, "never expires")

	short := strings.Repeat("ä", 15)
	for _, scope := range []string{"admin", "publish-any"} {
		scopes := `"Scopes":["` + scope + `"]`
		admin.post("/accounts/admin/keys", object(`"Holder":"erp"`, scopes, member("ApiKey", short+"  "))).is(400, "ApiKey", scope, "16 characters")
		admin.post("/accounts", object(`"Username":"erp"`, scopes, member("ApiKey", short))).is(400, "ApiKey", scope, "16 characters")
		admin.post("/accounts/admin/keys", object(`"Holder":"erp"`, scopes, member("ApiKey", short+scope[:1]))).is(200)
	}
	admin.post("/accounts/admin/keys", `{"Holder":"erp","Scopes":["publish"],"ApiKey":"short"}`).is(200)
	admin.delete(first).is(200)
}
