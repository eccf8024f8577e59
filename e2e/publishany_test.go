package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

// eventFor is an event for an account, with the number in its Data and its key.
func eventFor(account string, number int) string {
	return fmt.Sprintf(`{"Account":%s,"Event":"order.updated","Data":{"N":%d},"IdempotencyKey":"k%[2]d"}`, encode(account), number)
}

// storedData returns the Data of an account's events, oldest first.
func storedData(c *caller) string {
	c.t.Helper()
	var data string
	for _, event := range list[api.Event](c, "/events") {
		data = string(event.Data) + data
	}
	return data
}

func refusedIn(a answer) []string {
	var refused []string
	for _, event := range read[api.Error](a).Refused {
		refused = append(refused, fmt.Sprint(event.Index, " ", event.Status, " ", event.Field))
	}
	return refused
}

func TestOneCallPublishesForManyAccounts(t *testing.T) {
	t.Parallel()
	backend := steady.admin(t).newAccount(api.ScopePublishAny)
	first, second := steady.shop(t), steady.shop(t)
	h := second.hook()
	call := array(eventFor(first.Username, 1), eventFor(" "+strings.ToUpper(second.Username), 1), eventFor(first.Username, 2))

	published := read[api.Published](backend.post("/events", call).is(202))
	equal(t, "queued", published.Queued, 1)
	first.get("/events/"+published.IDs[0]).is(200, `{"N":1}`)
	second.get("/events/"+published.IDs[1]).is(200, `{"N":1}`)
	first.get("/events/"+published.IDs[2]).is(200, `{"N":2}`)
	holds(t, string(h.Wait(1)[0].Body), `"N":1`)
	equal(t, "the admin's repeat", read[api.Published](backend.admin().post("/events", call).is(202)), api.Published{IDs: published.IDs, Repeated: 3})

	// The header is the account of the events that name none, and of a send.
	forFirst := backend.with(api.HeaderAccount, first.Username)
	mixed := array(`{"Event":"order.updated","Data":{"N":3},"Account":null}`, `{"Event":"order.updated","Data":{"N":4},"Account":"`+second.Username+`"}`)
	forFirst.post("/events", mixed).is(400, "[0].IdempotencyKey", "several accounts")
	forFirst.with(api.HeaderIdempotencyKey, "call").post("/events", mixed).is(202)
	forFirst.with(api.HeaderIdempotencyKey, "call").post("/events", mixed).is(202, `"Repeated":2`)
	equal(t, "the first's events", storedData(first), `{"N":1}{"N":2}{"N":3}`)
	equal(t, "the second's events", storedData(second), `{"N":1}{"N":4}`)
	first.awaitDelivery(forFirst.send(rig.NewReceiver(t).URL, `{}`), api.Delivered, 1)

	file := filepath.Join(t.TempDir(), "events.jsonl")
	rig.Check(t, os.WriteFile(file, []byte(eventFor(first.Username, 5)+"\n"+eventFor(second.Username, 6)), 0o600))
	command := backend.node.Command("publish", file, "--state-dir", t.TempDir())
	command.Env = append(command.Env, backend.node.Env(backend.Credentials)...)
	holds(t, rig.Output(t, command), "Published 2 events")
	equal(t, "the second's events after the command", storedData(second), `{"N":1}{"N":4}{"N":6}`)
}

