package e2e_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

// auditWalk makes one change after another, and checks the entry that each leaves.
type auditWalk struct {
	t *testing.T
	// by is an admin who acts for the shop.
	admin, shop, by *caller
	via             api.Via
	// walked has the routes that were called, and last the id of the newest entry.
	walked map[string]bool
	last   string
}

// change is a call to a route. values fill the path's parameters in turn.
type change struct {
	route  string
	values []string
	body   string
}

func to(route string, values ...string) change { return change{route: route, values: values} }

func (c change) with(body string) change {
	c.body = body
	return c
}

// withForm takes pairs of a name and a value.
func (c change) withForm(fields ...string) change {
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return c.with(form.Encode())
}

// fresh returns the entries since it was last called, newest first.
func (w *auditWalk) fresh() []api.AuditEntry {
	entries := list[api.AuditEntry](w.admin, "/audit")
	count := slices.IndexFunc(entries, func(e api.AuditEntry) bool { return e.ID == w.last })
	w.last = entries[0].ID
	if count < 0 {
		return entries
	}
	return entries[:count]
}

func (w *auditWalk) call(c change) (answer, []api.AuditEntry) {
	w.t.Helper()
	method, path, _ := strings.Cut(c.route, " ")
	if w.via == api.ViaAPI {
		path = api.Prefix + path
	} else {
		path = "/console" + path
	}
	w.walked[method+" "+path] = true
	for _, value := range c.values {
		path = strings.Replace(path, pathParameter.FindString(path), value, 1)
	}
	w.fresh()
	a := w.by.call(method, path, c.body)
	if strings.Contains(a.body, `id="preview"`) {
		equal(w.t, "the entries of the preview "+a.call, w.fresh(), []api.AuditEntry{})
		a = w.by.call(method, path, confirmation(a.body))
	}
	if a.status >= 400 {
		w.t.Fatal(a)
	}
	return a, w.fresh()
}

// confirmation returns the form that the button of a preview posts.
func confirmation(page string) string {
	form := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	return form.Encode()
}

// leaves expects a change to leave one entry, with this action and, unless that is empty, this object.
func (w *auditWalk) leaves(c change, action api.Action, object string) (answer, api.AuditEntry) {
	w.t.Helper()
	a, entries := w.call(c)
	if len(entries) != 1 {
		w.t.Fatalf("%s left %+v, want one %s", a, entries, action)
	}
	e := entries[0]
	if e.Action != action || object != "" && e.Object != object {
		w.t.Errorf("%s left %+v, want %s of %q", a.call, e, action, object)
	}
	if e.Via != w.via || e.KeyAccount != "admin" || e.Holder != "on-call" || e.KeyID == "" || e.Address != "127.0.0.1" {
		w.t.Errorf("%s names the wrong caller: %+v", a.call, e)
	}
	return a, e
}

// inShop is leaves for a change to the shop's account.
func (w *auditWalk) inShop(c change, action api.Action, object string) (answer, api.AuditEntry) {
	w.t.Helper()
	a, e := w.leaves(c, action, object)
	equal(w.t, "the account of "+a.call, e.Account, w.shop.Username)
	return a, e
}

func (w *auditWalk) leavesNothing(c change) {
	w.t.Helper()
	if a, entries := w.call(c); len(entries) > 0 {
		w.t.Errorf("%s left %+v", a.call, entries)
	}
}

// failingBatch returns a webhook of the shop that has a pending delivery of two events, and their ids.
func (w *auditWalk) failingBatch() (h *hook, delivery string, events []string) {
	h = w.shop.hook()
	h.Answer(rig.Status(500))
	events = w.shop.publish(1, 2)
	delivery = w.shop.awaitDelivery(idOf(h.Wait(1)[0]), api.Pending, 1).ID
	return h, delivery, events
}

func TestEveryChangingRouteIsAudited(t *testing.T) {
	t.Parallel()
	_, admin := own(t, "--retry-schedule", "1h,1h,1h", "--alert-url", rig.NewReceiver(t).URL)
	onCall, _ := admin.newKey("on-call", "admin")
	w := &auditWalk{t: t, admin: admin, walked: map[string]bool{}}

	w.shop = admin.newAccount("webhooks", "publish")
	w.via = api.ViaAPI
	w.by = onCall.with(api.HeaderAccount, w.shop.Username)
	secrets := w.walkTheAPI()

	w.shop = admin.newAccount("webhooks", "publish")
	w.via = api.ViaConsole
	w.by = stranger(t, admin.node).with("Content-Type", "application/x-www-form-urlencoded")
	w.walkTheConsole(onCall.Credentials)

	for _, route := range slices.Concat(handlers.Routes(), handlers.ConsoleRoutes()) {
		name := route.Method + " " + route.Path
		// What the relay takes is a publish.
		if route.Method != http.MethodGet && !route.Public && !w.walked[name] {
			t.Errorf("%s is not in this test: add it to the walk, with the entry that it leaves", name)
		}
	}
	trail := admin.get("/audit?Limit=500").is(200).body
	lacks(t, "the audit trail", trail, append(secrets, aSecret, onCall.APIKey, onCall.Password, "in-the-path", "in-a-header", "in-the-data")...)
}

