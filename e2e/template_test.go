package e2e_test

import (
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func templated(template string) string { return `"Format":"template","Template":` + template }

func TestTemplateIsTheBody(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(templated(`{"text": "Order {{N}} of {{customer.name}} is {{$event}}", "total": "{{Total}}", "none": "{{Nothing}}"}`))
	shop.post("/events", array(event("order.created", `{"N":1,"Total":1.50,"Customer":{"Name":"\"{{N}}\""}}`), event("order.updated", `{"N":2}`))).is(202)
	got := h.Wait(2)
	equal(t, "the first body", string(got[0].Body), `{"text":"Order 1 of \"{{N}}\" is order.created","total":1.50,"none":""}`)
	equal(t, "the second body", string(got[1].Body), `{"text":"Order 2 of  is order.updated","total":"","none":""}`)
	equal(t, "handshakes", len(h.Handshakes()), 0)
	library, err := standardwebhooks.NewWebhook(h.Secret)
	rig.Check(t, err)
	rig.Check(t, library.Verify(got[0].Body, got[0].Header))

	h.replace()
	holds(t, string(h.stored().Template), "{{customer.name}}")
	shop.patch(h.path, `{"Template":["{{$event}} {{OrderNumber}}"]}`).is(200)
	shop.post(h.path+"/test", `{"Event":"order.created"}`).is(200)
	equal(t, "a test, after a change", string(h.Wait(3)[2].Body), `["order.created 20417"]`)
	shop.delete(h.path).is(200)
	equal(t, "the log's body", fetch[api.DeliveryDetail](shop, "/deliveries/"+idOf(h.Requests()[2])).Body, `["order.created 20417"]`)
}

func TestAKeyThatOnlyReadsDoesNotSeeAChatsPath(t *testing.T) {
	t.Parallel()
	shop, chat := steady.shop(t), rig.NewReceiver(t)
	url := chat.URL + "/services/a-chat-credential"
	id := read[api.Webhook](shop.register(url, templated(`{"text":"{{N}}"}`)).is(200)).ID
	shop.publish(1)
	delivery := shop.awaitDelivery(idOf(chat.Wait(1)[0]), api.Delivered, 1).ID
	shop.patch("/webhooks/"+id, `{"IsPaused":true}`).is(200)
	shop.publish(2)
	waiting := ids(shop, "/events?Limit=10")[0]

	reader, _ := shop.newKey("owner", api.ScopeRead)
	partner, _ := shop.newKey("partner", api.ScopeRead, api.ScopeWebhooks)
	for _, path := range []string{"/webhooks", "/webhooks/" + id, "/deliveries", "/deliveries/" + delivery, "/events/" + waiting} {
		holds(t, shop.get(path).is(200).body, url)
		lacks(t, path, reader.get(path).is(200).body, "a-chat-credential")
		lacks(t, path, partner.get(path).is(200).body, "a-chat-credential")
	}
}

func TestTemplateRefusals(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	plain, chat := shop.hook(standard), shop.hook(templated(`{"a":1}`))
	shop.register(plain.URL, `"Format":"template"`).is(400, "Template", "needs one")
	shop.register(plain.URL, `"Template":{"a":1}`).is(400, "Template", "Format")
	shop.register(plain.URL, templated(`"Order {{N}}"`)).is(400, "Template", "JSON object")
	shop.register(plain.URL, templated(`{"a":"{{$evnt}}"}`)).is(400, "$evnt")
	shop.patch(plain.path, `{"Template":{"a":1}}`).is(400, "Template")
	shop.patch(chat.path, `{"Template":{}}`).is(400, "needs one")
	shop.patch(chat.path, `{"Template":null}`).is(200, `"Template":{"a":1}`)
}

func TestTemplateSeesOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.put("/holders/partner", `{"Omit":["Street"]}`).is(200)
	partner, _ := shop.newKey("partner", "webhooks")
	template := `"Template":["{{Street}}","{{Mail}}","{{N}}","{{$data}}"]`
	h := partner.hook(`"Format":"template"`, template, `"Omit":["Mail"]`)
	shop.emit("order.created", `{"N":1,"Street":"`+private+`","Mail":"m"}`)
	const want = `["","",1,{"N":1}]`
	request := h.Wait(1)[0]
	equal(t, "the body", string(request.Body), want)
	equal(t, "the log's body", fetch[api.DeliveryDetail](partner, "/deliveries/"+idOf(request)).Body, want)
	partner.post("/webhooks/preview", object(template, `"Omit":["Mail"]`)).is(200, `"Bodies":[`+want+`]`, `"UnknownPaths":["Street"]`)
}

func TestTemplateThatMakesTooMuchFailsOnlyThatDelivery(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(templated(`{"N":"{{N}}","text":"{{Note}}{{Note}}{{Note}}"}`))
	shop.post("/events", orders(strings.Repeat("x", 50<<10), 1)).is(202)
	shop.publish(2)
	equal(t, "what arrived", numbers(h.Wait(1)...), []int{2})
	status := h.awaitStatus("the failure", func(s api.WebhookStatus) bool { return s.LastError != "" })
	holds(t, status.LastError, "not sent", "the template makes more than")

	shop.patch(h.path, `{"Template":{"N":"{{N}}"}}`).is(200)
	shop.count("/deliveries/retry", `{"State":"pending"}`)
	equal(t, "what arrived after the repair", numbers(h.drained()...), []int{2, 1})
}
