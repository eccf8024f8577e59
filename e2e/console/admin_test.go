package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestManagingAnAccount(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	const name, path = "Müller & Söhne #1?", "/accounts/M%C3%BCller%20&%20S%C3%B6hne%20%231%3F"
	v := s.visitor()
	made := v.post("/accounts", "Username", name, "Scopes", "webhooks", "Scopes", "publish").is(200)
	owner := api.Credentials{Username: name, Password: made.find(`id="password">([^<]+)`), APIKey: made.find(`id="key">([^<]+)`)}
	v.post("/accounts", "Username", strings.ToUpper(name), "Scopes", "webhooks").is(409, "already")
	v.get("/accounts?Search=söhne").is(200, `href="/console`+path+`"`)

	// What an admin does while looking into an account happens there.
	v.post(path+"/visit").is(200, "You are looking into the account "+name)
	v.post("/webhooks/new", "WebHookUri", s.receiver.URL, "Filters", "*", "Description", "Their shop").is(200)
	s.stranger().signIn(owner, "Next", "/console/webhooks").is(200, "Their shop")
	v.post("/leave").is(200)
	lacks(t, v.get("/webhooks").body, "Their shop", "You are looking into")

	partner := owner
	v.post(path, "Holder", "partner").is(400, "Choose at least one scope.")
	partner.APIKey = v.post(path, "Holder", "partner", "Scopes", "webhooks").is(200).find(`id="key">([^<]+)`)
	s.stranger().signIn(partner).is(200, "No webhooks yet")
	v.post(v.get(path).find(`(?s)>partner<.*?action="/console([^"]*/revoke)"`)).is(200, "The key is revoked.")
	s.stranger().signIn(partner).is(401)

	renewed := owner
	renewed.Password = v.post(path + "/password").is(200).find(`id="password">([^<]+)`)
	s.stranger().signIn(owner).is(401)
	s.stranger().signIn(renewed).is(200)

	// A form for an account that has gone meanwhile does not land in the admin's own.
	colleague := s.visitor()
	colleague.post(path + "/visit").is(200)
	v.post(path + "/visit").is(200)
	lacks(t, v.post(path+"/delete").is(200, "Deleted.").body, name)
	colleague.post("/sources", "Name", "billbee", "Secret", "secret").is(404)
	colleague.get("/sources").is(200, "No relay sources")
}

func TestTheLastAdminKeyStays(t *testing.T) {
	s := newShop(t)
	v := s.stranger().with("Accept-Language", "de")
	v.signIn(s.node.Admin).is(200)
	revoke := v.get("/accounts/admin").find(`action="/console([^"]*/revoke)"`)
	v.post(revoke).is(409, "Dies ist der letzte")
	v.post("/accounts/admin/delete").is(409, "hat den letzten")
}

func TestEventTypesAndNamedSecrets(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	v := s.visitor()
	v.post("/event-types/new", "Name", "invoice paid", "Description", "Kept").is(400, "is not a name", "Kept")
	v.post("/event-types/new", "Name", "Invoice.Paid", "Description", "100% paid", "Example", "{\r\n\"Sum\": 1.50}").is(200, "invoice.paid", "100% paid")
	v.with("Accept-Language", "de").post("/event-types/new", "Name", "invoice.paid").is(409, "Es gibt bereits einen Ereignistyp", `value="invoice.paid" aria-invalid`)
	w := s.webhook(api.WebhookRequest{Description: "Bookkeeping", Filters: api.List{"invoice.paid"}})
	v.post("/webhooks/"+w.ID+"/test", "Event", "invoice.paid").is(200, "The test arrived")
	holds(t, string(s.receiver.Wait(1)[0].Body), `"Sum":1.50`)
	remove := v.get("/event-types/edit?Name=invoice.paid").is(200, "100% paid").find(`action="/console(/event-types/delete[^"]*)"`)
	v.post(remove).is(409, "Bookkeeping", s.Username, "change or delete that webhook first")
	rig.Check(t, s.DeleteWebhook(t.Context(), w.ID))
	lacks(t, v.post(remove).is(200).body, "invoice.paid")
	v.post("/event-types/edit", "Name", "invoice.paid", "Description", "Typed").is(404, "deleted meanwhile", "Typed")

	lacks(t, v.post("/secrets", "Name", "no name", "Value", "hush-hush").is(400).body, "hush-hush")
	list := v.post("/secrets", "Name", "chat", "Value", "hush-hush", "Module", "R&D").is(200, "chat", "R&D")
	lacks(t, list.body, "hush-hush")
	v.post(list.find(`action="/console(/secrets/delete[^"]*)"`)).is(200, "No named secrets")
}

func TestRelaySources(t *testing.T) {
	s := newShop(t)
	secret := strings.Repeat("s", 32)
	// Without the scope webhooks there is no overview.
	v := s.visitor(api.ScopePublish)
	v.get("/").is(200, "No relay sources")
	list := v.post("/sources", "Name", "billbee", "Secret", secret).is(200, "Nothing received yet")
	lacks(t, list.body, secret)

	// Another account stands in for Billbee.
	billbee := s.node.NewAccount()
	deliver := func(secret string) {
		w, err := billbee.CreateWebhook(t.Context(), api.WebhookRequest{URI: list.find(`id="url-0">([^<]+)`), Secret: secret})
		rig.Check(t, err)
		_, err = billbee.TestWebhook(t.Context(), w.ID, api.TestRequest{Event: "order.created"})
		rig.Check(t, err)
	}
	deliver(strings.Repeat("x", 32))
	v.get("/sources").is(200, "Refusing", "does not match")
	owner := s.visitor()
	owner.get("/").is(200, "The relay source billbee refused", "does not match")
	owner.await("/alerts", "A relay source refused a delivery")
	deliver(secret)
	lacks(t, owner.get("/").body, "Needs attention")
	v.get("/sources").is(200, "Receiving")
	v.post(list.find(`action="/console(/sources/delete[^"]*)"`)).is(200, "No relay sources")
}

func TestAlerts(t *testing.T) {
	t.Parallel()
	channel := rig.NewReceiver(t)
	node := rig.Start(t, "--retry-schedule", "50ms", "--alert-url", channel.URL)
	s := shop{Account: node.NewAccount(), t: t, node: node, receiver: rig.NewReceiver(t)}
	s.receiver.Answer(rig.Status(http.StatusGone))
	s.webhook(api.WebhookRequest{Description: "Closed branch"})
	s.publish(`{}`)
	channel.Wait(1)

	s.visitor().with("Accept-Language", "de").get("/alerts").is(200, "sein Webhook wurde pausiert")
	admin := s.stranger()
	lacks(t, admin.signIn(node.Admin).is(200, "The whole gateway", "1 paused").body, "Alerts reach nobody")
	admin.post("/alerts/test").is(200, "Every channel took the test alert.")
	channel.Answer(rig.Status(500))
	alerts := admin.post("/alerts/test").is(200, "The test failed")
	admin.post(alerts.find(`action="/console([^"]*/visit[^"]*)"`)).is(200, "Closed branch", "You are looking into")

	s.webhook(api.WebhookRequest{Description: "Second branch"})
	s.publish(`{}`)
	admin.await("/alerts", "Not sent to the alert URL:").is(200, "500")
}
