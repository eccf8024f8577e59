package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

// scripted is a client whose gateway answers as it is told, as a real one does only by accident.
func scripted(t *testing.T, cfg client.Config, first http.HandlerFunc, then ...http.HandlerFunc) (*client.Client, *rig.Receiver) {
	t.Helper()
	gateway := rig.NewReceiver(t)
	gateway.Answer(first, then...)
	cfg.URL = gateway.URL
	return must(client.New(cfg))(t), gateway
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		rig.Check(t, err)
		return value
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func order(data string) api.NewEvent { return api.NewEvent{Event: "order.created", Data: []byte(data)} }

func TestPublishRepeatsTheSameKeys(t *testing.T) {
	t.Parallel()
	halfAnAnswer := rig.Reply(202, `{"Ids":[`, "Content-Length", "100")
	c, gateway := scripted(t, client.Config{}, hangUp, rig.Status(503), halfAnAnswer, rig.Reply(202, `{"Ids":["a","b","c"],"Queued":2}`))
	events := []api.NewEvent{order(`{}`), order(`{}`), order(`{}`)}
	events[2].IdempotencyKey = "mine"

	equal(t, "Queued", must(c.Publish(t.Context(), events...))(t).Queued, 2)
	equal(t, "the caller's event's key", events[0].IdempotencyKey, "")
	tries := gateway.Requests()
	equal(t, "tries", len(tries), 4)
	for _, try := range tries {
		equal(t, "body", string(try.Body), string(tries[0].Body))
	}
	sent, _, err := api.DecodeEvents(tries[0].Body)
	rig.Check(t, err)
	if sent[0].IdempotencyKey == "" || sent[0].IdempotencyKey == sent[1].IdempotencyKey || sent[2].IdempotencyKey != "mine" {
		t.Fatalf("keys: %s", tries[0].Body)
	}
}

func TestSendRepeatsTheSameKey(t *testing.T) {
	t.Parallel()
	c, gateway := scripted(t, client.Config{}, hangUp, rig.Reply(202, `{"Id":"a"}`))
	equal(t, "id", must(c.Send(t.Context(), api.SendRequest{URL: "http://127.0.0.1/", Payload: []byte(`1`)}))(t), "a")
	tries := gateway.Requests()
	equal(t, "body", string(tries[1].Body), string(tries[0].Body))
	equal(t, "has a key", strings.Contains(string(tries[0].Body), "IdempotencyKey"), true)
}

func TestWhatIsTriedOnlyOnce(t *testing.T) {
	t.Parallel()
	busy := rig.Reply(503, `{"Message":"the database is down"}`, "Retry-After", "120")
	for name, tc := range map[string]struct {
		once   bool
		answer http.HandlerFunc
		want   client.Error
	}{
		"a refusal":              {answer: rig.Reply(400, `{"Message":"no"}`), want: client.Error{Status: 400, Message: "no"}},
		"a wait beyond RetryFor": {answer: busy, want: client.Error{Status: 503, Message: "the database is down", RetryAfter: 2 * time.Minute}},
		"Once":                   {once: true, answer: rig.Reply(503, `{"Message":"later"}`), want: client.Error{Status: 503, Message: "later"}},
		"a redirect": {
			answer: rig.Status(307, "Location", "/elsewhere"),
			want:   client.Error{Status: 307, Message: "the answer redirects to /elsewhere: correct the gateway's URL"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, gateway := scripted(t, client.Config{}, tc.answer)
			if tc.once {
				c = c.Once()
			}
			_, err := c.Publish(t.Context(), order(`{}`))
			got, ok := errors.AsType[*client.Error](err)
			equal(t, "is an *Error", ok, true)
			equal(t, "error", fmt.Sprintf("%#v", *got), fmt.Sprintf("%#v", tc.want))
			equal(t, "tries", len(gateway.Requests()), 1)
			equal(t, "has a key", strings.Contains(string(gateway.Requests()[0].Body), "IdempotencyKey"), !tc.once)
		})
	}
}

func TestRetryWaitsAsToldAndEndsWithTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	var waited time.Duration
	onRetry := func(_ error, wait time.Duration) { waited = wait; cancel() }
	c, _ := scripted(t, client.Config{OnRetry: onRetry}, rig.Status(429, "Retry-After", "30"))
	_, err := c.Publish(ctx, order(`{}`))
	if !errors.Is(err, context.Canceled) || client.Status(err) != 429 || waited < 30*time.Second {
		t.Fatalf("got %v, with a wait of %v", err, waited)
	}
}

func TestAnUntrustedCertificateIsNotRetried(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	c := must(client.New(client.Config{URL: server.URL, OnRetry: func(err error, _ time.Duration) { t.Fatal("retried:", err) }}))(t)
	if _, err := c.Publish(t.Context(), order(`{}`)); err == nil {
		t.Fatal("it succeeded")
	}
}

func TestDataGoesOutAsItIs(t *testing.T) {
	t.Parallel()
	const data = `{"b":23.80,"a":12345678901234567890,"a":"<&>ü\u00fc\/\ud800"}`
	c, gateway := scripted(t, client.Config{}, rig.Reply(202, `{}`))
	must(c.Once().Publish(t.Context(), order(data)))(t)
	equal(t, "body", string(gateway.Requests()[0].Body), `[{"Event":"order.created","Data":`+data+`}]`)
}

func TestAnEmptyIDCannotDeleteEverything(t *testing.T) {
	t.Parallel()
	c, gateway := scripted(t, client.Config{}, rig.Status(200))
	for _, id := range []string{"", " ", "/", ".", ".."} {
		if c.DeleteWebhook(t.Context(), id) == nil {
			t.Errorf("%q was accepted", id)
		}
	}
	equal(t, "requests", len(gateway.Requests()), 0)
}

func TestListsGoOnPastAnEmptyPage(t *testing.T) {
	t.Parallel()
	c, gateway := scripted(t, client.Config{},
		rig.Reply(200, `{"Items":[{"Id":"a"}],"Next":"1"}`), rig.Reply(200, `{"Items":[],"Next":"2"}`),
		rig.Reply(200, `{"Items":[{"Id":"b"}],"Next":"3"}`), rig.Status(503))
	var ids string
	var last error
	for event, err := range c.Events(t.Context(), api.EventFilter{Search: "a&b"}) {
		ids, last = ids+event.ID, err
	}
	equal(t, "ids", ids, "ab")
	equal(t, "status", client.Status(last), 503)
	equal(t, "query", gateway.Requests()[2].URL.RawQuery, "After=2&Limit=200&Search=a%26b")
}

func TestURLs(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": client.DefaultURL, "HTTP://host:1/": "http://host:1", "https://host/hooks/api/v1/": "https://host/hooks",
	} {
		equal(t, text, must(client.New(client.Config{URL: text}))(t).URL(), want)
	}
	for _, text := range []string{"host:8080", "ftp://host", "http://me:hunter2@host", "http://me:hunter2@ho st"} {
		if _, err := client.New(client.Config{URL: text}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
