package e2e_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// spellings returns a secret as it is, and in the encodings that would hide it from no one.
func spellings(secret string) []string {
	all := []string{secret, hex.EncodeToString([]byte(secret))}
	for offset := range 3 {
		text := base64.RawStdEncoding.EncodeToString([]byte(secret[offset:]))
		all = append(all, text[:len(text)-2])
	}
	if raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_")); err == nil {
		all = append(all, string(raw), hex.EncodeToString(raw))
	}
	return all
}

// secrets collects what must not be found.
type secrets []string

func (s *secrets) keep(values ...string) { *s = append(*s, values...) }

func (s *secrets) invent(kind string) string {
	s.keep(unique(kind) + unique("-of-sufficient-length"))
	return (*s)[len(*s)-1]
}

func TestNoSecretIsInTheLogOrReadableAtRest(t *testing.T) {
	t.Parallel()
	var hidden secrets
	alarm := rig.NewReceiver(t)
	alarm.Answer(rig.Status(500), hangUp)
	node, admin := own(t, "--retry-schedule", "10ms", "--log-level", "debug", "--alert-url", alarm.URL+"/"+hidden.invent("alertpath"))
	hidden.keep(admin.Password, admin.APIKey, strings.TrimSpace(readFile(t, node.Config.Data, "master.key")))
	if database, err := url.Parse(node.Config.Database); err == nil && database.User != nil {
		password, _ := database.User.Password()
		hidden.keep(password)
	}

	request := api.AccountRequest{Username: "visible-name", Password: hidden.invent("password"), APIKey: hidden.invent("key"), Scopes: api.List{"webhooks", "publish"}}
	shop := admin.as(read[api.Credentials](admin.post("/accounts", encode(request)).is(200)))
	admin.post("/accounts", encode(request)).is(409)
	partner, _ := shop.newKey("partner")
	token := shop.token("")
	hidden.keep(partner.APIKey, token.Token, token.ConsoleURL[len(token.ConsoleURL)-30:])
	shop.bearing(token.Token).get("/webhooks").is(200)
	shop.call("GET", strings.TrimPrefix(token.ConsoleURL, node.URL), "")
	// A password typed into the wrong field is still a password.
	shop.as(api.Credentials{Username: hidden.invent("misplaced"), Password: hidden.invent("wrong"), APIKey: hidden.invent("wrongkey")}).get("/webhooks").is(401)
	shop.as(api.Credentials{Username: shop.Username, Password: hidden.invent("typo"), APIKey: shop.APIKey}).get("/webhooks").is(401)

	useEverySecret(shop, &hidden)
	alarm.Wait(2)

	// Before the stop, SQLite's log of writes still holds every version of a row.
	places := map[string]string{"the database": atRest(t, node), "the metrics": admin.call("GET", "/metrics", "").is(200).body}
	node.Stop()
	places["the stopped database"], places["the log"] = atRest(t, node), node.Log()
	for _, request := range alarm.Requests() {
		places["an alert"] += string(request.Body)
	}
	for _, place := range []string{"the database", "the stopped database", "the log", "an alert"} {
		equal(t, "whether "+place+" has the account's name", strings.Contains(places[place], shop.Username), true)
	}
	holds(t, places["the stopped database"], "$argon2id$")
	for place, text := range places {
		for _, secret := range hidden {
			lacks(t, place, text, spellings(secret)...)
		}
	}
}

// useEverySecret takes each kind of secret through a success, a refusal and a failure.
func useEverySecret(shop *caller, hidden *secrets) {
	receiver := rig.NewReceiver(shop.t)
	receiver.Answer(rig.Status(200), rig.Status(500), hangUp)
	uri := strings.Replace(receiver.URL, "://", "://user:"+hidden.invent("userinfo")+"@", 1) + "/in?code=" + hidden.invent("query")
	headers := `"Headers":` + encode(api.Headers{"X-Token": hidden.invent("header"), "Not Sent": hidden.invent("unsent")})
	secret := member("Secret", hidden.invent("secret"))

	shop.register(uri, headers, secret, `"MaxBatchSize":0`).is(400)
	shop.register(uri, `"Headers":`+encode(api.Headers{"X-Token": hidden.invent("broken") + "\n"})).is(400)
	shop.register(strings.Replace(uri, strings.TrimPrefix(receiver.URL, "http://"), refusingAddress(shop.t), 1), headers, secret).is(400)
	for _, members := range []string{secret, bpnext, standard} {
		webhook := read[api.Webhook](shop.register(uri, headers, members).is(200))
		path := "/webhooks/" + webhook.ID
		hidden.keep(webhook.Secret, read[api.NewSecret](shop.post(path+"/secret", "").is(200)).Secret)
		shop.post(path+"/test", "").is(200)
	}

	shop.put("/secrets/named", object(member("Value", hidden.invent("named")))).is(200)
	shop.send(uri, `{}`, `"SigningSecretName":"named"`)
	relaySecret := hidden.invent("relay")
	relay := shop.newSource("billbee", relaySecret)
	shop.relay(relay, "wrong", fromBillbee("1")).is(401)
	shop.relay(relay, relaySecret, fromBillbee("1", `{"Action":"order.created"}`)).is(200)
	rig.Eventually(shop.t, "an alert for each webhook, the send and the source", func() bool { return len(list[api.Alert](shop, "/alerts")) == 5 })
}
