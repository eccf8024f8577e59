package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestAFormIsNotWrittenForWhomAnotherTabHasChangedTo(t *testing.T) {
	s, b := newBrowser(t, "en", api.ScopeAdmin)
	other := s.node.NewAccount()
	visit := func(tab *browser) {
		tab.open("/accounts/" + other.Username)
		tab.follow("#visit")
	}
	leave := func(tab *browser) {
		tab.open("/")
		tab.follow(".acting button")
	}
	webhooksOf := func(account rig.Account) []api.Webhook {
		webhooks, err := account.Webhooks(t.Context())
		rig.Check(t, err)
		return webhooks
	}

	// A live page loads anew, so that its frame and its rows are of one account.
	b.enter(s)
	b.open("/deliveries")
	b.load(chromedp.Evaluate[chromedp.Void](`void fetch("/console/accounts/` + other.Username + `/visit", {method: "POST"})`))
	holds(t, b.text(".who"), other.Username)
	b.follow(".acting button")

	b.withoutScripts()
	b.open("/webhooks/new")
	b.fill("WebHookUri", s.receiver.URL)
	b.elsewhere(visit)
	b.follow("#save")
	holds(t, b.text("#problem"), "Another tab has changed to the account "+other.Username)
	b.follow("#resume")
	holds(t, b.text("#problem"), "Another tab has changed")
	b.elsewhere(leave)
	b.follow("#resume")
	equal(t, "the URL that was typed", b.value("WebHookUri"), s.receiver.URL)

	// A second link to the same account is another holder's.
	key, err := s.node.Client().CreateKey(t.Context(), s.Username, api.KeyRequest{Holder: "partner"})
	rig.Check(t, err)
	partner := s
	partner.scopes = nil
	partner.Client = s.node.ClientAs(api.Credentials{Username: s.Username, Password: s.Password, APIKey: key.APIKey})
	b.elsewhere(func(tab *browser) { tab.enter(partner) })
	b.follow("#save")
	holds(t, b.text("#problem"), "the holder partner")
	equal(t, "the webhooks so far", len(webhooksOf(s.Account))+len(webhooksOf(other)), 0)
	b.elsewhere(func(tab *browser) { tab.enter(s) })
	b.follow("#resume")
	b.follow("#save")
	equal(t, "the holder", webhooksOf(s.Account)[0].Holder, "owner")

	visit(b)
	rig.Check(t, s.node.Client().DeleteAccount(t.Context(), other.Username))
	b.follow("#sign-out")
	holds(t, b.text("#notice"), "You are signed out.")
}

func TestAFormOutlastsItsSession(t *testing.T) {
	s, b := newBrowser(t, "de")
	b.withoutScripts()
	signOut := func(tab *browser) {
		tab.open("/")
		tab.follow("#sign-out")
	}
	b.enter(s)
	b.open("/webhooks/new")
	b.fill("WebHookUri", s.receiver.URL)
	b.fill("Description", "Köln & Söhne")
	b.elsewhere(signOut)
	b.follow("#save")
	holds(t, b.text("#problem"), "Ihre Eingaben bleiben erhalten")

	for _, password := range []string{"wrong", s.Password} {
		b.set("Username", s.Username)
		b.set("Password", password)
		b.set("ApiKey", s.APIKey)
		b.follow(".primary")
	}
	holds(t, b.text("#notice"), "Es wurde noch nichts ausgeführt.")
	equal(t, "the description", b.value("Description"), "Köln & Söhne")
	equal(t, "the handshakes so far", len(s.receiver.Handshakes()), 0)
	lacks(t, b.script("document.body.innerHTML"), s.Password, s.APIKey)

	// Someone who has only links opens a new one in another tab.
	b.elsewhere(signOut)
	b.follow("#save")
	b.elsewhere(func(tab *browser) { tab.enter(s) })
	b.follow("#resume")
	b.follow("#save")
	holds(t, b.text(".back"), "Köln & Söhne")
}

func TestAFormOutlastsAChangeOfScopes(t *testing.T) {
	s := newShop(t)
	v := s.stranger()
	link := s.token(api.TokenRequest{Scopes: api.List{api.ScopeWebhooks}}).ConsoleURL
	shown := v.get(link).is(200).find(`data-shown="([^"]*)"`)
	v.signIn(s.Credentials).is(200)
	answer := v.post("/webhooks/new", "Shown", shown, "WebHookUri", s.receiver.URL, "Description", "Typed before")
	lacks(t, answer.is(200, "Nothing was done yet", "Typed before").body, "Another tab")
	equal(t, "the handshakes", len(s.receiver.Handshakes()), 0)
}

func TestASessionThatRunsOutSaysSo(t *testing.T) {
	s := newShop(t)
	v := s.stranger()
	link := s.token(api.TokenRequest{TTLSeconds: 3}).ConsoleURL
	shown := v.get(link).is(200).find(`data-shown="([^"]*)"`)
	var answer page
	rig.Eventually(t, "the session to end", func() bool {
		answer = v.get("/deliveries")
		return answer.path == "/sign-in"
	})
	answer.is(200, "Your session has ended", `name="Next" value="/console/deliveries"`)

	kept := v.post("/secrets", "Shown", shown, "Name", "chat", "Value", "hush-hush").is(401, "what you typed is kept", "Name=chat")
	lacks(t, kept.body, "hush-hush")
	v.post("/webhooks/new", "Shown", shown, "Properties", strings.Repeat("x", 20<<10)).is(401, "too long to be kept")
	lacks(t, v.get("/sign-in?Kept=WebHookUri%3Dplanted&Next=/console/webhooks/new").is(200).body, "planted")
}

func TestAFormWorksAgainAfterItsWaitWasStopped(t *testing.T) {
	s, b := newBrowser(t, "en")
	s.receiver.AnswerHandshake(rig.Hang)
	b.enter(s)
	b.open("/webhooks/new")
	b.fill("WebHookUri", s.receiver.URL)
	b.click("#save")
	rig.Eventually(t, "the handshake", func() bool { return len(s.receiver.Handshakes()) == 1 })
	run(b, chromedp.Stop())
	rig.Eventually(t, "the form to stop waiting", func() bool { return b.script("document.querySelector('[aria-busy]')") == "null" })

	// A double click still posts once.
	s.receiver.AnswerHandshake(rig.Echo)
	b.load(chromedp.Evaluate[chromedp.Void](`save.click(); setTimeout(() => save.click())`))
	holds(t, b.text("h1"), "Copy the secret now")
	equal(t, "the handshakes", len(s.receiver.Handshakes()), 2)
}
