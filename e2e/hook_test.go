package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// Members of a registration that many tests need.
const (
	bpnext   = `"Format":"bpnext"`
	standard = `"Format":"standard"`
	paused   = `"IsPaused":true`
	singly   = `"MaxBatchSize":1`
)

// hook is a registered webhook and the receiver behind it.
type hook struct {
	api.Webhook
	*rig.Receiver
	owner *caller
	// path is under the API's prefix.
	path string
}

// hook registers a new receiver, with these members beside its URI.
func (c *caller) hook(members ...string) *hook {
	c.t.Helper()
	receiver := rig.NewReceiver(c.t)
	webhook := read[api.Webhook](c.register(receiver.URL, members...).is(200))
	return &hook{Webhook: webhook, Receiver: receiver, owner: c, path: "/webhooks/" + webhook.ID}
}

func (c *caller) register(uri string, members ...string) answer {
	c.t.Helper()
	return c.post("/webhooks", object(append(slices.Clip(members), member("WebHookUri", uri))...))
}

// replace PUTs these members beside the URI. With none, it resumes a paused webhook.
func (h *hook) replace(members ...string) {
	h.owner.t.Helper()
	h.owner.put(h.path, object(append(slices.Clip(members), member("WebHookUri", h.URI))...)).is(200)
}

func (h *hook) stored() api.Webhook {
	h.owner.t.Helper()
	return fetch[api.Webhook](h.owner, h.path)
}

func (h *hook) status() api.WebhookStatus {
	h.owner.t.Helper()
	return fetch[api.WebhookStatus](h.owner, h.path+"/status")
}

func (h *hook) awaitStatus(what string, done func(api.WebhookStatus) bool) (status api.WebhookStatus) {
	h.owner.t.Helper()
	rig.Eventually(h.owner.t, what, func() bool {
		status = h.status()
		return done(status)
	})
	return status
}

// drained waits until nothing is left to send, and returns all requests.
func (h *hook) drained() []rig.Request {
	h.owner.t.Helper()
	h.awaitStatus("the webhook to have nothing left", func(s api.WebhookStatus) bool { return s.Waiting+s.Pending == 0 })
	return h.Requests()
}

func (h *hook) deliveries() []api.Delivery {
	h.owner.t.Helper()
	return list[api.Delivery](h.owner, "/deliveries?Limit=500&WebhookId="+h.ID)
}

// awaitDelivery waits until a delivery is in a state, with at least so many attempts logged.
func (c *caller) awaitDelivery(id string, state api.DeliveryState, attempts int) (d api.DeliveryDetail) {
	c.t.Helper()
	rig.Eventually(c.t, fmt.Sprintf("delivery %s to be %s after %d attempts", id, state, attempts), func() bool {
		d = fetch[api.DeliveryDetail](c, "/deliveries/"+id)
		return d.State == state && len(d.Attempts) >= attempts
	})
	return d
}

// emit publishes one event.
func (c *caller) emit(name, data string) api.Published {
	c.t.Helper()
	return read[api.Published](c.post("/events", event(name, data)).is(202))
}

// publish publishes orders with these numbers in one call, and returns their ids.
func (c *caller) publish(numbers ...int) []string {
	c.t.Helper()
	return read[api.Published](c.post("/events", orders("", numbers...)).is(202)).IDs
}

// send makes a direct send, and returns its id.
func (c *caller) send(url, payload string, members ...string) string {
	c.t.Helper()
	return read[api.Sent](c.post("/sends", object(append(slices.Clip(members), member("Url", url), `"Payload":`+payload)...)).is(202)).ID
}

// count makes a call that answers with a count.
func (c *caller) count(path, body string) int {
	c.t.Helper()
	return int(read[api.Count](c.post(path, body).is(202)).Count)
}

func event(name, data string, members ...string) string {
	return object(append(slices.Clip(members), member("Event", name), `"Data":`+data)...)
}

func array(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }

// orders returns the body of a publish call. Each Data has its number as N, and the padding.
func orders(padding string, numbers ...int) string {
	events := make([]string, len(numbers))
	for i, n := range numbers {
		events[i] = event("order.created", fmt.Sprintf(`{"N":%d,"Note":"%s"}`, n, padding))
	}
	return array(events...)
}

// span returns the numbers from first to last.
func span(first, last int) []int {
	numbers := []int{}
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

var numberPattern = regexp.MustCompile(`"N":(\d+)`)

// numbers returns the order numbers that the requests carry, as they arrived.
func numbers(requests ...rig.Request) []int {
	found := []int{}
	for _, request := range requests {
		for _, match := range numberPattern.FindAllSubmatch(request.Body, -1) {
			n, _ := strconv.Atoi(string(match[1]))
			found = append(found, n)
		}
	}
	return found
}

func sorted(numbers []int) []int { return slices.Sorted(slices.Values(numbers)) }

func idOf(request rig.Request) string { return request.Header.Get("Idempotency-Key") }

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// inbox is an answer that keeps the numbers of the requests that it accepts.
type inbox struct {
	// status picks the answer to a request with these numbers.
	status func(numbers []int) int

	mu       sync.Mutex
	accepted []int
}

func (b *inbox) answer(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	carried, status := numbers(rig.Request{Body: body}), http.StatusOK
	if b.status != nil {
		status = b.status(carried)
	}
	if status == http.StatusOK {
		b.mu.Lock()
		b.accepted = append(b.accepted, carried...)
		b.mu.Unlock()
	}
	w.WriteHeader(status)
}

func (b *inbox) numbers() []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.accepted)
}

// held returns an answer that waits until release is called, and then gives another.
func held(then http.HandlerFunc) (answer http.HandlerFunc, release func()) {
	released := make(chan struct{})
	return func(w http.ResponseWriter, request *http.Request) {
		select {
		case <-released:
			then(w, request)
		case <-request.Context().Done():
		}
	}, sync.OnceFunc(func() { close(released) })
}
