package main_test

import (
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestConditionsFieldsAndGrants(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	u := newUser(t, rig.Start(t))
	receiver := rig.NewReceiver(t)
	w := decoded[api.Webhook](t, u.waggle("webhooks", "add", receiver.URL, "--where", `{"Shop": 7}`, "--omit", "Mail,Shop", "--json"))
	u.write("orders.jsonl", `{"Event":"order.created","Data":{"N":1,"Shop":8,"Mail":"a@example.com"}}`, `{"Event":"order.created","Data":{"N":2,"Shop":7,"Mail":"b@example.com"}}`)
	u.waggle("publish", "orders.jsonl")
	says(t, string(receiver.Wait(1)[0].Body), `"Notifications":[{"Action":"order.created","N":2}]`)
	says(t, u.waggle("webhooks", "status", w.ID), `{"Shop":7}`, "Mail, Shop")

	changed := u.waggle("webhooks", "set", w.ID, "--clear", "where,omit", "--only", "N")
	says(t, changed, "Only")
	omits(t, changed, "Where", "Omit")
	says(t, u.fails("webhooks", "set", w.ID, "--clear", "only", "--only", "N"), "contradict")
	says(t, u.fails("webhooks", "set", w.ID, "--omit", ""), "--omit", "empty")

	says(t, u.waggle("holders", "set", "DHL", "--filter", "order.*", "--omit", "Mail", "--alert-to", "it@dhl.example"), "limited", "0 of 100", "it@dhl.example")
	preview := u.waggle("webhooks", "preview", "--holder", "DHL", "--where", `{"Shop":8}`)
	says(t, preview, `"N": 1`)
	omits(t, preview, "example.com", `"N": 2`)
	says(t, u.waggle("holders", "set", "DHL", "--max-webhooks", "3", "--clear", "filter,alert-to"), "Mail", "0 of 3")
	omits(t, u.waggle("holders", "show", "dhl"), "order.*", "it@dhl.example")
	says(t, u.waggle("holders"), "DHL", "owner", "full")
}
