package client_test

import (
	"context"
	"fmt"
	"iter"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

// TestAgainstAGateway calls every method on a real node.
func TestAgainstAGateway(t *testing.T) {
	t.Parallel()
	node := rig.Start(t, "--alert-url", rig.NewReceiver(t).URL, "--retry-schedule", "1h")
	for name, test := range map[string]func(*testing.T, *rig.Node, rig.Account){
		"typed events": typedEvents, "webhooks": webhooks, "events": events, "sends": sends,
		"sources": sources, "accounts": accounts, "monitoring": monitoring,
	} {
		account := node.NewAccount()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, node, account)
		})
	}
}

func all[T any](t *testing.T, list iter.Seq2[T, error]) []T {
	t.Helper()
	var items []T
	for item, err := range list {
		rig.Check(t, err)
		items = append(items, item)
	}
	return items
}

func typedEvents(t *testing.T, node *rig.Node, c rig.Account) {
	ctx, secret, arrived := t.Context(), wire.NewSecret(), make(chan string, 10)
	receiver := httptest.NewServer(client.Receiver{Secret: secret, Handle: func(_ context.Context, d client.Delivery) error {
		shipments, err := OrderShipped.Decode(d)
		arrived <- fmt.Sprint(d.Format, " ", shipments)
		return err
	}})
	defer receiver.Close()
	rig.Check(t, OrderShipped.Declare(ctx, node.Client()))
	equal(t, "declared", slices.ContainsFunc(must(c.EventTypes(ctx))(t), func(e api.EventType) bool { return e.Name == "order.shipped" }), true)
	equal(t, "offered", slices.ContainsFunc(must(c.Filters(ctx))(t), func(f api.Filter) bool { return f.Name == "order.shipped" }), true)
	for _, format := range wire.Names() {
		must(c.CreateWebhook(ctx, api.WebhookRequest{URI: receiver.URL, Secret: secret, Format: format, Filters: api.List{"order.shipped"}}))(t)
	}

	equal(t, "queued", must(OrderShipped.Emit(ctx, c.Client, Shipment{"10002", "Stadt & Land", 2}))(t), 3)
	rig.Eventually(t, "three deliveries", func() bool { return len(arrived) == 3 })
	got := []string{<-arrived, <-arrived, <-arrived}
	slices.Sort(got)
	equal(t, "arrived", strings.Join(got, ", "),
		"billbee [{10002 Stadt & Land 2}], bpnext [{10002 Stadt & Land 2}], standard [{10002 Stadt & Land 2}]")

	equal(t, "deleting a type in use", client.Status(node.Client().DeleteEventType(ctx, "order.shipped")), 409)
	rig.Check(t, c.DeleteAllWebhooks(ctx))
	rig.Check(t, node.Client().DeleteEventType(ctx, "order.shipped"))
}

func webhooks(t *testing.T, _ *rig.Node, c rig.Account) {
	ctx, receiver := t.Context(), rig.NewReceiver(t)
	created := must(c.CreateWebhook(ctx, api.WebhookRequest{
		URI: receiver.URL, Headers: api.Headers{"X-Shop": "berlin"}, Properties: []byte(`{"b":1.50,"a":2}`), MaxBatchSize: new(7),
	}))(t)
	id := created.ID
	rig.Check(t, c.PauseWebhook(ctx, id))
	paused := must(c.Webhook(ctx, id))(t)
	equal(t, "paused, and otherwise the same",
		fmt.Sprintf("%t %v %s %d", paused.IsPaused, paused.Headers, paused.Properties, paused.MaxBatchSize), `true map[X-Shop:berlin] {"b":1.50,"a":2} 7`)

	ids := must(c.Publish(ctx, order(`{"n":1}`), order(`{"n":2}`)))(t).IDs
	equal(t, "Waiting", must(c.WebhookStatus(ctx, id))(t).Waiting, 2)
	equal(t, "Skipped", must(c.Skip(ctx, id, api.SkipRequest{}))(t).Skipped, 2)
	rig.Check(t, c.ResumeWebhook(ctx, id))
	equal(t, "replayed", must(c.Replay(ctx, id, api.ReplayRequest{EventIDs: ids[1:]}))(t), 1)
	replayed := receiver.Wait(1)[0]
	equal(t, "the replay", strings.Contains(string(replayed.Body), `[{"Action":"order.created","n":2}]`), true)
	must(wire.Verify(replayed.Header, replayed.Body, created.Secret, time.Now()))(t)

	secret := must(c.RotateSecret(ctx, id))(t)
	equal(t, "the test's status", must(c.TestWebhook(ctx, id, api.TestRequest{}))(t).Status, 200)
	test := receiver.Wait(2)[1]
	must(wire.Verify(test.Header, test.Body, secret, time.Now()))(t)

	rig.Check(t, c.DeleteWebhook(ctx, id))
	equal(t, "webhooks", len(must(c.Webhooks(ctx))(t)), 0)
}

func events(t *testing.T, _ *rig.Node, c rig.Account) {
	ctx := t.Context()
	var orders []api.NewEvent
	for n := range 180 {
		orders = append(orders, order(fmt.Sprintf(`{"OrderNumber":"A-%03d"}`, n)))
	}
	ids := must(c.Publish(ctx, orders...))(t).IDs
	listed := all(t, c.Events(ctx, api.EventFilter{Event: "order.*", Period: api.Period{Since: time.Now().Add(-time.Hour)}}))
	equal(t, "listed", len(listed), len(ids))
	for i, event := range listed {
		equal(t, "id", event.ID, ids[len(ids)-1-i])
	}
	equal(t, "found", all(t, c.Events(ctx, api.EventFilter{Search: "A-007"}))[0].ID, ids[7])
	rig.Check(t, c.EraseEvent(ctx, ids[7]))
	equal(t, "Erased", must(c.Event(ctx, ids[7]))(t).Erased, true)
}

