package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// actions returns those of the entries that a query finds, newest first.
func (c *caller) actions(query string) string {
	c.t.Helper()
	var actions []string
	for _, e := range list[api.AuditEntry](c, "/audit?"+query) {
		actions = append(actions, string(e.Action))
	}
	return strings.Join(actions, " ")
}

func TestWhoSeesWhatOfTheAuditTrail(t *testing.T) {
	t.Parallel()
	shop, other := steady.shop(t), steady.shop(t)
	admin := shop.admin()
	partner, _ := shop.newKey("partner")
	bearer := partner.bearing(partner.token("").Token)
	// The next entry gets a millisecond of its own.
	time.Sleep(2 * time.Millisecond)
	h := bearer.hook()
	partner.delete("/webhooks/0123").is(404)
	const all = "webhook.create token.create key.create account.create"

	entries := list[api.AuditEntry](shop, "/audit")
	equal(t, "the account's trail", shop.actions(""), all)
	equal(t, "the newest entry", entries[0], api.AuditEntry{
		ID: entries[0].ID, CreatedAt: entries[0].CreatedAt, Account: shop.Username, Via: api.ViaAPI, KeyID: shop.newestKey().ID,
		KeyAccount: shop.Username, Holder: "partner", Address: "127.0.0.1", Action: api.ActionWebhookCreate, Object: h.ID, Detail: "Format=billbee",
	})
	equal(t, "the admin's address as a tenant sees it", entries[2].Address, "")
	partner.get("/audit").is(403)
	other.get("/audit?Account="+shop.Username).is(403, "Account")
	equal(t, "another account's search", other.actions("Object="+h.ID), "")
	equal(t, "an admin who acts for another account", admin.with(api.HeaderAccount, other.Username).actions(""), "account.create")

	for query, want := range map[string]string{
		"Action=KEY":                           "key.create",
		"Action=token.create":                  "token.create",
		"Object=" + strings.ToUpper(h.ID):      "webhook.create",
		"Holder=PARTNER":                       "webhook.create token.create",
		"KeyId=" + entries[0].KeyID:            "webhook.create token.create",
		"After=" + entries[1].ID + "&Limit=1":  "key.create",
		"Since=" + stamp(entries[0].CreatedAt): "webhook.create",
		"Until=" + stamp(entries[3].CreatedAt): "account.create",
	} {
		equal(t, query, shop.actions(query), want)
	}
	shop.get("/audit?Action=key.delete").is(400, "Action", "key.revoke")
	lacks(t, "a refusal", shop.get("/audit?KeyId="+partner.APIKey).is(400, "KeyId").body, partner.APIKey)

	// The trail outlives its account, and is not handed to the next one with that name.
	admin.delete("/accounts/" + shop.Username).is(200)
	request := api.AccountRequest{Username: shop.Username, Scopes: api.List{"webhooks", "publish"}}
	successor := admin.as(read[api.Credentials](admin.post("/accounts", encode(request)).is(200)))
	equal(t, "the successor's trail", successor.actions(""), "account.create")
	equal(t, "the admin's view", admin.actions("Account="+strings.ToUpper(shop.Username)), "account.create account.delete "+all)
}

func TestCommandsAndSignInLinksAreAudited(t *testing.T) {
	t.Parallel()
	node, admin := own(t, "--trusted-proxies", "127.0.0.1", "--retention", "1s")
	node.Waggle("account", "create", "shop")
	key := decode[api.Key](t, []byte(node.Waggle("key", "create", "shop", "--holder", "partner", "--json")))
	node.Waggle("key", "revoke", "shop", key.ID)
	node.Waggle("account", "passwd", "shop")
	node.Waggle("account", "delete", "shop")
	equal(t, "the commands' entries", admin.actions("Account=shop"), "account.delete account.update key.revoke key.create account.create")
	for _, e := range list[api.AuditEntry](admin, "/audit") {
		equal(t, "who made "+string(e.Action), []string{string(e.Via), e.KeyID, e.Holder, e.Address}, []string{"database", "", "", ""})
	}
	equal(t, "the first start", admin.actions("Account=admin"), "account.create")

	_, ticket, _ := strings.Cut(admin.token("").ConsoleURL, "ticket=")
	browser := stranger(t, node.Process).with("X-Forwarded-For", "203.0.113.7")
	cookie, _, _ := strings.Cut(browser.call(http.MethodGet, "/console/enter?ticket="+ticket, "").header.Get("Set-Cookie"), ";")
	for range 2 {
		browser.with("Cookie", cookie).call(http.MethodGet, "/console/enter", "")
	}
	listed := node.Waggle("audit", "--action", "session", "--since", "1h")
	holds(t, listed, "session.start", "console", "203.0.113.7")
	equal(t, "the lines for a link that was followed twice", strings.Count(listed, "session.start"), 1)
	holds(t, node.Waggle("audit", "--of", "shop", "--object", key.ID), "key.revoke", "Holder=partner")

	// Retention removes an entry of more than a year ago, and none for the sake of --retention.
	_, err := openDatabase(t, node).ExecContext(t.Context(), "UPDATE audit SET id = ? WHERE action = 'key.create'", []byte("\x00 a long time ago")[:16])
	rig.Check(t, err)
	rig.Eventually(t, "retention", func() bool { return admin.actions("Action=key.create") == "" })
	equal(t, "what is left", admin.actions("Account=shop"), "account.delete account.update key.revoke account.create")
}
