package client_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/wire"
)

func signed(name, secret string, at time.Time, alter func([]byte) []byte) *http.Request {
	format, _ := wire.Lookup(name)
	message := wire.Message{Attempt: 1, Events: []wire.Event{{Name: "order.shipped", Module: "shop", At: at, Data: []byte(`{"carrier":"DHL"}`)}}}
	body := format.AppendBody(nil, message)
	request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(alter(body)))
	format.Sign(message, body, []string{secret}, at, request.Header.Set)
	return request
}

func answerOf(receiver client.Receiver, request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	receiver.ServeHTTP(answer, request)
	return answer
}

func TestReceiverHandlesOnlyWhatIsSigned(t *testing.T) {
	t.Parallel()
	secret, old, now := wire.NewSecret(), wire.NewSecret(), time.Now()
	forge := func(body []byte) []byte { return bytes.ReplaceAll(body, []byte("DHL"), []byte("DPD")) }
	for _, format := range wire.Names() {
		stale := http.StatusUnauthorized
		if format == wire.Billbee {
			stale = http.StatusOK // It signs no time.
		}
		for name, tc := range map[string]struct {
			request *http.Request
			want    int
		}{
			"the secret":       {signed(format, secret, now, bytes.Clone), 200},
			"the old secret":   {signed(format, old, now, bytes.Clone), 200},
			"a minute ago":     {signed(format, secret, now.Add(-time.Minute), bytes.Clone), 200},
			"six minutes ago":  {signed(format, secret, now.Add(-6*time.Minute), bytes.Clone), stale},
			"another secret":   {signed(format, wire.NewSecret(), now, bytes.Clone), 401},
			"no signature":     {signed(format, "", now, bytes.Clone), 401},
			"a changed body":   {signed(format, secret, now, forge), 401},
			"an enormous body": {signed(format, secret, now, func([]byte) []byte { return make([]byte, 11<<20) }), 413},
		} {
			var got []Shipment
			receiver := client.Receiver{Secret: secret, OldSecret: old, Handle: func(_ context.Context, d client.Delivery) (err error) {
				got, err = OrderShipped.Decode(d)
				return err
			}}
			equal(t, format+", "+name, answerOf(receiver, tc.request).Code, tc.want)
			equal(t, format+", "+name+": handled", len(got) == 1 && got[0].Carrier == "DHL", tc.want == 200)
		}
		equal(t, format+" with no Secret", answerOf(client.Receiver{}, signed(format, "", now, bytes.Clone)).Code, 401)
	}
}

func TestReceiverAnswersHandlesErrors(t *testing.T) {
	t.Parallel()
	secret := wire.NewSecret()
	answerTo := func(err error) *httptest.ResponseRecorder {
		receiver := client.Receiver{Secret: secret, Handle: func(context.Context, client.Delivery) error { return err }}
		return answerOf(receiver, signed(wire.Standard, secret, time.Now(), bytes.Clone))
	}
	failed := answerTo(errors.New("password hunter2 refused"))
	equal(t, "status", failed.Code, 500)
	equal(t, "tells the error", strings.Contains(failed.Body.String(), "hunter2"), false)

	busy := answerTo(&client.ReplyError{Status: 429, RetryAfter: 1500 * time.Millisecond})
	equal(t, "status", busy.Code, 429)
	equal(t, "Retry-After", busy.Header().Get("Retry-After"), "2")
}

func TestReceiverEchoesAsPlainText(t *testing.T) {
	t.Parallel()
	answer := answerOf(client.Receiver{}, httptest.NewRequest(http.MethodGet, "/?shop=1&echo=%3Chtml%3E", nil))
	equal(t, "body", answer.Body.String(), "<html>")
	equal(t, "type", answer.Header().Get("Content-Type"), "text/plain; charset=utf-8")
	equal(t, "a plain GET", answerOf(client.Receiver{}, httptest.NewRequest(http.MethodGet, "/", nil)).Code, 405)
}
