package e2e_test

import (
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestDirectSend(t *testing.T) {
	t.Parallel()
	shop, receiver := hasty.shop(t), rig.NewReceiver(t)
	receiver.Answer(rig.Reply(500, "not yet"), rig.Status(200))
	url := receiver.URL + "/in?a=1"
	id := shop.send(url, `{ "text": "Auftrag <10001> ist da.", "sum": 23.80 }`, `"Label":"partner-sync"`)
	const body = `{"text":"Auftrag <10001> ist da.","sum":23.80}`

	d := shop.awaitDelivery(id, api.Delivered, 2)
	equal(t, "the log", []string{d.WebhookID, d.URL, d.Label, d.Body, d.Attempts[0].Response}, []string{"", url, "partner-sync", body, "not yet"})
	for _, got := range receiver.Requests() {
		equal(t, "the request", got.Method+" "+got.URL.String()+" "+string(got.Body), "POST /in?a=1 "+body)
		for name, want := range map[string][]string{
			"Content-Type": {"application/json"}, "Idempotency-Key": {id}, "X-BpNexT-NET-Webhook-Id": {id},
			"X-BpNexT-NET-Module": {"waggle"}, "X-BpNexT-NET-Event": nil, "X-BpNexT-NET-Signature": nil,
		} {
			equal(t, name, got.Header.Values(name), want)
		}
	}
	for i, payload := range []string{`[1,2.0]`, `"text"`, `[]`, `0`} {
		shop.send(url, payload)
		equal(t, "the body", string(receiver.Wait(i + 3)[i+2].Body), payload)
	}
	equal(t, "handshakes", len(receiver.Handshakes()), 0)
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 0)
}

func TestDirectSendRules(t *testing.T) {
	t.Parallel()
	shop, receiver := steady.shop(t), rig.NewReceiver(t)
	url := member("Url", receiver.URL)
	for body, words := range map[string]string{
		`{"Payload":{}}`:                       "Url",
		`{"Url":"/in","Payload":{}}`:           "Url",
		object(url):                            "Payload",
		object(url, `"Payload":null`):          "Payload",
		object(url, `"Payload":{},"Labl":"x"`): "Labl",
		object(url, `"Payload":{},"SigningSecretName":"nobody"`):                "SigningSecretName nobody",
		object(url, `"Payload":{},"Module":"a\nb"`):                             "Module",
		object(url, `"Payload":{}`, member("Label", strings.Repeat("l", 5000))): "Label",
	} {
		shop.post("/sends", body).is(400, strings.Fields(words)...)
	}

	const key = `"IdempotencyKey":"k"`
	id := shop.send(receiver.URL, `{"N":1}`, key)
	equal(t, "the id of a repeat", shop.send(receiver.URL, `{"N": 1}`, key), id)
	shop.post("/sends", object(url, key, `"Payload":{"N":2}`)).is(409, "IdempotencyKey")
	shop.post("/sends", object(member("Url", receiver.URL+"/other"), key, `"Payload":{"N":1}`)).is(409)
	equal(t, "deliveries stored", len(list[api.Delivery](shop, "/deliveries")), 1)
}

func TestNamedSecrets(t *testing.T) {
	t.Parallel()
	shop, receiver := steady.shop(t), rig.NewReceiver(t)
	shop.put("/secrets/partner", `{}`).is(400, "Value")
	shop.put("/secrets/partner", object(member("Value", aSecret+"-old"))).is(200)
	shop.put("/secrets/partner", object(member("Value", aSecret+"-all"))).is(200)
	lacks(t, "the answer", shop.put("/secrets/partner", object(member("Value", aSecret+"-erp"), `"Module":"erp"`)).is(200).body, aSecret)
	shop.put("/secrets/erp-only", object(member("Value", aSecret), `"Module":"erp"`)).is(200)
	lacks(t, "the list", shop.get("/secrets").is(200, "partner", "erp-only").body, aSecret)
	equal(t, "secrets", len(list[api.Secret](shop, "/secrets")), 3)

	sent := 0
	signs := func(module, secret string) {
		t.Helper()
		id := shop.send(receiver.URL, `{}`, `"SigningSecretName":"partner"`, member("Module", module))
		shop.awaitDelivery(id, api.Delivered, 1)
		verifyBpNexT(t, receiver.Requests()[sent], secret)
		sent++
	}
	signs("", aSecret+"-all")
	signs("erp", aSecret+"-erp")
	signs("crm", aSecret+"-all")
	shop.delete("/secrets/partner?Module=erp").is(200)
	shop.delete("/secrets/partner?Module=erp").is(404)
	signs("erp", aSecret+"-all")
	shop.post("/sends", object(member("Url", receiver.URL), `"Payload":{},"SigningSecretName":"erp-only"`)).is(400, "erp-only")

	// Without its secret a retry must not go out unsigned.
	shop.delete("/secrets/partner").is(200)
	id := idOf(receiver.Requests()[0])
	shop.count("/deliveries/"+id+"/retry", "")
	var d api.DeliveryDetail
	rig.Eventually(t, "the attempt", func() bool {
		d = fetch[api.DeliveryDetail](shop, "/deliveries/"+id)
		return len(d.Attempts) == 2
	})
	holds(t, d.Attempts[1].Error, "partner")
	equal(t, "requests", len(receiver.Requests()), sent)
}
