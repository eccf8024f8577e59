package console_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func (s shop) accepts(token string) bool {
	s.t.Helper()
	return s.stranger().keeping("waggle_session", token).get("/webhooks").is(200).path == "/webhooks"
}

func TestBadTokensInTheCookieAreRefused(t *testing.T) {
	s := newShopOnEachDatabase(t)
	good := s.token(api.TokenRequest{Scopes: api.List{api.ScopeWebhooks}})
	parts, encode := strings.Split(good.Token, "."), base64.RawURLEncoding.EncodeToString
	claims, err := base64.RawURLEncoding.DecodeString(parts[1])
	rig.Check(t, err)
	holds(t, string(claims), `"webhooks"`)
	_, ticket, _ := strings.Cut(good.ConsoleURL, "ticket=")
	for name, token := range map[string]string{
		"altered":  parts[0] + "." + encode([]byte(strings.Replace(string(claims), `"webhooks"`, `"webhooks","publish"`, 1))) + "." + parts[2],
		"alg none": encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + parts[1] + ".",
		"unsigned": parts[0] + "." + parts[1] + ".",
		"a ticket": ticket,
		"garbage":  "%zz",
	} {
		equal(t, "whether a token that is "+name+" is accepted", s.accepts(token), false)
	}
	equal(t, "whether the real token is accepted", s.accepts(good.Token), true)

	short := s.token(api.TokenRequest{TTLSeconds: 1})
	rig.Eventually(t, "a token to expire", func() bool { return !s.accepts(short.Token) })

	signedOut := s.token(api.TokenRequest{}).Token
	s.stranger().keeping("waggle_session", signedOut).post("/sign-out").is(200, "You are signed out.")
	equal(t, "whether a token is accepted after signing out", s.accepts(signedOut), false)

	v := s.visitor()
	keys, err := s.node.Client().Keys(t.Context(), s.Username)
	rig.Check(t, err)
	rig.Check(t, s.node.Client().RevokeKey(t.Context(), s.Username, keys[0].ID))
	equal(t, "what an open page is told", v.with("HX-Request", "true").get("/deliveries").is(401).header.Get("HX-Refresh"), "true")
	v.get("/deliveries").is(200, "Your session has ended")
}

func TestSigningIn(t *testing.T) {
	s := newShop(t)
	v := s.stranger()
	next := v.get("/deliveries?State=failed").find(`name="Next" value="([^"]*)"`)
	answer := v.staying().signIn(s.Credentials, "Next", next).is(303)
	equal(t, "the page after signing in", answer.header.Get("Location"), "/console/deliveries?State=failed")
	holds(t, answer.header.Get("Set-Cookie"), "waggle_session=", "Path=/console", "HttpOnly", "SameSite=Lax")

	for _, next := range []string{"//example.com/", "https://example.com/", `/\example.com`, "/console/../api/v1/webhooks", "/console"} {
		equal(t, "where "+next+" leads", v.staying().signIn(s.Credentials, "Next", next).header.Get("Location"), "/console/")
	}
	v.post("/sign-in", "Username", strings.Repeat("x", 20<<10)).is(413)

	wrong, german := s.Credentials, s.stranger().with("Accept-Language", "de")
	wrong.Password = "not the password"
	for range 10 {
		lacks(t, german.signIn(wrong).is(401, "ist falsch").body, wrong.Password, wrong.APIKey)
	}
	german.signIn(wrong).is(429, "zu viele falsche Passwörter")
}

func TestTheCookieIsSecureBehindHTTPS(t *testing.T) {
	t.Parallel()
	for path, typed := range map[string]string{"": "https://hooks.example.com", "/hooks": " HTTPS://hooks.example.com//hooks/?# "} {
		s := shop{t: t, node: rig.Start(t, "--public-url", typed)}
		// This proxy passes on its own Host.
		answer := s.stranger().staying().with("Origin", "https://hooks.example.com").signIn(s.node.Admin).is(303)
		holds(t, answer.header.Get("Set-Cookie"), "; Secure", "Path="+path+"/console")
		token, err := s.node.Client().CreateToken(t.Context(), api.TokenRequest{})
		rig.Check(t, err)
		holds(t, token.ConsoleURL, "https://hooks.example.com"+path+"/console/enter?")
	}
}

func TestALinkSignsInOnce(t *testing.T) {
	s := newShopOnEachDatabase(t)
	link := s.token(api.TokenRequest{}).ConsoleURL

	// None of these is a person.
	s.stranger().do(http.MethodHead, link).is(200)
	equal(t, "where HEAD leads", s.stranger().do(http.MethodHead, "/").is(200).path, "/sign-in")
	s.stranger().with("Sec-Purpose", "prefetch").get(link).is(503)
	preview := s.stranger()
	preview.client.Jar = nil
	preview.get(link).is(401)

	person := s.stranger()
	equal(t, "where the link leads", person.get(link).is(200, s.Username).path, "/")
	person.get(link).is(200, "still signed in as "+s.Username)
	s.stranger().get(link).is(401, "This link was used already")
	lacks(t, s.node.Log(), strings.Split(link, "ticket=")[1])
}
