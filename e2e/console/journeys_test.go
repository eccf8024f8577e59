package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func echoInQuotes(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%q", r.URL.Query().Get("echo"))
}

func TestFromSigningInToSigningOut(t *testing.T) {
	s, b := newBrowser(t, "en")

	// The first page asks for credentials, which the keyboard alone can give.
	b.load(chromedp.Navigate(s.node.URL))
	b.fill("Username", s.Username+kb.Tab+"wrong"+kb.Tab+s.APIKey)
	b.load(chromedp.KeyEvent(kb.Enter))
	holds(t, b.text("#problem"), "The username, the password or the API key is wrong.")
	b.fill("Password", s.Password+kb.Tab+s.APIKey)
	b.load(chromedp.KeyEvent(kb.Enter))
	holds(t, b.text("main"), "Overview", "No webhooks yet")
	lacks(t, b.script("document.cookie"), "waggle_session")

	// A broken handshake is explained, and costs nothing that was typed.
	s.receiver.AnswerHandshake(echoInQuotes)
	b.follow(".empty .primary")
	b.fill("WebHookUri", s.receiver.URL+"/shop")
	b.fill("Description", "Web shop")
	b.click("#all-events")
	b.click("[value='order.created']")
	b.follow("#save")
	holds(t, b.text("#problem"), "nothing was saved", "the echo value in quotes")
	equal(t, "the field at fault", b.script("document.querySelector(':focus[aria-invalid]').value"), s.receiver.URL+"/shop")
	equal(t, "the description", b.value("Description"), "Web shop")

	s.receiver.AnswerHandshake(rig.Echo)
	b.follow("#save")
	secret := b.text("#secret")
	holds(t, b.text("main"), "ms-signature", "<?php")
	b.script("navigator.clipboard.writeText = async (text) => { window.copied = text }")
	b.click("[data-copy=secret]")
	b.await("[data-copy=secret]", "Copied")
	equal(t, "what was copied", b.script("window.copied"), secret)

	// A reload neither shows the secret again nor registers a second webhook.
	b.load(chromedp.Reload())
	lacks(t, b.text("html"), secret)
	webhooks, err := s.Webhooks(t.Context())
	rig.Check(t, err)
	equal(t, "the number of webhooks", len(webhooks), 1)
	equal(t, "the filters", fmt.Sprint(webhooks[0].Filters), "[order.created]")

	s.receiver.Answer(rig.Reply(200, "thank you"))
	b.follow("#test")
	holds(t, b.text("#test-result"), "The test arrived", "HTTP 200", "thank you")
	test := s.receiver.Wait(1)[0]
	_, err = wire.Verify(test.Header, test.Body, secret, time.Now())
	rig.Check(t, err)

	// Deleting asks first.
	b.click("[commandfor=delete]")
	run(b, chromedp.KeyEvent(kb.Enter))
	equal(t, "the open dialog after going back", b.script("document.querySelector('dialog[open]')"), "null")
	s.stored(webhooks[0].ID)
	b.click("[commandfor=delete]")
	b.follow("#delete .danger")
	holds(t, b.text("main"), "The webhook is deleted.", "No webhooks yet")

	b.follow("#sign-out")
	holds(t, b.text("#notice"), "You are signed out.")
	b.open("/webhooks")
	equal(t, "the page after signing out", b.text("h1"), "Sign in")
}