// walkTheAPI returns the secrets that it was shown.
func (w *auditWalk) walkTheAPI() (secrets []string) {
	receiver := rig.NewReceiver(w.t)
	uri := member("WebHookUri", receiver.URL+"/in-the-path")
	a, e := w.inShop(to("POST /webhooks").with(object(uri, member("Secret", aSecret))), api.ActionWebhookCreate, "")
	id := read[api.Webhook](a).ID
	equal(w.t, "the object", e.Object, id)
	_, e = w.inShop(to("PUT /webhooks/:id", id).with(object(uri, `"Headers":{"X-Token":"in-a-header"}`)), api.ActionWebhookUpdate, id)
	equal(w.t, "the detail of a PUT", e.Detail, "Headers")
	_, e = w.inShop(to("PATCH /webhooks/:id", id).with(object(member("WebHookUri", receiver.URL+"/in-the-path-2"), `"IsPaused":true`)), api.ActionWebhookUpdate, id)
	equal(w.t, "the detail of a PATCH", e.Detail, "WebHookUri IsPaused=true")
	w.inShop(to("POST /webhooks/:id/test", id), api.ActionWebhookTest, id)
	a, _ = w.inShop(to("POST /webhooks/:id/secret", id), api.ActionWebhookSecret, id)
	secrets = append(secrets, read[api.NewSecret](a).Secret)
	w.inShop(to("DELETE /webhooks/:id", id), api.ActionWebhookDelete, id)
	_, e = w.inShop(to("POST /webhooks").with(object(uri, `"Name":"erp"`)), api.ActionWebhookCreate, "")
	w.inShop(to("POST /webhooks").with(object(uri, `"Name":"erp","Description":"again"`)), api.ActionWebhookUpdate, e.Object)
	w.inShop(to("DELETE /webhooks/:id", e.Object), api.ActionWebhookDelete, e.Object)

	h, batch, events := w.failingBatch()
	w.inShop(to("POST /deliveries/:id/retry", batch), api.ActionDeliveryRetry, batch)
	w.inShop(to("POST /deliveries/:id/retry", batch).with(`{"Split":true}`), api.ActionDeliverySplit, batch)
	w.inShop(to("POST /deliveries/retry").with(object(member("WebhookId", h.ID))), api.ActionDeliveryRetry, h.ID)
	actingForShop := w.by
	w.by = actingForShop.with(api.HeaderAccount, "")
	w.inShop(to("POST /all/deliveries/retry").with(object(member("Origin", h.URL))), api.ActionDeliveryRetry, "*")
	w.by = actingForShop
	w.inShop(to("POST /deliveries/cancel").with(`{"State":"pending"}`), api.ActionDeliveryCancel, "*")
	w.leavesNothing(to("POST /webhooks/:id/replay", h.ID).with(`{"Since":"2020-01-01","DryRun":true}`))
	w.inShop(to("POST /webhooks/:id/replay", h.ID).with(`{"Since":"2020-01-01"}`), api.ActionWebhookReplay, h.ID)
	w.inShop(to("POST /webhooks/:id/skip", h.ID), api.ActionWebhookSkip, h.ID)
	w.leavesNothing(to("POST /webhooks/preview").with(`{}`))
	w.inShop(to("DELETE /events/:id", events[0]), api.ActionEventErase, events[0])
	w.leavesNothing(to("POST /events/erase").with(`{"Where":{"a":"in-the-data"},"DryRun":true}`))
	w.inShop(to("POST /events/erase").with(`{"Where":{"a":"in-the-data"}}`), api.ActionEventErase, "*")
	w.inShop(to("DELETE /webhooks"), api.ActionWebhookDelete, "*")

	w.leavesNothing(to("POST /events").with(event("order.created", `{"a":"in-the-data"}`)))
	w.leavesNothing(to("POST /sends").with(object(member("Url", receiver.URL), `"Payload":{}`)))
	send := w.shop.send(receiver.URL, `{}`)
	w.inShop(to("DELETE /deliveries/:id", send), api.ActionDeliveryErase, send)
	w.inShop(to("PUT /secrets/:name", "erp").with(object(member("Value", aSecret))), api.ActionSecretPut, "erp")
	w.inShop(to("DELETE /secrets/:name", "erp"), api.ActionSecretDelete, "erp")
	a, _ = w.inShop(to("PUT /sources/:name", "billbee").with(object(member("Secret", aSecret))), api.ActionSourcePut, "billbee")
	_, sourceToken, _ := strings.Cut(read[api.Source](a).URL, "/relay/")
	w.inShop(to("DELETE /sources/:name", "billbee"), api.ActionSourceDelete, "billbee")

	_, e = w.leaves(to("PUT /event-types/:name", "refund.made").with(`{}`), api.ActionEventTypePut, "refund.made")
	equal(w.t, "the account of an event type", e.Account, "")
	w.leaves(to("PUT /event-types/:name", "refund.made").with(`{"Display":"Refund"}`), api.ActionEventTypePut, "refund.made")
	w.leaves(to("DELETE /event-types/:name", "refund.made"), api.ActionEventTypeDelete, "refund.made")
	w.leaves(to("POST /alerts/test"), api.ActionAlertTest, "")

	shop := w.shop.Username
	a, _ = w.inShop(to("POST /tokens"), api.ActionTokenCreate, "")
	token := read[api.Token](a).Token
	w.inShop(to("POST /accounts/:name/tokens", shop), api.ActionTokenCreate, "")
	a, e = w.inShop(to("POST /accounts/:name/keys", shop).with(`{"Holder":"partner"}`), api.ActionKeyCreate, "")
	key := read[api.Key](a)
	equal(w.t, "the new key", []string{e.Object, e.Detail}, []string{key.ID, "Holder=partner Scopes=webhooks"})
	_, e = w.inShop(to("PUT /holders/:name", "partner").with(`{"Where":{"Buyer":["in-the-data"]},"MaxWebhooks":2}`), api.ActionGrantPut, "partner")
	equal(w.t, "the detail of a grant", e.Detail, "Where MaxWebhooks=2")
	w.inShop(to("DELETE /accounts/:name/keys/:id", shop, key.ID), api.ActionKeyRevoke, key.ID)
	a, e = w.leaves(to("POST /accounts").with(`{"Username":"Posted"}`), api.ActionAccountCreate, "Posted")
	equal(w.t, "the new account", e.Account, "Posted")
	created := read[api.Credentials](a)
	w.leaves(to("PUT /accounts/:name", "put").with(`{}`), api.ActionAccountCreate, "put")
	_, e = w.inShop(to("PUT /accounts/:name", shop).with(object(member("Password", aSecret), `"MaxEventsPerSecond":5`)), api.ActionAccountUpdate, shop)
	equal(w.t, "the detail of an account's change", e.Detail, "Password MaxEventsPerSecond=5")
	w.inShop(to("DELETE /accounts/:name", shop), api.ActionAccountDelete, shop)
	return append(secrets, sourceToken, token, key.APIKey, created.APIKey, created.Password)
}