func sends(t *testing.T, _ *rig.Node, c rig.Account) {
	ctx, receiver, secret := t.Context(), rig.NewReceiver(t), wire.NewSecret()
	receiver.Answer(rig.Status(500))
	must(c.PutSecret(ctx, "partner", api.SecretRequest{Value: secret, Module: "erp"}))(t)
	equal(t, "the secret's module", must(c.Secrets(ctx))(t)[0].Module, "erp")
	id := must(c.Send(ctx, api.SendRequest{URL: receiver.URL, Payload: []byte(`"hello"`), SigningSecretName: "partner", Module: "erp", Label: "a b"}))(t)
	sent := receiver.Wait(1)[0]
	must(wire.Verify(sent.Header, sent.Body, secret, time.Now()))(t)

	attempts := func(n int) {
		rig.Eventually(t, "an attempt on record", func() bool { return len(must(c.Delivery(ctx, id))(t).Attempts) == n })
	}
	labelled := api.DeliveryFilter{Label: "a b"}
	attempts(1)
	equal(t, "cancelled", must(c.CancelDeliveries(ctx, labelled))(t), 1)
	equal(t, "state", all(t, c.Deliveries(ctx, labelled))[0].State, api.Cancelled)
	equal(t, "retried", must(c.RetryDelivery(ctx, id))(t), 1)
	attempts(2)
	equal(t, "retried", must(c.RetryDeliveries(ctx, labelled))(t), 1)
	attempts(3)

	rig.Check(t, c.EraseDelivery(ctx, id))
	equal(t, "the payload is kept", strings.Contains(must(c.Delivery(ctx, id))(t).Body, "hello"), false)
	rig.Check(t, c.DeleteSecret(ctx, "partner", "erp"))
	equal(t, "secrets", len(must(c.Secrets(ctx))(t)), 0)
}

func sources(t *testing.T, _ *rig.Node, c rig.Account) {
	ctx := t.Context()
	source := must(c.PutSource(ctx, "billbee", api.SourceRequest{Secret: wire.NewSecret()}))(t)
	equal(t, "URL", must(c.Sources(ctx))(t)[0].URL, source.URL)
	rig.Check(t, c.DeleteSource(ctx, "billbee"))
	equal(t, "sources", len(must(c.Sources(ctx))(t)), 0)
}

func accounts(t *testing.T, node *rig.Node, _ rig.Account) {
	const name = "büro+1@example.com"
	ctx, admin := t.Context(), node.Client()
	owner := node.ClientAs(must(admin.CreateAccount(ctx, api.AccountRequest{Username: name, Password: "a:long päss phrase"}))(t))
	equal(t, "listed", slices.ContainsFunc(must(admin.Accounts(ctx))(t), func(a api.Account) bool { return a.Username == name }), true)
	id := must(owner.CreateWebhook(ctx, api.WebhookRequest{URI: rig.NewReceiver(t).URL}))(t).ID
	equal(t, "for the account", must(admin.For(name).Webhooks(ctx))(t)[0].ID, id)
	equal(t, "for itself", len(must(admin.Webhooks(ctx))(t)), 0)

	token := must(owner.CreateToken(ctx, api.TokenRequest{}))(t)
	bearer := must(client.New(client.Config{URL: node.URL, Token: token.Token}))(t)
	equal(t, "with a token", must(bearer.Webhooks(ctx))(t)[0].ID, id)

	key := must(admin.CreateKey(ctx, name, api.KeyRequest{Holder: "partner"}))(t)
	equal(t, "keys", len(must(admin.Keys(ctx, name))(t)), 2)
	rig.Check(t, admin.RevokeKey(ctx, name, key.ID))
	equal(t, "keys", len(must(admin.Keys(ctx, name))(t)), 1)
	rig.Check(t, admin.DeleteAccount(ctx, name))
	_, err := admin.Keys(ctx, name)
	equal(t, "a deleted account's keys", client.Status(err), 404)
}

func monitoring(t *testing.T, node *rig.Node, c rig.Account) {
	ctx, admin, receiver := t.Context(), node.Client(), rig.NewReceiver(t)
	rig.Check(t, node.ClientAs(api.Credentials{}).Health(ctx))
	equal(t, "metrics", strings.Contains(must(admin.Metrics(ctx))(t), "# TYPE"), true)
	equal(t, "the description", strings.Contains(string(must(c.OpenAPI(ctx))(t)), `"openapi"`), true)
	equal(t, "channels", fmt.Sprint(must(admin.TestAlerts(ctx))(t)), "[{url }]")

	receiver.Answer(rig.Status(410))
	must(c.CreateWebhook(ctx, api.WebhookRequest{URI: receiver.URL}))(t)
	must(c.Publish(ctx, order(`{}`)))(t)
	rig.Eventually(t, "an alert", func() bool { return len(all(t, c.Alerts(ctx))) > 0 })
	equal(t, "kind", all(t, c.Alerts(ctx))[0].Kind, api.AlertWebhookGone)
}
