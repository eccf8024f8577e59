package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// newSource sets up a relay, and returns the path of its URL.
func (c *caller) newSource(name, secret string) string {
	c.t.Helper()
	address, err := url.Parse(read[api.Source](c.put("/sources/"+name, object(member("Secret", secret))).is(200)).URL)
	rig.Check(c.t, err)
	return address.Path
}

// relay posts a body as Billbee would.
func (c *caller) relay(path, secret, body string) answer {
	c.t.Helper()
	return stranger(c.t, c.node).with("ms-signature", signBillbee(secret, body)).call("POST", path, body)
}

func fromBillbee(id string, notifications ...string) string {
	return object(member("Id", id), `"Attempt":1,"Properties":{}`, `"Notifications":`+array(notifications...))
}

func TestRelay(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	anyone, h := stranger(t, shop.node), shop.hook(`"Filters":["order.*"]`)
	shop.put("/sources/billbee", `{}`).is(400, "Secret")
	shop.put("/sources/billbee", `{"Secret":"short"}`).is(400, "32 to 64")
	shop.put("/sources/billbee", object(member("Secret", strings.Repeat("s", 65)))).is(400, "32 to 64")
	path := shop.newSource("billbee", aSecret)
	source := func() api.Source { return list[api.Source](shop, "/sources")[0] }
	if s := source(); s.URL != shop.node.URL+path || s.LastSuccessAt != nil || s.LastRefusalAt != nil {
		t.Errorf("a new source is %+v", s)
	}

	shake := anyone.call("GET", path+"?echo=%3Cb%3Eab12", "").is(200)
	equal(t, "the echo", shake.body, "<b>ab12")
	equal(t, "X-Content-Type-Options", shake.header.Get("X-Content-Type-Options"), "nosniff")
	anyone.call("GET", path, "").is(400, "echo")
	anyone.call("GET", "/relay/unknown?echo=1", "").is(404)

	body := fromBillbee("first", `{"Action":"Order.Updated","N":1,"TotalCost":23.80}`, `{"Action":"order.shipped","N":2}`, `{"Action":"article.created","N":3}`)
	anyone.call("POST", path, body).is(401, "ms-signature")
	shop.relay(path, aSecret+"x", body).is(401)
	anyone.with("ms-signature", signBillbee(aSecret, body)).call("POST", path, body+" ").is(401)
	equal(t, "Refusing", source().Refusing, true)
	holds(t, source().LastRefusal, "ms-signature")
	shop.get("/alerts").is(200, `"Kind":"source.refused"`, "source billbee: ms-signature")
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 0)

	shop.relay(path, aSecret, body).is(200)
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 3)
	shop.relay(path, aSecret, strings.Replace(body, `"Attempt":1`, `"Attempt":2`, 1)).is(200)
	shop.relay(path, aSecret, fromBillbee("empty")).is(200)
	holds(t, string(h.drained()[0].Body), `[{"Action":"order.updated","N":1,"TotalCost":23.80},{"Action":"order.shipped","N":2}]`)
	equal(t, "what arrived", numbers(h.Requests()...), []int{1, 2})
	if s := source(); s.LastSuccessAt == nil || s.Refusing {
		t.Errorf("after a success the source is %+v", s)
	}
	equal(t, "the module", list[api.Event](shop, "/events")[0].Module, "billbee")

	equal(t, "the path after a new secret", shop.newSource("billbee", aSecret+"-2"), path)
	shop.relay(path, aSecret, body).is(401)
	shop.relay(path, aSecret+"-2", body).is(200)
	shop.delete("/sources/billbee").is(200)
	shop.delete("/sources/billbee").is(404)
	shop.relay(path, aSecret+"-2", body).is(404)
}

func TestRelayKeepsTheGoodNotifications(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h, path := shop.hook(), shop.newSource("shop", aSecret)
	notifications := []string{`{"N":0}`, `7`, `{"Action":"order.created","N":0,"Note":"` + strings.Repeat("x", api.MaxDataBytes) + `"}`}
	for _, n := range span(1, 1001) {
		notifications = append(notifications, fmt.Sprintf(`{"Action":"order.created","N":%d}`, n))
	}
	body := fromBillbee("mixed", notifications...)
	first := read[api.Published](shop.relay(path, aSecret, body).is(200))
	holds(t, strings.Join(first.Warnings, "\n"), "[0]: it must have an Action", "[1]: it must be an object", "[2]", "1 MiB")
	again := read[api.Published](shop.relay(path, aSecret, body).is(200))
	equal(t, "the repeat", []int{again.Repeated, again.Queued}, []int{1001, 0})
	equal(t, "what arrived", numbers(h.drained()...), span(1, 1001))
	shop.get("/alerts").is(200, `"Kind":"source.dropped"`, "source shop: 3 of 1004 in the delivery mixed")
}

func TestRelayDoesNotLoop(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	path := shop.newSource("billbee", aSecret)
	for _, uri := range []string{shop.node.URL + path, strings.ToUpper(shop.node.URL+path) + "/?a=1"} {
		shop.register(uri, member("Secret", aSecret)).is(400, "own source", "billbee")
	}
	h := shop.hook(member("Secret", aSecret))
	shop.patch(h.path, object(member("WebHookUri", shop.node.URL+path))).is(400, "own source")

	// The test stands for a proxy that leads back to the source under another path.
	shop.publish(1)
	shop.relay(path, aSecret, string(h.Wait(1)[0].Body)).is(409, "loop")
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 1)
}

func TestOneWaggleFeedsAnotherThatIsDownForAWhile(t *testing.T) {
	t.Parallel()
	billbee, entrance := hasty.shop(t), newDoor(t)
	node, shop := own(t, "--public-url", "http://"+entrance.address)
	entrance.open(node.Config.Listen)
	receivers := []*hook{shop.hook(), shop.hook(standard)}
	source := read[api.Source](shop.put("/sources/billbee", object(member("Secret", aSecret))).is(200))
	holds(t, source.URL, "http://"+entrance.address+"/relay/")
	upstream := &hook{owner: billbee, Webhook: read[api.Webhook](billbee.register(source.URL, member("Secret", aSecret), `"MaxBatchSize":3`).is(200))}
	upstream.path = "/webhooks/" + upstream.ID

	billbee.publish(span(1, 10)...)
	receivers[1].Wait(10)
	entrance.shut()
	node.Stop()
	billbee.publish(span(11, 40)...)
	upstream.awaitOutage()
	node.Restart()
	entrance.open(node.Config.Listen)
	receivers[1].Wait(40)

	// Even if all of it comes again.
	upstream.awaitStatus("the end", func(s api.WebhookStatus) bool { return s.Waiting+s.Pending == 0 })
	billbee.count("/deliveries/retry", `{"State":"delivered"}`)
	upstream.awaitStatus("the repeats", func(s api.WebhookStatus) bool { return s.Pending == 0 })
	for _, h := range receivers {
		equal(t, "what arrived", sorted(numbers(h.drained()...)), span(1, 40))
	}
}
