package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestPublishIsAllOrNothing(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	good := event("order.created", `{}`, `"IdempotencyKey":"good"`)
	for bad, words := range map[string]string{
		event("order.creatd", `{}`):                        "order.creatd order.created",
		event("order.*", `{}`):                             "order.*",
		event("order.created", `{}`, `"Idempotency":"k"`):  "Idempotency unknown",
		event("order.created", `[]`):                       "Data object",
		event("order.created", `"text"`):                   "Data object",
		event("order.created", `null`):                     "Data",
		event("order.created", `{"a":01}`):                 "JSON",
		event("order.created", `{}`, `"Module":"a\r\nb"`):  "Module",
		event("order.created", `{}`, `"IdempotencyKey":7`): "IdempotencyKey",
		`{"Event":"order.created"}`:                        "Data",
		`{"Data":{}}`:                                      "Event",
		`7`:                                                "object",
	} {
		shop.post("/events", bad).is(400, strings.Fields(words)...)
		shop.post("/events", array(good, good, bad)).is(400, append(strings.Fields(words), "[2]")...)
	}
	shop.post("/events", "").is(400)
	shop.post("/events", good+good).is(400, "JSON")
	equal(t, "an empty array", read[api.Published](shop.post("/events", `[]`).is(202)).IDs, []string{})
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 0)

	// The calls that failed have not used up the key.
	shop.post("/events", event("order.updated", `{"other":1}`, `"IdempotencyKey":"good"`)).is(202)
	equal(t, "events stored", len(list[api.Event](shop, "/events")), 1)
}

func TestIdempotencyKeys(t *testing.T) {
	t.Parallel()
	shop, other := steady.shop(t), steady.shop(t)
	h := shop.hook()
	keyed := func(key, data string) string { return event("order.created", data, member("IdempotencyKey", key)) }
	publish := func(c *caller, body string) api.Published {
		return read[api.Published](c.post("/events", body).is(202))
	}

	first := publish(shop, keyed("k", `{"N":1}`))
	equal(t, "a repeat", publish(shop, keyed("k", `{ "N": 1 }`)), api.Published{IDs: first.IDs, Repeated: 1})
	mixed := publish(shop, array(keyed("m", `{"N":2}`), keyed("k", `{"N":1}`), keyed("m", `{"N":2}`)))
	equal(t, "a mixed call", mixed, api.Published{IDs: []string{mixed.IDs[0], first.IDs[0], mixed.IDs[0]}, Queued: 1, Repeated: 2})

	shop.post("/events", keyed("k", `{"N":99}`)).is(409, "IdempotencyKey")
	shop.post("/events", event("order.updated", `{"N":1}`, `"IdempotencyKey":"k"`)).is(409)
	shop.post("/events", array(keyed("new", `{"N":98}`), keyed("k", `{"N":99}`))).is(409, "[1]")
	shop.post("/events", array(keyed("twin", `{"N":98}`), keyed("twin", `{"N":99}`))).is(409, "[1]")
	shop.post("/events", keyed(strings.Repeat("k", 256), `{}`)).is(400, "IdempotencyKey", "255")

	// A database's default collation would take these for one key.
	for _, key := range []string{"K", "k ", "ḱ", strings.Repeat("k", 255), "", ""} {
		equal(t, "Queued for the key "+key, publish(shop, keyed(key, `{"N":3}`)).Queued, 1)
	}
	equal(t, "Repeated in another account", publish(other, keyed("k", `{"N":4}`)).Repeated, 0)
	equal(t, "what arrived", numbers(h.drained()...), []int{1, 2, 3, 3, 3, 3, 3, 3})
}

func TestConcurrentRepeatsStoreOneEvent(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	answers := make([]answer, 16)
	var calls errgroup.Group
	for i := range answers {
		calls.Go(func() (err error) {
			answers[i], err = shop.try("POST", "/api/v1/events", strings.NewReader(event("order.created", `{}`, `"IdempotencyKey":"k"`)))
			return err
		})
	}
	rig.Check(t, calls.Wait())
	events := list[api.Event](shop, "/events")
	equal(t, "events stored", len(events), 1)
	for _, a := range answers {
		a.is(202, events[0].ID)
	}
}

func TestEventTypes(t *testing.T) {
	t.Parallel()
	admin, shop := steady.admin(t), steady.shop(t)
	name := unique("invoice") + ".paid_1"
	path := "/event-types/" + name
	names := func() (all []string) {
		for _, eventType := range list[api.EventType](shop, "/event-types") {
			all = append(all, eventType.Name)
		}
		return all
	}
	holds(t, strings.Join(names(), " "), builtInTypes()...)
	shop.post("/events", event(name, `{}`)).is(400, name)
	for _, bad := range []string{"a%20b", "gr%C3%BCn", "a*", strings.Repeat("a", 300)} {
		admin.put("/event-types/"+bad, `{}`).is(400, "name")
	}
	admin.put(path, `{"Example":[1]}`).is(400, "Example")

	declared := `{"Display":"Bezahlt","Description":"Für jede Zahlung.","Module":"billing","Example":{"Sum":23.80}}`
	equal(t, "the declared type", read[api.EventType](admin.put(path, declared).is(200)), api.EventType{
		Name: name, EventTypeRequest: decode[api.EventTypeRequest](t, []byte(declared)),
	})
	shop.get("/webhooks/filters").is(200, name, "Für jede Zahlung.")
	h := shop.hook(bpnext, `"Ordered":true`, paused, `"Filters":`+encode([]string{name, "order.created"}))
	shop.post(h.path+"/test", object(member("Event", name))).is(200)
	holds(t, string(h.Wait(1)[0].Body), `"module":"billing","event":"`+name, `"data":{"Sum":23.80}`)

	// An event's module is fixed when it is published.
	shop.emit(name, `{}`)
	shop.post("/events", event(name, `{}`, `"Module":"own"`)).is(202)
	shop.emit("order.created", `{}`)
	admin.put(path, `{"Module":"shipping"}`).is(409, "Module", "billing")
	admin.put(path, `{}`).is(409, "billing")
	admin.put("/event-types/order.created", `{"Module":"shipping"}`).is(409, "waggle")
	shop.get("/event-types").is(200, "Für jede Zahlung.", "An order was created.")
	admin.put(path, `{"Module":"Billing"}`).is(200)
	lacks(t, "the replaced type", shop.get("/event-types").is(200).body, "Für jede Zahlung.")
	shop.emit(name, `{}`)
	admin.delete(path).is(409, "filter", h.ID, shop.Username)
	h.replace(`"Filters":["*"]`)
	var modules []string
	for _, request := range h.drained()[1:] {
		modules = append(modules, request.Header.Get("X-BpNexT-NET-Module"))
	}
	equal(t, "the modules", modules, []string{"billing", "own", "waggle", "Billing"})

	admin.delete(path).is(200)
	admin.delete(path).is(404)
	equal(t, "whether it is still listed", slices.Contains(names(), name), false)
	shop.post("/events", event(name, `{}`)).is(400, name)
}
