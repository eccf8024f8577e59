package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestPuttingAnAccountTwiceChangesNothing(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, steady.get(t))
	name := unique("Müller")
	path := "/accounts/" + name
	settings := `{"Password":"first password","MaxEventsPerSecond":50,"ApiKey":"the key","Scopes":["webhooks","publish"]}`
	admin.get(path).is(404, "no account")

	created := read[api.ProvisionedAccount](admin.put(path, settings).is(200))
	want := api.Account{Username: name, MaxEventsPerSecond: 50, CreatedAt: created.CreatedAt}
	equal(t, "the new account", created, api.ProvisionedAccount{Account: want, Created: true, Password: "first password", APIKey: "the key"})
	shop := admin.as(api.Credentials{Username: name, Password: "first password", APIKey: "the key"})
	bearer := shop.bearing(shop.token(`{}`).Token)

	for _, body := range []string{settings, `{}`} {
		equal(t, "the answer to "+body, read[api.ProvisionedAccount](admin.put(strings.ToUpper(path), body).is(200)), api.ProvisionedAccount{Account: want})
	}
	admin.put(path, `{"Password":"second password","ApiKey":"another key"}`).is(409, "nothing was changed")
	admin.put(path, `{"Scopes":["admin"]}`).is(409)
	admin.put(path, `{"MaxEventsPerSecond":-1}`).is(400, "MaxEventsPerSecond")
	equal(t, "the account", fetch[api.Account](admin, path), want)
	equal(t, "its keys", len(list[api.Key](admin, path+"/keys")), 1)

	// A change to the limit drops cached credentials, so the token is checked anew.
	admin.put(path, `{"Password":"first password","MaxEventsPerSecond":0}`).is(200, `"MaxEventsPerSecond":0`)
	bearer.get("/webhooks").is(200)

	admin.put(path, `{"Password":"second password"}`).is(200)
	bearer.get("/webhooks").is(401)
	shop.get("/webhooks").is(401)
	admin.as(api.Credentials{Username: name, Password: "second password", APIKey: "the key"}).get("/webhooks").is(200)
}

// allAtOnce makes the same call several times at once, and expects 200 for each.
func allAtOnce[T any](c *caller, method, path, body string) []T {
	c.t.Helper()
	answers := make([]answer, 4)
	errs := make([]error, len(answers))
	var calls sync.WaitGroup
	for i := range answers {
		calls.Go(func() { answers[i], errs[i] = c.try(method, api.Prefix+path, strings.NewReader(body)) })
	}
	calls.Wait()
	var values []T
	for i, a := range answers {
		rig.Check(c.t, errs[i])
		values = append(values, read[T](a.is(200)))
	}
	return values
}

func TestPutsAtTheSameTimeCreateOneAccount(t *testing.T) {
	t.Parallel()
	created := 0
	for _, account := range allAtOnce[api.ProvisionedAccount](adminOf(t, steady.get(t)), "PUT", "/accounts/"+unique("shop"), `{}`) {
		if account.Created {
			created++
		}
	}
	equal(t, "calls that created it", created, 1)
}

func TestAnAccountIsHeldToItsLimit(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	neighbour := steady.shop(t)
	limit := func(perSecond int) {
		shop.admin().put("/accounts/"+shop.Username, fmt.Sprintf(`{"MaxEventsPerSecond":%d}`, perSecond)).is(200)
	}
	shop.admin().put("/accounts/"+shop.Username, `{"Password":""}`).is(400, "Password: it is empty")
	const one = `{"Event":"order.updated","Data":{}}`
	many := "[" + strings.Repeat(one+",", 499) + one + "]"
	keyed := shop.with(api.HeaderIdempotencyKey, "many")
	keyed.post("/events", many).is(202)

	limit(2)
	// Repeats store nothing, so they cost nothing.
	keyed.post("/events", many).is(202, `"Repeated":500`)
	shop.post("/events", many).is(202)

	refused := shop.post("/events", `{"Event":"order.created","Data":{}}`).is(429, "limit of 2 events a second")
	if wait, _ := strconv.Atoi(refused.header.Get("Retry-After")); wait < 150 || wait > 250 {
		t.Errorf("a debt of 498 events at 2 a second gives Retry-After: %d", wait)
	}
	shop.admin().with(api.HeaderAccount, shop.Username).post("/events", one).is(429)
	shop.post("/sends", object(member("Url", rig.NewReceiver(t).URL), `"Payload":{}`)).is(429)
	shop.relay(shop.newSource("billbee", aSecret), aSecret, fromBillbee("first", `{"Action":"order.created"}`)).is(429)
	equal(t, "refused events that were stored", ids(shop, "/events?Event=order.created"), []string{})
	both := array(event("order.created", `{}`, member("Account", neighbour.Username)), event("order.created", `{}`, member("Account", shop.Username)))
	shop.admin().with(api.HeaderIdempotencyKey, "both").post("/events", both).is(429, "[1]: the account")
	equal(t, "the neighbour's events", len(ids(neighbour, "/events?Event=order.created")), 1)

	limit(0)
	shop.post("/events", one).is(202)
}

