package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

// quoting answers with the request's own body, as many receivers do in an error.
func quoting(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func TestGrantTakesEventsAwayAndNeverAddsAny(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("partner")
	batches := partner.hook(paused)
	batches.Answer(quoting(500), rig.Status(500), rig.Status(200))
	shop.sale(1, 7)
	singles := partner.hook(bpnext)
	singles.Answer(quoting(500))
	withheld := shop.sale(2, 8)
	batches.replace()
	batch, single := idOf(batches.Wait(1)[0]), idOf(singles.Wait(1)[0])
	partner.awaitDelivery(batch, api.Pending, 1)
	holds(t, partner.awaitDelivery(single, api.Pending, 1).Attempts[0].Response, "anna@")

	shop.put("/holders/partner", `{"Where":{"Seller.ShopId":7},"Omit":["Mail"]}`).is(200, `"Withholds":true`)
	partner.get("/deliveries/"+single).is(200, `"Body":""`, `"WithheldEventIds":["`+withheld, `"Response":"","ResponseWithheld":true`)
	shop.get("/deliveries/"+single).is(200, "anna@")
	equal(t, "retried", partner.count("/deliveries/retry", `{"State":"pending"}`), 2)
	equal(t, "closed", partner.awaitDelivery(single, api.Cancelled, 1).Closed, api.ClosedByGrant)
	equal(t, "what is left of the batch", partner.awaitDelivery(batch, api.Pending, 2).EventCount, 1)
	lacks(t, "the narrowed batch", string(batches.Requests()[1].Body), "anna@", `"N":2`)
	equal(t, "why it was kept back", reasonsSkipped(shop, withheld), map[string]api.SkipReason{batches.ID: api.SkippedByGrant})

	shop.put("/holders/partner", `{"Where":{}}`).is(200, `"Omit":["Mail"]`)
	partner.post("/deliveries/"+single+"/retry", "").is(409, "withheld", "replay")
	partner.post("/deliveries/"+batch+"/retry", "").is(202)
	equal(t, "the attempts", numbers(batches.drained()...), []int{1, 2, 1, 1})
	equal(t, "requests with the withheld event", len(singles.Requests()), 1)
}

// Only one node delivers for the account, so each of the two makes one of the changes.
func TestAGrantHoldsOnEveryNodeAfterFiveSeconds(t *testing.T) {
	t.Parallel()
	first := rig.StartWith(t, rig.Config{Database: rig.MySQL(t)})
	second := first.Peer()
	here := adminOf(t, first.Process)
	there := stranger(t, second.Process).as(first.Admin)
	partner, _ := here.newKey("partner")
	partners := []*caller{partner, stranger(t, second.Process).as(partner.Credentials)}
	h := partner.hook()
	_, start := partner.feed("")

	// seen publishes an event, and returns its delivery and the feed of each node.
	seen := func(n int) []string {
		here.emit("order.created", `{"Mail":"the-mail","Phone":"the-phone"}`)
		bodies := []string{string(h.Wait(n)[n-1].Body)}
		for _, reader := range partners {
			bodies = append(bodies, reader.get("/feed?"+start).is(200, "order.created").body)
		}
		return bodies
	}
	for _, body := range seen(1) {
		holds(t, body, "the-mail", "the-phone")
	}
	here.put("/holders/partner", `{"Omit":["Mail"]}`).is(200)
	time.Sleep(5 * time.Second)
	for _, body := range seen(2) {
		lacks(t, "after the first change", body, "the-mail")
		holds(t, body, "the-phone")
	}
	there.put("/holders/partner", `{"Omit":["Mail","Phone"]}`).is(200)
	time.Sleep(5 * time.Second)
	for _, body := range seen(3) {
		lacks(t, "after the second change", body, "the-mail", "the-phone")
	}
}

func TestHoldersOwnWhereSeesOnlyWhatTheGrantLeaves(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.put("/holders/partner", `{"Omit":["Mail"],"Filters":["order.*"]}`).is(200, `"Since":null`, "never had a key")
	partner, _ := shop.newKey("partner")
	const probe = `"Where":{"Mail":{"Prefix":"anna"}}`
	probing, blind := partner.hook(probe), partner.hook(`"Where":{"Mail":{"Exists":false}}`)
	shop.emit("article.created", `{"N":1}`)
	id := shop.sale(2, 7)
	equal(t, "where the member is missing", numbers(blind.drained()...), []int{2})
	equal(t, "requests for the probe", len(probing.drained()), 0)
	equal(t, "replayed for the probe", partner.count(probing.path+"/replay", `{"EventIds":["`+id+`"]}`), 0)
	partner.post("/webhooks/preview", object(probe)).is(200, `"Items":[],"Examined":1,"UnknownPaths":["Mail"]`)
	partner.post(blind.path+"/test", `{"Event":"article.created"}`).is(403, "grant")
}

func TestGrantWarnsOfPathsThatLeadToNothing(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.sale(1, 7)
	shop.put("/holders/partner", `{"Omit":["Data.Mail","N,Mail"],"Where":{"Shoop":{"Not":8}}}`).
		is(200, `\"Data.Mail\" leads to nothing`, `\"N,Mail\" leads to nothing`, `\"Shoop\" leads to nothing`)
	mended := shop.put("/holders/partner", `{"Omit":["mail"],"Where":{}}`).is(200)
	lacks(t, "the answer for the right path", mended.body, "leads to nothing", "could not be tried")
}

func TestSinceDefaultsToTheFirstKeyAndCanBeMoved(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.sale(1, 7)
	time.Sleep(2 * time.Millisecond)
	partner, _ := shop.newKey("partner")
	h := partner.hook(paused)
	shop.sale(2, 7)
	previewed := func() []int {
		return numbers(rig.Request{Body: []byte(partner.post("/webhooks/preview", "").is(200).body)})
	}
	equal(t, "from the first key", previewed(), []int{2})
	since := *fetch[api.Holder](partner, "/holders/partner").Since
	shop.put("/holders/partner", object(member("Since", stamp(since)))).is(200, `"Withholds":false`)
	shop.put("/holders/partner", `{"Since":"2020-01-01"}`).is(200, `"Withholds":false`)
	equal(t, "from earlier", previewed(), []int{2, 1})
	equal(t, "replayed", partner.count(h.path+"/replay", `{"Since":"2019-01-01"}`), 1)

	time.Sleep(2 * time.Millisecond)
	shop.put("/holders/partner", object(member("Since", stamp(time.Now())))).is(200, `"Withholds":true`)
	shop.sale(3, 7)
	h.replace()
	equal(t, "the backlog and the replay are narrowed", numbers(h.drained()...), []int{3})
}

func TestWhoMayReadAndChangeAGrant(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	partner, _ := shop.newKey("partner")
	_, erpKey := shop.newKey("erp", "publish")
	keys := "/accounts/" + shop.Username + "/keys"

	partner.put("/holders/partner", `{}`).is(403, "publish")
	partner.get("/holders/erp").is(404)
	equal(t, "holders that a partner sees", len(list[api.Holder](partner, "/holders")), 1)
	limits := map[string]int{}
	for _, holder := range list[api.Holder](shop, "/holders") {
		limits[holder.Name] = holder.MaxWebhooks
	}
	equal(t, "limits", limits, map[string]int{"erp": 100, "owner": 1000, "partner": 100})

	equal(t, "another spelling", read[api.Holder](shop.put("/holders/Partner", `{}`).is(200)).Name, "partner")
	equal(t, "a new name", read[api.Holder](shop.put("/holders/DHL%20K%C3%B6ln/", `{}`).is(200)).Name, "DHL Köln")
	shop.put("/holders/owner", `{"Omit":["Mail"]}`).is(409, "owner")
	shop.put("/holders/erp", `{"Omit":["Mail"]}`).is(409, "revoke")
	shop.put("/holders/erp", `{"AlertTo":"nobody"}`).is(400, "AlertTo", "nobody")
	shop.put("/holders/erp", `{"AlertTo":"Ops <ops@example.com>, b@example.com"}`).is(200, `["ops@example.com","b@example.com"]`, "--smtp-url")
	shop.admin().delete(erpKey).is(200)
	shop.put("/holders/erp", `{"Omit":["Mail"]}`).is(200)
	for _, scope := range []string{"publish", "read", "admin", "publish-any"} {
		shop.admin().post(keys, `{"Holder":"erp","Scopes":["webhooks","`+scope+`"]}`).is(409, "grant")
		partner.post("/tokens", `{"Scopes":["`+scope+`"]}`).is(403)
	}
	shop.admin().post(keys, `{"Holder":"ERP"}`).is(409, `"erp"`)

	shop.put("/holders/partner", `{"MaxWebhooks":1}`).is(200)
	h := partner.hook()
	partner.register(h.URL).is(409, "MaxWebhooks")
	shop.hook()
	shop.get("/holders/partner").is(200, `"Keys":1,"Webhooks":1`)
}

func TestScopeReadSeesTheWholeAccountAndChangesNothing(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	reader, _ := e.owner.newKey("auditor", "read")
	both, _ := e.owner.newKey("helpdesk", "read", "webhooks")
	token := reader.bearing(e.owner.token(`{"Scopes":["read"]}`).Token)
	before := e.state()
	for _, route := range handlers.Routes() {
		if route.Public || route.Scopes == 0 {
			continue
		}
		reads := route.Method == http.MethodGet && route.Scopes != auth.Admin || strings.HasSuffix(route.Path, "/preview")
		for _, c := range []*caller{reader, token} {
			if reads {
				e.visit(c, route).is(200)
			} else {
				e.visit(c, route).is(403)
			}
		}
		// This one may change its own webhooks, of which it has none.
		if a := e.visit(both, route); !reads && a.status < 300 && strings.Contains(route.Path, ":") {
			t.Errorf("with read and webhooks, %s", a)
		}
	}
	equal(t, "cancelled", both.count("/deliveries/cancel", `{"State":"pending"}`), 0)
	reader.get("/deliveries").is(200, e.send, e.values["deliveries"])
	reader.get("/webhooks").is(200, e.ID)
	reader.post("/tokens", `{"Scopes":["webhooks"]}`).is(403)
	equal(t, "the estate", e.state(), before)
}

func TestPublisherReadsOnlyItsOwnDirectSends(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	erp, _ := shop.newKey("erp", "publish")
	webhooks, _ := shop.newKey("erp")
	h := webhooks.hook()
	erp.publish(1)
	delivery := idOf(h.Wait(1)[0])
	mine, theirs := erp.send(h.URL, `{"N":2}`, `"Label":"a"`), shop.send(h.URL, `{}`, `"Label":"a"`)
	equal(t, "the body", erp.awaitDelivery(mine, api.Delivered, 1).Body, `{"N":2}`)
	for _, query := range []string{"Limit=50", "Label=a", "State=delivered"} {
		equal(t, query, ids(erp, "/deliveries?"+query), []string{mine})
	}
	erp.get("/deliveries/" + theirs).is(404)
	erp.get("/deliveries/" + delivery).is(404)
	erp.get("/deliveries?WebhookId=" + h.ID).is(403)
}

func TestHolderGetsTheAlertsAboutItsOwnWebhooks(t *testing.T) {
	t.Parallel()
	cert := newCertificate(t)
	mail := startMailServer(t, cert, "--smtp-require-starttls")
	node := rig.StartWith(t, rig.Config{Env: []string{"SSL_CERT_FILE=" + cert.certFile}, Flags: mailFlags("smtp://postmaster:p%40ss%2Fword@" + mail.smtp)})
	shop := adminOf(t, node.Process)
	partner, _ := shop.newKey("partner")
	lacks(t, "the answer", shop.put("/holders/partner", `{"AlertTo":["it@partner.example"]}`).is(200).body, "Warnings")
	theirs, ours := partner.hook(), shop.hook()
	theirs.Answer(rig.Status(410))
	ours.Answer(rig.Status(410))
	shop.publish(1)
	mail.await("3")
	toPartner := mail.get("/api/v1/search?query=to:it@partner.example")
	holds(t, toPartner, `"messages_count":1,`, theirs.URL)
	lacks(t, "the partner's mail", toPartner, ours.URL, "ops@example.com")
	lacks(t, "the partner's alerts", partner.get("/alerts").is(200, theirs.ID).body, ours.ID)
	shop.get("/alerts").is(200, theirs.ID, ours.ID)
}