func TestFindAFailedOrderAndRetryIt(t *testing.T) {
	s, b := newBrowser(t, "en")
	s.webhook(api.WebhookRequest{URI: "/shop", Description: "Web shop", Format: wire.BpNexT})
	s.webhook(api.WebhookRequest{URI: "/mail", Description: "Newsletter", IsPaused: true})
	s.receiver.Answer(rig.Reply(500, "the database is locked"))
	s.publish(`{"OrderNumber":"10001","Total":23.80}`)
	failed := s.deliveries(api.Failed, 1)[0]

	b.enter(s)
	holds(t, b.text("#attention"), "Web shop", "Failing", "Newsletter", "1 event waits", "used up its attempts")

	// The list of deliveries follows what happens.
	b.follow(".side [href='/console/deliveries']")
	s.receiver.Answer(rig.Status(200))
	s.publish(`{"OrderNumber":"10002"}`)
	b.await("#deliveries", "Delivered")

	b.follow(".side [href='/console/events']")
	b.fill("Search", "10001")
	b.follow("#search")
	equal(t, "the match", b.text("mark"), "10001")
	lacks(t, b.text("#events"), "10002")
	b.follow("#events .open")
	holds(t, b.text("#waiting"), "Newsletter", "The webhook is paused.")
	holds(t, b.text("#deliveries"), "Web shop", "Failed")

	b.follow("#deliveries .open")
	holds(t, b.text("main"), "Attempt 2", "HTTP 500", "the database is locked", `"Total": 23.80`)
	b.follow("#retry")
	b.await(".head .badge", "Delivered")
	requests := s.receiver.Requests()
	equal(t, "the id of the retry", requests[len(requests)-1].Header.Get("Idempotency-Key"), failed.ID)
}

func TestALongSearchShowsThatItRunsAndGoesOn(t *testing.T) {
	s, b := newBrowser(t, "en")
	// The gateway ends a page early after 4 MiB, as it does when its time is up.
	for n, size := range []int{0, 0, 820, 820, 820, 820, 820} {
		s.publish(fmt.Sprintf(`{"OrderNumber":"A-%d","Scan":"%s"}`, n, strings.Repeat("x", size<<10)))
	}
	b.enter(s)
	b.open("/events")
	b.fill("Search", "A-")
	b.script(`addEventListener("submit", (e) => { sessionStorage.running = e.target.querySelector(".busy").checkVisibility() })`)
	b.follow("#search")
	equal(t, "whether the search showed that it ran", b.script("sessionStorage.running"), "true")
	b.await("#events", "There are no older events that match.")
	equal(t, "the matches", b.script("[...document.querySelectorAll('mark')].map(m => m.textContent)"), "A-6,A-5,A-4,A-3,A-2,A-1,A-0")
	holds(t, b.script("performance.getEntriesByType('resource').map(e => e.name)"), "Found=")
}

func TestAGermanCustomerFollowsALinkFromAnotherSite(t *testing.T) {
	s, b := newBrowser(t, "de-DE")
	link := s.token(api.TokenRequest{Scopes: api.List{api.ScopeWebhooks}}).ConsoleURL
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s">Webhooks</a><form method="post" action="%s/sign-out"><button>Go</button></form>`, link, b.base)
	}))
	t.Cleanup(platform.Close)
	// To a browser, localhost and 127.0.0.1 are different sites.
	elsewhere := chromedp.Navigate(strings.Replace(platform.URL, "127.0.0.1", "localhost", 1))

	b.load(elsewhere)
	b.follow("a")
	equal(t, "the address", b.address(), "/")
	lacks(t, b.script("document.referrer"), "ticket")
	equal(t, "the menu", b.script("[...document.querySelectorAll('.side nav a')].map(a => a.textContent)"), "Übersicht,Webhooks,Zustellungen,Feed,Ihre Freigabe,Ereignistypen,Warnungen")

	b.load(elsewhere)
	b.follow("button")
	holds(t, b.text("#problem"), "Das Formular kam von einer anderen Website.")

	s.receiver.AnswerHandshake(echoInQuotes)
	b.open("/webhooks/new")
	holds(t, b.text(".picker"), "Eine Bestellung wurde angelegt.")
	lacks(t, b.text(".picker"), " was ")
	b.fill("WebHookUri", s.receiver.URL)
	b.follow("#save")
	holds(t, b.text("#problem"), "Der echo-Wert steht in Anführungszeichen.")

	berlin, err := time.LoadLocation("Europe/Berlin")
	rig.Check(t, err)
	w := s.webhook(api.WebhookRequest{Format: wire.BpNexT})
	b.open("/webhooks/" + w.ID)
	holds(t, b.text(".facts time"), w.CreatedAt.In(berlin).Format("15:04:05"), w.CreatedAt.In(berlin).Format("02.01."))
}