func TestACallForManyAccountsIsCheckedFirstAndStoredByShares(t *testing.T) {
	t.Parallel()
	backend := steady.admin(t).newAccount(api.ScopePublishAny)
	first, second := steady.shop(t), steady.shop(t)
	good := eventFor(first.Username, 1)

	wrong := backend.post("/events", array(good, eventFor("nobody", 1), `{"Event":"order.updated","Data":5}`, `{"Event":"order.updated","Data":{}}`))
	wrong.is(400, `[1].Account: there is no account "nobody"`)
	equal(t, "refused", refusedIn(wrong), []string{"1 400 Account", "2 400 Data", "3 400 Account"})
	backend.admin().post("/events", array(good, eventFor("", 1))).is(400, "[1]", "Account is empty")
	backend.post("/events", array(good, eventFor(" ", 1))).is(400, "[1].Account")
	backend.post("/events", `{"Acount":"x"}`).is(400, "did you mean Account?")
	backend.with(api.HeaderAccount, "nobody").post("/events", good).is(404, "nobody")
	backend.post("/sends", `{"Url":"https://example.com/","Payload":{}}`).is(400, api.HeaderAccount)
	second.post("/events", array(eventFor(second.Username, 1), good)).is(403, "[1].Account", "publish-any")
	second.post("/events", eventFor("nobody", 1)).is(403, "publish-any")
	equal(t, "what refused calls stored", storedData(first)+storedData(second), "")

	second.post("/events", eventFor(second.Username, 1)).is(202)
	changed := strings.Replace(eventFor(second.Username, 1), `"N":1`, `"N":9`, 1)
	conflict := backend.post("/events", array(eventFor(second.Username, 2), good, changed)).is(409, "[2].IdempotencyKey")
	equal(t, "refused", refusedIn(conflict), []string{"2 409 IdempotencyKey"})
	equal(t, "the share with the conflict", storedData(second), `{"N":1}`)
	equal(t, "the other share", storedData(first), `{"N":1}`)

	// A name that was just looked up must follow its account's deletion, and a new account of that name.
	backend.admin().delete("/accounts/" + first.Username).is(200)
	backend.post("/events", good).is(400, "no account")
	backend.admin().post("/accounts", encode(api.AccountRequest{Username: first.Username})).is(200)
	equal(t, "repeated", read[api.Published](backend.post("/events", good).is(202)).Repeated, 0)
}

func TestARepeatWithoutAnotherAccountsEventsDoublesNothing(t *testing.T) {
	t.Parallel()
	backend := steady.admin(t).newAccount(api.ScopePublishAny).with(api.HeaderIdempotencyKey, "call")
	first, second, third := steady.shop(t), steady.shop(t), steady.shop(t)
	of := func(shop *caller, number int) string {
		return event("order.updated", fmt.Sprintf(`{"N":%d}`, number), member("Account", shop.Username))
	}
	backend.post("/events", array(of(first, 1), of(second, 1), of(third, 1), of(second, 2))).is(202)
	backend.post("/events", array(of(second, 1), of(third, 1), of(second, 2))).is(202, `"Repeated":3`)
	backend.post("/events", array(of(third, 1), of(first, 1))).is(202, `"Repeated":2`)
	backend.post("/events", of(third, 1)).is(202, `"Repeated":1`)
	backend.post("/events", array(of(first, 1), of(second, 2))).is(409, "[1].IdempotencyKey")
	equal(t, "the events", []string{storedData(first), storedData(second), storedData(third)}, []string{`{"N":1}`, `{"N":1}{"N":2}`, `{"N":1}`})
}

func TestAnAccountThatACommandMadeAnewIsFoundAtOnce(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	admin := adminOf(t, node.Process)
	for number := range 3 {
		node.Waggle("account", "put", "shop")
		published := read[api.Published](admin.post("/events", eventFor("shop", 1)).is(202))
		equal(t, fmt.Sprint("repeats in round ", number), published.Repeated, 0)
		admin.with(api.HeaderAccount, "shop").post("/events", `{"Event":"order.updated","Data":{}}`).is(202)
		node.Waggle("account", "delete", "shop")
	}
	admin.post("/events", eventFor("shop", 1)).is(400, "no account")
}

func TestPublishAnyCanDoNothingElse(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	key, _ := e.owner.newKey("owner", api.ScopePublishAny)
	token := key.bearing(key.token(`{}`).Token)
	partner, _ := steady.shop(t).newKey("owner", api.ScopePublishAny, api.ScopeWebhooks, api.ScopePublish)
	before := e.state()
	for _, route := range handlers.Routes() {
		if route.Public || route.Publishes {
			continue
		}
		for _, c := range []*caller{key, token, partner} {
			e.visit(c.with(api.HeaderAccount, e.owner.Username), route).is(403)
		}
		if route.Scopes != 0 || route.Method == http.MethodGet {
			e.visit(key, route).is(403)
			e.visit(token, route).is(403)
		}
	}
	equal(t, "the estate", e.state(), before)
	token.post("/events", eventFor(partner.Username, 1)).is(202)
}
