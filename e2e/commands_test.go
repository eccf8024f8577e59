package e2e_test

import (
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestAccountAndKeyCommandsBesideARunningServer(t *testing.T) {
	t.Parallel()
	admin, name := steady.admin(t), unique("Shop")
	waggle := func(args ...string) string { return rig.Output(t, admin.node.Command(args...)) }
	refused := func(word string, args ...string) {
		t.Helper()
		result := rig.Run(t, admin.node.Command(args...))
		if result.ExitCode == 0 || result.Stdout != "" {
			t.Errorf("%v: %+v", args, result)
		}
		holds(t, result.Stderr, word)
	}

	created := waggle("account", "create", name, "--scopes", "webhooks,publish", "--json")
	shop := admin.as(decode[api.Credentials](t, []byte(created)))
	shop.awaitAccess(200)
	shop.publish(1)
	refused(name, "account", "create", name)
	holds(t, waggle("account", "list"), name, "admin")

	key := decode[api.Key](t, []byte(waggle("key", "create", name, "--holder", "partner", "--api-key", "the-partners-own-key", "--json")))
	partner := admin.as(api.Credentials{Username: name, Password: shop.Password, APIKey: "the-partners-own-key"})
	partner.awaitAccess(200)
	partner.get("/events").is(403)
	h := partner.hook()
	keys := waggle("key", "list", name)
	holds(t, keys, key.ID, "partner", "owner")
	lacks(t, "the list", keys, partner.APIKey, shop.APIKey)
	refused("nobody", "key", "create", "nobody", "--holder", "partner")

	waggle("key", "revoke", name, key.ID)
	partner.awaitAccess(401)
	id := shop.publish(2)[0]
	equal(t, "who waits", fetch[api.EventDetail](shop, "/events/"+id).Waiting, []api.Wait{{WebhookID: h.ID, URL: h.URI, Reason: api.WaitPaused}})

	waggle("account", "passwd", name, "--password", "neues:Paßwort")
	shop.awaitAccess(401)
	shop = admin.as(api.Credentials{Username: name, Password: "neues:Paßwort", APIKey: shop.APIKey})
	shop.get("/webhooks").is(200)

	waggle("account", "delete", name)
	shop.awaitAccess(401)
	equal(t, "requests after the key was revoked", len(h.Requests()), 0)
}

func TestAccountCommandWithoutAServer(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	who := api.Credentials{Username: "Admin", Password: "given password", APIKey: "given-key-of-billbee"}
	created := rig.Output(t, command(t, config, "account", "create", who.Username, "--password", who.Password, "--api-key", who.APIKey, "--json"))
	equal(t, "the credentials", decode[api.Credentials](t, []byte(created)), who)

	node := rig.StartWith(t, config)
	stranger(t, node.Process).as(who).get("/webhooks").is(200)
	equal(t, "the new admin's name", node.Admin.Username, "admin-2")
	adminOf(t, node.Process).get("/accounts").is(200, who.Username)
	stranger(t, node.Process).as(who).get("/accounts").is(403)
}
