package console_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

func TestTheFormPreviewsAConditionAndShowsAMistypedPath(t *testing.T) {
	s, b := newBrowser(t, "de")
	s.publish(`{"OrderNumber":"10001","Seller":{"ShopId":7},"Customer":{"Name":"Anna","Email":"anna@example.com"}}`)
	b.enter(s)
	b.open("/webhooks/new")
	b.fill("WebHookUri", s.receiver.URL)
	b.click("#condition summary")
	b.fill("Where", `{"Seller.ShopId": {"Above": 1}}`)
	b.await("#sample", "Schreiben Sie ein JSON-Objekt")
	b.set("Where", `{"Seller.ShopId": 7}`)
	b.fill("Omit", "Customer.Emial")
	b.await("#sample", "Der Pfad Customer.Emial kommt in den neuesten Ereignissen nicht vor")
	holds(t, b.text("#sample"), "anna@example.com")
	b.fill("Omit", "\ncustomer.email")
	rig.Eventually(t, "the address to go from the preview", func() bool { return !strings.Contains(b.text("#sample"), "anna@") })
	b.follow("#save")

	webhooks, err := s.Webhooks(t.Context())
	rig.Check(t, err)
	w := webhooks[0]
	equal(t, "the webhook", fmt.Sprint(w.Where, w.Only, w.Omit), `{"Seller.ShopId":7} [] [Customer.Emial customer.email]`)
	b.open("/events/" + s.publish(`{"Seller":{"ShopId":8}}`))
	holds(t, b.text("#skipped"), "Die Bedingung des Webhooks trifft auf dieses Ereignis nicht zu.")
	b.open("/webhooks/" + w.ID)

	b.open("/webhooks/" + w.ID + "/edit")
	b.set("Omit", "")
	b.follow("#save")
	w = s.stored(w.ID)
	equal(t, "the webhook after the edit", fmt.Sprint(w.Where, w.Omit), `{"Seller.ShopId":7} []`)
}

func TestAMerchantSetsAGrantThatThePartnerCanOnlyRead(t *testing.T) {
	s := newShop(t)
	const name, edit = "DHL/Köln", "/partners/edit?Name=DHL%2FK%C3%B6ln"
	merchant := s.visitor()
	merchant.post("/partners/new", "Name", name, "Where", "{State: 3}").is(400, "Condition", "not valid JSON")
	merchant.post("/partners/new", "Name", name, "Patterns", "order.*", "Where", `{"State":3}`, "Omit", "Email\r\nPhone, Street\r\n", "MaxWebhooks", "2").
		is(200, "Saved.", "Limited", "0 of 2", "None yet.")
	merchant.post("/partners/new", "Name", name).is(409, "already")
	key, err := s.node.Client().CreateKey(t.Context(), s.Username, api.KeyRequest{Holder: name})
	rig.Check(t, err)
	stored := func() string {
		holders, err := s.Holders(t.Context())
		rig.Check(t, err)
		h := holders[0]
		return fmt.Sprint(h.Filters, h.Where, h.Omit, h.MaxWebhooks, h.Since.Equal(*h.FirstKeyAt))
	}
	equal(t, "the grant", stored(), `[order.*] {"State":3} [Email Phone Street] 2 true`)
	merchant.post(edit, "Omit", "Email", "Since", "2020-01-01T00:00").is(200, "Saved.")
	equal(t, "the grant with emptied inputs", stored(), `[*] {} [Email] 100 false`)
	merchant.post(edit, "Omit", "Email").is(200, "Saved.")
	equal(t, "the grant from the first key", stored(), `[*] {} [Email] 100 true`)

	partner := s.stranger()
	partner.signIn(api.Credentials{Username: s.Username, Password: s.Password, APIKey: key.APIKey}).is(200)
	lacks(t, partner.get("/partners").is(200, "Your grant", "Email").body, "/partners/edit", ">owner<")
	partner.post(edit).is(403)
}

func TestTheScopeReadIsOfferedNothingThatItCannotDo(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	pages := s.everyPage("text", `"text"`)
	reader := s.visitor(api.ScopeRead)
	for _, path := range []string{"/", "/webhooks", "/deliveries", "/events", "/partners", "/alerts", "/secrets", "/sources"} {
		reader.get(path).is(200)
	}
	changes := regexp.MustCompile(`method="post" action="[^"]*"|(href|formaction)="[^"]*/(new|edit|replay|skip|retry|cancel|erase)\b`)
	for path := range pages {
		page := reader.get(path)
		for _, offer := range changes.FindAllString(page.body, -1) {
			if !strings.Contains(offer, "/sign-out") {
				t.Errorf("%s offers %s", path, offer)
			}
		}
	}
	eachRoute(func(route handlers.Route, path string) {
		if route.Method == http.MethodPost && !strings.HasPrefix(path, "/sign-") {
			reader.post(path).is(403)
		}
	})
}
