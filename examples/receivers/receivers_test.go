package receivers_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/examples/receivers"
	"github.com/waggle/waggle/wire"
)

func TestSamples(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	for _, sample := range receivers.All() {
		t.Run(sample.File, func(t *testing.T) {
			t.Parallel()
			start := prepare(t, sample)
			receiver := start(wire.NewSecret())
			// With --echo all, a registration in any format proves the handshake.
			node := rig.Start(t, "--echo", "all")
			for _, format := range wire.Names() {
				t.Run(format+" is handled once", func(t *testing.T) { testHandledOnce(t, node.NewAccount(), receiver, format) })
				t.Run(format+" cannot be forged", func(t *testing.T) { testForgeries(t, node.NewAccount(), receiver, format) })
			}
			t.Run("standard during a secret's overlap", func(t *testing.T) { testOverlap(t, node.NewAccount(), receiver) })
			t.Run("before it has the secret", func(t *testing.T) { testWithoutSecret(t, node.NewAccount(), start("")) })
		})
	}
}

// waggle makes the secret only after the handshake.
func testWithoutSecret(t *testing.T, account rig.Account, receiver running) {
	webhook := register(t, account, receiver.url, "", wire.Billbee)
	test, err := account.TestWebhook(t.Context(), webhook.ID, api.TestRequest{})
	rig.Check(t, err)
	if test.Status != http.StatusServiceUnavailable || test.Response != "set WEBHOOK_SECRET" {
		t.Errorf("the attempt is %+v", test.Attempt)
	}
}

func testHandledOnce(t *testing.T, account rig.Account, receiver running, format string) {
	webhook := register(t, account, receiver.url, receiver.secret, format)
	// In the billbee format these two are one batch.
	ids := publish(t, account, format+"-first", format+"-second")
	delivery := attempted(t, account, ids[0], 1)
	wantAnswer(t, delivery.Attempts[0], "ok")
	wantAnswer(t, attempted(t, account, ids[1], 1).Attempts[0], "ok")

	_, err := account.RetryDelivery(t.Context(), delivery.ID)
	rig.Check(t, err)
	wantAnswer(t, attempted(t, account, ids[0], 2).Attempts[1], "repeat")

	// Once the output shows a later request, it shows all before it.
	test, err := account.TestWebhook(t.Context(), webhook.ID, api.TestRequest{})
	rig.Check(t, err)
	wantAnswer(t, test.Attempt, "ok")
	_, err = receiver.Await(`(?s)` + format + `-second.*received webhook\.test`)
	rig.Check(t, err)
	for _, order := range []string{format + "-first", format + "-second"} {
		if count := strings.Count(receiver.Log(), order); count != 1 {
			t.Errorf("%s was handled %d times", order, count)
		}
	}
}

func testForgeries(t *testing.T, account rig.Account, receiver running, format string) {
	tap := rig.NewReceiver(t)
	register(t, account, tap.URL, receiver.secret, format)
	publish(t, account, "genuine")
	genuine := tap.Wait(1)[0]

	sign := func(secret string, age time.Duration) http.Header {
		header := http.Header{}
		signer, _ := wire.Lookup(format)
		signer.Sign(wire.Message{Events: []wire.Event{{Name: "order.updated"}}}, genuine.Body, []string{secret}, time.Now().Add(-age), header.Set)
		return header
	}
	forgeries := map[string]rig.Request{
		"a changed body": {Header: genuine.Header, Body: bytes.Replace(genuine.Body, []byte("23.80"), []byte("23.81"), 1)},
		"no signature":   {Header: http.Header{}, Body: genuine.Body},
		"another secret": {Header: sign(wire.NewSecret(), 0), Body: genuine.Body},
	}
	if format != wire.Billbee { // Its signature has no time.
		forgeries["an old signature"] = rig.Request{Header: sign(receiver.secret, 6*time.Minute), Body: genuine.Body}
	}
	for name, forgery := range forgeries {
		if got := post(t, receiver.url, forgery); got != "401 wrong signature" {
			t.Errorf("with %s the answer is %q", name, got)
		}
	}
	if got := post(t, receiver.url, genuine); got != "200 ok" {
		t.Errorf("after the forgeries, the answer to the genuine request is %q", got)
	}
}

func testOverlap(t *testing.T, account rig.Account, receiver running) {
	webhook := register(t, account, receiver.url, receiver.secret, wire.Standard)
	_, err := account.RotateSecret(t.Context(), webhook.ID)
	rig.Check(t, err)
	wantAnswer(t, attempted(t, account, publish(t, account, "overlap")[0], 1).Attempts[0], "ok")
}

type running struct {
	*rig.Child
	url, secret string
}

// prepare copies a sample into an empty folder, as a user who pasted it would, and returns what starts it.
func prepare(t *testing.T, sample receivers.Sample) func(secret string) running {
	t.Helper()
	pasted := rig.PasteSample(t, sample.File, sample.Source)
	var serve []string
	switch filepath.Ext(sample.File) {
	case ".php":
		serve = []string{"php", "-S", "127.0.0.1:0", sample.File}
	case ".mjs":
		serve = []string{"node", sample.File}
	case ".cs":
		serve = []string{"dotnet", pasted.Assembly(), "--urls", "http://127.0.0.1:0"}
	default:
		t.Fatalf("no way to run %s", sample.File)
	}
	return func(secret string) running {
		cmd := pasted.Command(serve[0], serve[1:]...)
		cmd.Env = append(cmd.Env, "PORT=0")
		if secret != "" {
			cmd.Env = append(cmd.Env, receivers.SecretVariable+"="+secret)
		}
		child := rig.Background(t, cmd)
		origin, err := child.Await(`(http://127\.0\.0\.1:\d+)\D`)
		rig.Check(t, err)
		return running{Child: child, url: origin + "/hooks/waggle?shop=1", secret: secret}
	}
}

func register(t *testing.T, account rig.Account, url, secret, format string) api.Webhook {
	t.Helper()
	webhook, err := account.CreateWebhook(t.Context(), api.WebhookRequest{URI: url, Secret: secret, Format: format})
	rig.Check(t, err)
	return webhook
}

func publish(t *testing.T, account rig.Account, orders ...string) (ids []string) {
	t.Helper()
	var events []api.NewEvent
	for _, order := range orders {
		// Decoding this and encoding it again changes its bytes, in each of the languages.
		data := fmt.Appendf(nil, `{"OrderNumber":%q,"TotalCost":23.80,"Id":12345678901234567890,"To":"Müller & Söhne <a/b>"}`, order)
		events = append(events, api.NewEvent{Event: "order.updated", Data: data})
	}
	published, err := account.Publish(t.Context(), events...)
	rig.Check(t, err)
	return published.IDs
}

// attempted waits until an event's delivery has this many attempts.
func attempted(t *testing.T, account rig.Account, eventID string, attempts int) (delivery api.DeliveryDetail) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("attempt %d", attempts), func() bool {
		event, err := account.Event(t.Context(), eventID)
		rig.Check(t, err)
		if len(event.Deliveries) > 0 {
			delivery, err = account.Delivery(t.Context(), event.Deliveries[0].ID)
			rig.Check(t, err)
		}
		return len(delivery.Attempts) >= attempts
	})
	return delivery
}

func wantAnswer(t *testing.T, attempt api.Attempt, text string) {
	t.Helper()
	if attempt.Status != http.StatusOK || attempt.Response != text {
		t.Fatalf("the attempt is %+v, want the answer 200 %s", attempt, text)
	}
}

func post(t *testing.T, url string, r rig.Request) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(r.Body))
	rig.Check(t, err)
	request.Header = r.Header
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}