func (w *auditWalk) walkTheConsole(as api.Credentials) {
	shop := w.shop.Username
	a, _ := w.leaves(to("POST /sign-in").withForm("Username", as.Username, "Password", as.Password, "ApiKey", as.APIKey), api.ActionSessionStart, "")
	session, _, _ := strings.Cut(a.header.Get("Set-Cookie"), ";")
	w.by = w.by.with("Cookie", session)
	a, _ = w.call(to("POST /accounts/:name/visit", shop))
	visit, _, _ := strings.Cut(a.header.Get("Set-Cookie"), ";")
	w.by = w.by.with("Cookie", session+"; "+visit)

	receiver := rig.NewReceiver(w.t)
	form := []string{"WebHookUri", receiver.URL + "/in-the-path", "Filters", "*"}
	_, e := w.inShop(to("POST /webhooks/new").withForm(form...), api.ActionWebhookCreate, "")
	id := e.Object
	w.inShop(to("POST /webhooks/:id/edit", id).withForm(append(form, "Description", "ERP")...), api.ActionWebhookUpdate, id)
	w.inShop(to("POST /webhooks/:id/test", id), api.ActionWebhookTest, id)
	w.inShop(to("POST /webhooks/:id/pause", id), api.ActionWebhookUpdate, id)
	w.inShop(to("POST /webhooks/:id/resume", id), api.ActionWebhookUpdate, id)
	w.inShop(to("POST /webhooks/:id/secret", id), api.ActionWebhookSecret, id)
	w.inShop(to("POST /webhooks/:id/delete", id), api.ActionWebhookDelete, id)

	h, batch, events := w.failingBatch()
	w.inShop(to("POST /deliveries/:id/retry", batch), api.ActionDeliveryRetry, batch)
	w.inShop(to("POST /deliveries/:id/split", batch), api.ActionDeliverySplit, batch)
	w.inShop(to("POST /deliveries/retry").withForm("WebhookId", h.ID, "State", "pending"), api.ActionDeliveryRetry, h.ID)
	w.inShop(to("POST /all/deliveries/retry").withForm("Origin", h.URL), api.ActionDeliveryRetry, "*")
	w.inShop(to("POST /deliveries/cancel").withForm("WebhookId", h.ID, "State", "pending"), api.ActionDeliveryCancel, h.ID)
	w.inShop(to("POST /webhooks/:id/replay", h.ID).withForm("Since", "2020-01-01"), api.ActionWebhookReplay, h.ID)
	w.inShop(to("POST /webhooks/:id/skip", h.ID), api.ActionWebhookSkip, h.ID)
	w.inShop(to("POST /events/erase").withForm("Where", `{"a":"in-the-data"}`, "Counted", "0"), api.ActionEventErase, "*")
	w.inShop(to("POST /events/:id/erase", events[0]), api.ActionEventErase, events[0])
	send := w.shop.send(receiver.URL, `{}`)
	w.inShop(to("POST /deliveries/:id/erase", send), api.ActionDeliveryErase, send)

	w.leavesNothing(to("POST /webhooks/preview"))
	w.inShop(to("POST /partners/new").withForm("Name", "carrier", "Where", `{"Note":"in-the-data"}`), api.ActionGrantPut, "carrier")
	w.inShop(to("POST /partners/edit").withForm("Name", "carrier", "Omit", "Customer"), api.ActionGrantPut, "carrier")
	w.inShop(to("POST /secrets").withForm("Name", "erp", "Value", aSecret), api.ActionSecretPut, "erp")
	w.inShop(to("POST /secrets/delete").withForm("Name", "erp"), api.ActionSecretDelete, "erp")
	w.inShop(to("POST /sources").withForm("Name", "billbee", "Secret", aSecret), api.ActionSourcePut, "billbee")
	w.inShop(to("POST /sources/delete").withForm("Name", "billbee"), api.ActionSourceDelete, "billbee")
	w.leaves(to("POST /event-types/new").withForm("Name", "refund.made"), api.ActionEventTypePut, "refund.made")
	w.leaves(to("POST /event-types/edit").withForm("Name", "refund.made", "Display", "Refund"), api.ActionEventTypePut, "refund.made")
	w.leaves(to("POST /event-types/delete").withForm("Name", "refund.made"), api.ActionEventTypeDelete, "refund.made")
	w.leaves(to("POST /alerts/test"), api.ActionAlertTest, "")

	w.leaves(to("POST /accounts").withForm("Username", "typed", "Scopes", "webhooks"), api.ActionAccountCreate, "typed")
	_, e = w.inShop(to("POST /accounts/:name", shop).withForm("Holder", "partner", "Scopes", "webhooks", "ExpiresAt", "2099-01-31T09:30"), api.ActionKeyCreate, "")
	equal(w.t, "the new key", e.Detail, "Holder=partner Scopes=webhooks ExpiresAt=2099-01-31T09:30:00Z")
	holds(w.t, w.by.call(http.MethodGet, "/console/accounts/"+shop, "").is(200).body, "Expires", "No use is known")
	page := w.by.with("Accept-Language", "de").call(http.MethodGet, "/console/audit?Action=key.create", "").is(200)
	holds(w.t, page.body, "Änderungsprotokoll", e.Object, "on-call von admin", "127.0.0.1")
	lacks(w.t, "the page for one action", page.body, h.ID)
	w.inShop(to("POST /accounts/:name/keys/:id/revoke", shop, e.Object), api.ActionKeyRevoke, e.Object)
	w.inShop(to("POST /accounts/:name/limit", shop).withForm("MaxEventsPerSecond", "5"), api.ActionAccountUpdate, shop)
	w.inShop(to("POST /accounts/:name/password", shop), api.ActionAccountUpdate, shop)
	w.leavesNothing(to("POST /leave"))
	w.by = w.by.with("Cookie", session)
	w.inShop(to("POST /accounts/:name/delete", shop), api.ActionAccountDelete, shop)
	w.leaves(to("POST /sign-out"), api.ActionSessionEnd, "")
}
