package console_test

import (
	"net/url"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestRepairingAPartnerForAllItsMerchants(t *testing.T) {
	s := newShop(t)
	other := shop{Account: s.node.NewAccount(), t: t, node: s.node, receiver: s.receiver}
	s.receiver.Answer(rig.Status(500))
	for _, merchant := range []shop{s, other} {
		merchant.webhook(api.WebhookRequest{Name: "parcels"})
		merchant.publish(`{}`)
	}
	failed := s.deliveries(api.Failed, 1)[0]
	other.deliveries(api.Failed, 1)

	admin := s.stranger()
	overview := admin.signIn(s.node.Admin).is(200, "The whole gateway", s.receiver.URL, "2 accounts", "2 deliveries failed for good", "128 of 128")
	lacks(t, s.visitor().get("/").body, "The whole gateway", other.Username, "/console/all")
	origin := "Origin=" + url.QueryEscape(s.receiver.URL)
	admin.get("/all?State=failing&"+origin).is(200, s.Username, other.Username, "parcels")
	admin.get("/all/deliveries?State=failed&"+origin).is(200, s.Username, other.Username)
	admin.get("/all?Origin=partner.example").is(400, "scheme and host", `value="partner.example" aria-invalid`)

	s.receiver.Answer(rig.Status(200))
	preview := admin.get(overview.find(`href="/console(/all/deliveries/retry[^"]*)"`)).is(200, "2 deliveries would be tried again.")
	admin.confirm(preview).is(200, "2 deliveries are queued")
	other.deliveries(api.Delivered, 1)
	admin.await("/", "No receiver fails")

	admin.get("/all/find?Id=10001").is(400, "32 hex digits")
	found := admin.get("/all/find?Id="+failed.ID).is(200, "A delivery", s.Username)
	admin.post(found.find(`action="/console([^"]*/visit)"`), "Next", found.find(`name="Next" value="([^"]*)"`)).is(200, "You are looking into", failed.ID)
}

func TestLimitingAnAccount(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	v := s.visitor()
	path := "/accounts/" + s.Username
	v.post(path+"/limit", "MaxEventsPerSecond", "-1").is(400, "aria-invalid")
	v.post(path+"/limit", "MaxEventsPerSecond", "25").is(200, `name="MaxEventsPerSecond" value="25"`)
	v.post(path+"/limit", "MaxEventsPerSecond", "").is(200, `name="MaxEventsPerSecond" value=""`)
}
