// These tests use the console of the built binary: in Chromium where the
// browser matters, and over plain HTTP where only the server's answer does.
package console_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// shop is a node whose deliveries fail for good after two quick attempts, an account on it, and a receiver.
type shop struct {
	rig.Account
	t        *testing.T
	node     *rig.Node
	receiver *rig.Receiver
	scopes   []string
}

// newShop is for a test to which the database makes no difference.
func newShop(t *testing.T, scopes ...string) shop {
	t.Helper()
	rig.SQLiteOnly(t)
	return newShopOnEachDatabase(t, scopes...)
}

func newShopOnEachDatabase(t *testing.T, scopes ...string) shop {
	t.Helper()
	t.Parallel()
	node := rig.Start(t, "--retry-schedule", "50ms")
	return shop{Account: node.NewAccount(scopes...), t: t, node: node, receiver: rig.NewReceiver(t), scopes: scopes}
}

func (s shop) webhook(request api.WebhookRequest) api.Webhook {
	s.t.Helper()
	request.URI = s.receiver.URL + request.URI
	w, err := s.CreateWebhook(s.t.Context(), request)
	rig.Check(s.t, err)
	return w
}

func (s shop) stored(id string) api.Webhook {
	s.t.Helper()
	w, err := s.Webhook(s.t.Context(), id)
	rig.Check(s.t, err)
	return w
}

// publish returns the id of a new order.created.
func (s shop) publish(data string) string {
	s.t.Helper()
	published, err := s.Publish(s.t.Context(), api.NewEvent{Event: "order.created", Data: []byte(data)})
	rig.Check(s.t, err)
	return published.IDs[0]
}

// deliveries waits until at least so many are in a state, and returns them.
func (s shop) deliveries(state api.DeliveryState, count int) (found []api.Delivery) {
	s.t.Helper()
	rig.Eventually(s.t, "deliveries that are "+string(state), func() bool {
		page, err := s.DeliveriesPage(s.t.Context(), api.DeliveryFilter{State: state}, api.Paging{Limit: api.MaxPageSize})
		rig.Check(s.t, err)
		found = page.Items
		return len(found) >= count
	})
	return found
}

// token has all the scopes of the shop's key, unless the request names some.
func (s shop) token(request api.TokenRequest) api.Token {
	s.t.Helper()
	if len(request.Scopes) == 0 {
		request.Scopes = s.scopes
	}
	token, err := s.CreateToken(s.t.Context(), request)
	rig.Check(s.t, err)
	return token
}

// everyPage gives an admin's account some of everything, with a text wherever
// users can put one. It returns each page, and whether the text belongs on it.
func (s shop) everyPage(text, quoted string) map[string]bool {
	s.t.Helper()
	ctx := s.t.Context()
	s.receiver.Answer(rig.Reply(500, text))
	w := s.webhook(api.WebhookRequest{URI: "/shop", Description: text, Headers: api.Headers{"X-Shop": text}, Properties: []byte(`{"Note":` + quoted + `}`)})
	nameless := s.webhook(api.WebhookRequest{URI: "/" + strings.Repeat("long", 100), IsPaused: true})
	s.webhook(api.WebhookRequest{URI: "/paused", Description: text, IsPaused: true, Filters: api.List{"order.*", "*.created"}})
	event := s.publish(`{"OrderNumber":"10001","Comment":` + quoted + `}`)
	delivery := s.deliveries(api.Failed, 1)[0]
	send, err := s.Send(ctx, api.SendRequest{URL: nameless.URI, Payload: []byte(`[` + quoted + `]`), Label: text})
	rig.Check(s.t, err)
	s.deliveries(api.Failed, 2)
	_, err = s.PutEventType(ctx, "refund", api.EventTypeRequest{Description: text})
	rig.Check(s.t, err)
	_, err = s.PutSecret(ctx, "chat", api.SecretRequest{Value: "value", Module: text})
	rig.Check(s.t, err)
	_, err = s.PutSource(ctx, "billbee", api.SourceRequest{Secret: strings.Repeat("s", 32)})
	rig.Check(s.t, err)
	_, err = s.CreateKey(ctx, s.Username, api.KeyRequest{Holder: text, ExpiresAt: time.Now().AddDate(1, 0, 0)})
	rig.Check(s.t, err)
	_, err = s.PutHolder(ctx, "partner", api.HolderRequest{Shape: api.Shape{Where: []byte(`{"Note":` + quoted + `}`), Omit: api.List{"Customer.Email"}}})
	rig.Check(s.t, err)
	return map[string]bool{
		"/partners": true, "/partners/new": false, "/partners/edit?Name=partner": false,
		"/": true, "/?Span=30d": true, "/webhooks": true, "/webhooks/new": true, "/receivers": false,
		"/webhooks/" + w.ID: true, "/webhooks/" + w.ID + "/edit": true, "/webhooks/" + w.ID + "/replay?Since=2020-01-01T00:00": true,
		"/webhooks/" + nameless.ID: false, "/webhooks/" + nameless.ID + "/edit": true, "/webhooks/" + nameless.ID + "/replay": false,
		"/webhooks/" + nameless.ID + "/replay?Since=2020-01-01T00:00": false,
		"/webhooks/" + w.ID + "/skip":                                 true, "/webhooks/" + w.ID + "/skip?Until=": true, "/event-types/new": false,
		"/deliveries/retry?WebhookId=" + w.ID: true, "/deliveries/cancel?Label=" + url.QueryEscape(text): true,
		"/deliveries?Since=2020-01-01T00:00": true, "/deliveries/" + delivery.ID: true, "/deliveries/" + send: true,
		"/events": false, "/events?Search=10001": false, "/events/" + event: true, "/alerts": false,
		"/event-types": true, "/event-types/edit?Name=refund": false, "/secrets": true, "/sources": false,
		"/accounts": false, "/accounts/" + s.Username: true, "/audit?Account=" + s.Username: true,
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