func TestRegisteringANameTwiceUpdatesOneWebhook(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	first := rig.NewReceiver(t)
	second := rig.NewReceiver(t)
	register := func(c *caller, name, uri string, members ...string) answer {
		return c.post("/webhooks", object(append(members, member("Name", name), member("WebHookUri", uri))...))
	}
	created := read[api.Webhook](register(shop, "Läger", first.URL, `"Filters":["article.*"]`).is(200))
	updated := read[api.Webhook](register(shop, " LÄGER", second.URL, `"Filters":["order.*"]`).is(200))
	equal(t, "the id", updated.ID, created.ID)
	equal(t, "the secret that is shown", updated.Secret, api.MaskedSecret)
	equal(t, "handshakes with the new URL", len(second.Handshakes()), 1)
	shop.publish(1)
	delivery := second.Wait(1)[0]
	equal(t, "the signature", delivery.Header.Get("ms-signature"), signBillbee(created.Secret, string(delivery.Body)))

	register(shop, "läger", second.URL, standard).is(400, "Format")
	register(shop, " ", second.URL).is(400, "Name")
	shop.put("/webhooks/"+created.ID, object(member("WebHookUri", second.URL))).is(200)
	equal(t, "the name after a PUT without one", fetch[api.Webhook](shop, "/webhooks/"+created.ID).Name, "LÄGER")

	// The owner sees the partner's webhook, but the name is the partner's own.
	partner, _ := shop.newKey("partner")
	theirs := read[api.Webhook](register(partner, "sync", first.URL).is(200))
	ours := read[api.Webhook](register(shop, "sync", first.URL).is(200))
	equal(t, "webhooks", len(fetch[[]api.Webhook](shop, "/webhooks")), 3)
	shop.patch("/webhooks/"+ours.ID, `{"Name":"läger"}`).is(409, "Name")
	shop.patch("/webhooks/"+theirs.ID, `{"Name":"läger"}`).is(200)
	shop.patch("/webhooks/"+theirs.ID, `{"Name":""}`).is(200, `"Name":""`)
	shop.delete("/webhooks/" + created.ID).is(200)
	shop.patch("/webhooks/"+ours.ID, `{"Name":"läger"}`).is(200)

	racing := allAtOnce[api.Webhook](shop, "POST", "/webhooks", object(member("Name", "race"), member("WebHookUri", first.URL)))
	for _, w := range racing {
		equal(t, "the id among calls at the same time", w.ID, racing[0].ID)
	}
}

func TestARepeatedRegistrationKeepsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	uri := member("WebHookUri", rig.NewReceiver(t).URL)
	register := func(members ...string) answer {
		return shop.post("/webhooks", object(append(members, uri, `"Name":"labels"`)...))
	}
	path := "/webhooks/" + read[api.Webhook](register().is(200)).ID
	shop.patch(path, `{"IsPaused":true,"Description":"Labels","Headers":{"X-Shop":"7"},"Properties":{"A":1}}`).is(200)
	before := fetch[api.Webhook](shop, path)

	register().is(200, "is paused, and stays so")
	equal(t, "the webhook", fetch[api.Webhook](shop, path), before)
	register(`"IsPaused":false`, `"Description":""`, `"Headers":{}`, `"Properties":{}`).is(200, `"IsPaused":false`, `"Description":""`, `"Headers":{}`, `"Properties":{}`)

	shop.post("/webhooks", `{"Name":"labels"}`).is(400, "WebHookUri")
	shop.post("/webhooks", object(uri, `"Nmae":"labels"`)).is(400, "did you mean Name?")
}

func TestNamesThatAPathCannotHoldAsTheyAre(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("DHL/Köln+Bonn")
	shop.put("/holders/"+url.PathEscape("dhl/köln+bonn"), `{"Omit":["TotalCost"]}`).is(200, `"Name":"DHL/Köln+Bonn"`, `"Keys":1`)
	partner.get("/holders/"+url.PathEscape("DHL/Köln+Bonn")).is(200, `"Withholds":true`)
	// Go's client would escape the |, which curl leaves as it is.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, shop.node.URL, nil)
	rig.Check(t, err)
	request.URL.Opaque = api.Prefix + "/holders/R|D%2Fowner"
	request.Header.Set("Authorization", "Bearer "+shop.token(`{}`).Token)
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	equal(t, "the status for a name that ends in another holder's", response.StatusCode, http.StatusNotFound)

	shop.admin().put("/accounts/a%2Fb", `{}`).is(400, "cannot hold : or /")
	shop.admin().put("/accounts/%2e%2e", `{}`).is(400, "cannot be . or ..")
}

func TestAPutTakesWhatItsGetGave(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, rig.Start(t).Process)
	for _, c := range []struct{ path, settings, name, value, edited string }{
		{"/accounts/Shop", `{"MaxEventsPerSecond":50}`, `"Shop"`, `"MaxEventsPerSecond":50`, `"MaxEventsPerSecond":60`},
		{"/holders/Parcels", `{"Omit":["TotalCost"],"AlertTo":"a@example.com"}`, `"Parcels"`, `"Omit":["TotalCost"]`, `"Omit":["Buyer"]`},
		{"/event-types/invoice.paid", `{"Display":"Paid"}`, `"invoice.paid"`, `"Display":"Paid"`, `"Display":"Settled"`},
	} {
		stored := func() string {
			// An event type is only read in a list, whose items are what the PUT answers.
			if strings.HasPrefix(c.path, "/event-types") {
				return admin.put(c.path, c.settings).is(200).body
			}
			return admin.get(c.path).is(200).body
		}
		admin.put(c.path, c.settings).is(200)
		before := stored()
		admin.put(c.path, before).is(200)
		equal(t, c.path+" after it was sent back", stored(), before)

		admin.put(c.path, strings.Replace(before, c.name, `"other"`, 1)).is(400, "cannot rename")
		admin.put(c.path, strings.Replace(before, "{", `{"Colour":"red",`, 1)).is(400, "Colour is an unknown member")
		admin.put(c.path, strings.Replace(before, c.value, c.edited, 1)).is(200, c.edited)
	}
}
