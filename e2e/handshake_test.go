package e2e_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// echoAs answers a handshake with a status, and the challenge in a format.
func echoAs(status int, format string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, format, request.URL.Query().Get("echo"))
	}
}

func TestHandshakeKeepsTheQueryAndCarriesTheHeaders(t *testing.T) {
	t.Parallel()
	shop, receiver := steady.shop(t), rig.NewReceiver(t)
	receiver.AnswerHandshake(echoAs(202, "%s"))
	for range 2 {
		shop.register(receiver.URL+"/in?z=1&a=%2f", `"Headers":{"X-Shop":"berlin"}`).is(200)
	}
	shakes := receiver.Handshakes()
	challenge := shakes[0].URL.Query().Get("echo")
	checkDelivery(t, "billbee", shakes[0])
	equal(t, "the handshake's URL", shakes[0].URL.String(), "/in?z=1&a=%2f&echo="+challenge)
	equal(t, "X-Shop", shakes[0].Header.Get("X-Shop"), "berlin")
	lacks(t, "the second handshake", shakes[1].URL.RawQuery, challenge)
	shop.publish(1)
	equal(t, "the delivery's URL", receiver.Wait(1)[0].URL.String(), "/in?z=1&a=%2f")
}

func TestFailedHandshakeNamesItsCause(t *testing.T) {
	t.Parallel()
	shop, elsewhere := steady.shop(t), rig.NewReceiver(t)
	untrusted := httptest.NewUnstartedServer(elsewhere)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	answering := func(answer http.HandlerFunc) string {
		receiver := rig.NewReceiver(t)
		receiver.AnswerHandshake(answer)
		return receiver.URL
	}
	for _, tc := range []struct{ uri, cause string }{
		{"http://" + refusingAddress(t), "refused"},
		{untrusted.URL, "certificate"},
		{answering(echoAs(500, "%s")), "500"},
		{answering(rig.Status(204)), "empty"},
		{answering(rig.Status(307, "Location", elsewhere.URL+"/moved")), "redirect " + elsewhere.URL + "/moved"},
		{answering(echoAs(200, "%q")), "quotes"},
		{answering(echoAs(200, "\ufeff\ufeff%s")), "BOM"},
		{answering(echoAs(200, "%s\n")), "white space"},
		{answering(echoAs(200, "<!DOCTYPE html><p>%s</p>")), "HTML"},
		{answering(rig.Reply(200, "thanks\xff\x00")), "thanks"},
		{answering(rig.Hang), "timeout 10s"},
	} {
		shop.register(tc.uri).is(400, strings.Fields(tc.cause)...)
	}
	equal(t, "webhooks stored", len(fetch[[]api.Webhook](shop, "/webhooks")), 0)
	equal(t, "requests that went elsewhere", len(elsewhere.Handshakes())+len(elsewhere.Requests()), 0)
}

func TestUpdateShakesHandsOnlyForANewURI(t *testing.T) {
	t.Parallel()
	shop, next := steady.shop(t), rig.NewReceiver(t)
	h := shop.hook()
	h.replace(`"Description":"first"`)
	equal(t, "handshakes", len(h.Handshakes()), 1)

	before, move := h.stored(), object(member("WebHookUri", next.URL), `"Description":"second","Headers":{"X-New":"1"}`)
	next.AnswerHandshake(rig.Status(404))
	shop.put(h.path, move).is(400, "404")
	equal(t, "after a failed handshake", h.stored(), before)

	next.AnswerHandshake(rig.Echo)
	shop.put(h.path, move).is(200)
	equal(t, "the URI", h.stored().URI, next.URL)
	equal(t, "X-New", next.Handshakes()[1].Header.Get("X-New"), "1")
}

func TestWhoMustShakeHands(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string][4]int{"billbee": {1, 1, 0, 0}, "all": {1, 1, 1, 1}, "optional": {1, 0, 0, 0}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			var shop *caller
			if mode == "billbee" {
				shop = steady.shop(t)
			} else {
				rig.SQLiteOnly(t)
				_, shop = own(t, "--echo", mode)
			}
			for i, tc := range []struct{ format, query string }{{"", ""}, {"", "?NoEcho"}, {bpnext, ""}, {standard, "?noecho=1"}} {
				receiver := rig.NewReceiver(t)
				shop.register(receiver.URL+tc.query, tc.format).is(200)
				equal(t, fmt.Sprint("handshakes for ", tc), len(receiver.Handshakes()), want[i])
			}
		})
	}
}

// Every address here is the test's own listener. The other ranges are tested in egress, without a dial.
func TestTargetGuard(t *testing.T) {
	t.Parallel()
	node, shop := own(t)
	h := shop.hook()
	node.Config.NoLoopback = true
	node.Restart()

	port := h.URL[strings.LastIndexByte(h.URL, ':'):]
	for _, host := range []string{"127.0.0.1", "127.1", "0x7f000001", "2130706433", "[::ffff:127.0.0.1]"} {
		uri := "http://" + host + port + "/new"
		shop.register(uri).is(400, "--allow-targets")
		shop.register(uri, standard).is(400, "--allow-targets")
		shop.put(h.path, object(member("WebHookUri", uri))).is(400, "--allow-targets")
		shop.post("/sends", object(member("Url", uri), `"Payload":{}`)).is(400, "--allow-targets")
	}

	// What was allowed when it was registered is checked again at the dial.
	shop.publish(1)
	status := h.awaitStatus("a failure", func(s api.WebhookStatus) bool { return s.State == api.WebhookFailing })
	holds(t, status.LastError, "--allow-targets")
	holds(t, read[api.TestResult](shop.post(h.path+"/test", "").is(200)).Error, "--allow-targets")
	equal(t, "requests that got through", len(h.Requests())+len(h.Handshakes()), 1)
}
