package main_test

import (
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestSettingUp(t *testing.T) {
	rig.SQLiteOnly(t)
	t.Parallel()
	eachUser(t, rig.Start(t), map[string]func(*testing.T, user){
		"a named webhook":     addTwiceAndEdit,
		"sources and secrets": manageSourcesAndSecrets,
		"event types":         manageEventTypes,
	})
}

func addTwiceAndEdit(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	w := u.addWebhook(receiver.URL, "--name", "shop", "--ordered", "--header", "X-A: 1")
	again := rig.Run(t, u.command("webhooks", "add", receiver.URL, "--name", "shop", "--description", "Web shop"))
	says(t, again.Stdout, w.ID)
	says(t, again.Stderr, "keeps its secret")
	omits(t, again.Stdout, api.MaskedSecret)

	edit := func(args ...string) api.Webhook {
		cmd := u.command(append([]string{"webhooks", "edit", w.ID, "--json"}, args...)...)
		cmd.Env = append(cmd.Env, "WAGGLE_SECRET=meant for another command")
		return decoded[api.Webhook](t, rig.Output(t, cmd))
	}
	edited := edit(receiver.URL+"/new", "--ordered=false", "--max-per-second", "5", "--properties", `{"v":1.50}`)
	equal(t, "URL", edited.URI, receiver.URL+"/new")
	equal(t, "Ordered", edited.Ordered, false)
	equal(t, "MaxPerSecond", edited.MaxPerSecond, 5)
	equal(t, "what was not given", edited.Name+edited.Description+edited.Headers["X-A"], "shopWeb shop1")
	u.waggle("webhooks", "add", edited.URI, "--name", "shop", "--description", "")
	edited = edit("--clear", "header,properties")
	equal(t, "what was cleared", len(edited.Headers)+len(edited.Description), 0)
	equal(t, "Properties", edited.Properties.String(), "{}")
	says(t, u.fails("webhooks", "edit", w.ID), "nothing to change")
	says(t, u.fails("webhooks", "edit", w.ID, ""), "WebHookUri")
	says(t, u.fails("webhooks", "status", strings.Repeat("0", 32)), "waggle find")
	says(t, u.fails("webhooks", "--account", "admin"), "is --account")
}

func manageSourcesAndSecrets(t *testing.T, u user) {
	secret := strings.Repeat("s", 32)
	source := decoded[api.Source](t, u.waggle("sources", "put", "billbee", "--secret", secret, "--json"))
	says(t, u.waggle("sources"), "billbee", source.URL)
	u.waggle("sources", "delete", "billbee")
	equal(t, "sources", u.waggle("sources", "--json"), "[]\n")

	u.waggle("secrets", "put", "chat", "--module", "erp", "--secret", secret)
	says(t, u.waggle("secrets"), "chat  erp")
	receiver := rig.NewReceiver(t)
	sent := decoded[api.Sent](t, u.waggle("send", receiver.URL, `{"Name":"Müller"}`, "--secret-name", "chat", "--module", "erp", "--json"))
	receiver.Wait(1)
	u.waggle("deliveries", "erase", sent.ID)
	omits(t, u.waggle("deliveries", "show", sent.ID), "Müller")
	says(t, u.fails("secrets", "delete", "chat"), "404")
	u.waggle("secrets", "delete", "chat", "--module", "erp")
}

func manageEventTypes(t *testing.T, u user) {
	says(t, u.fails("event-types", "put", "invoice.paid"), "admin")
	u.node.Waggle("event-types", "put", "invoice.paid", "--display", "Invoice paid", "--example", `{"Sum":1.50}`)
	says(t, u.waggle("event-types"), "invoice.paid", "Invoice paid", "order.created")
	says(t, u.waggle("event-types", "--json"), "1.50")
	u.node.Waggle("event-types", "delete", "invoice.paid")
	omits(t, u.waggle("event-types"), "invoice.paid")
}

func TestOnCall(t *testing.T) {
	rig.SQLiteOnly(t)
	t.Parallel()
	node := rig.Start(t, "--retry-schedule", "1h")
	partner := rig.NewReceiver(t)
	partner.Answer(rig.Status(500))
	first := newUser(t, node)
	second := newUser(t, node)
	w := first.addWebhook(partner.URL)
	second.addWebhook(partner.URL)
	first.publish(numbered(1)...)
	second.publish(numbered(1)...)
	rig.Eventually(t, "both to fail", func() bool {
		overview, err := node.Client().Overview(t.Context())
		return err == nil && overview.FailingWebhooks == 2
	})

	says(t, rig.Run(t, node.Command("webhooks")).Stderr, "--all")
	says(t, node.Waggle("overview"), "2 failing", partner.URL+"  2")
	says(t, node.Waggle("webhooks", "--all", "--state", "failing"), first.Username+"  "+w.ID+"  failing", second.Username)
	says(t, node.Waggle("deliveries", "--all", "--origin", partner.URL), first.Username, second.Username, "pending")
	says(t, node.Waggle("find", w.ID), "webhook", first.Username)
	says(t, first.fails("webhooks", "--all"), "admin")
	says(t, first.fails("deliveries", "retry", "--origin", partner.URL), "--all")
	says(t, first.fails("deliveries", "retry", "--all"), "--origin")

	partner.Answer(rig.Status(200))
	says(t, node.Waggle("deliveries", "retry", "--all", "--origin", partner.URL), "Retrying 2 deliveries.")
	partner.Wait(4)
}
