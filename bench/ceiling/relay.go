// Package ceiling is the relay that the benchmark measures waggle against. It
// takes the same calls and makes the same signed requests, batched alike, with
// no authentication, validation or storage.
package ceiling

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

// maxHeldBytes bounds the events that wait. With nowhere to store more, the relay makes publishers wait.
const maxHeldBytes = 32 << 20

// unchecked turns off the checks that the parser can do without.
var unchecked = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type relay struct {
	accounts int
	room     *semaphore.Weighted
	bodies   sync.Pool

	mu sync.RWMutex
	// webhooks has each account's lanes, by its API key.
	webhooks map[string][]*lane
	direct   map[string]*lane
	secret   string
}

// Serve prints the URL of a free loopback port, and relays there until the process is ended.
// It sizes its queues for so many accounts.
func Serve(accounts int) error {
	// A heap this small would be collected all the time. The relay may use as much memory as waggle may.
	debug.SetGCPercent(400)
	if accounts == 1 {
		debug.SetMemoryLimit(140e6)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	r := &relay{accounts: accounts, room: semaphore.NewWeighted(maxHeldBytes), webhooks: map[string][]*lane{}, direct: map[string]*lane{}}
	r.bodies.New = func() any { return new(bytes.Buffer) }
	mux := http.NewServeMux()
	mux.Handle("POST "+api.Prefix+"/events", handle(r, http.StatusAccepted, r.publish))
	mux.Handle("POST "+api.Prefix+"/sends", handle(r, http.StatusAccepted, r.send))
	mux.Handle("POST "+api.Prefix+"/webhooks", handle(r, http.StatusOK, r.register))
	mux.Handle("PUT "+api.Prefix+"/secrets/{name}", handle(r, http.StatusOK, r.keepSecret))
	// `waggle publish` makes sure of its gateway before it starts.
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	fmt.Fprintf(os.Stdout, "http://%s\n", listener.Addr())
	return http.Serve(listener, mux)
}

// handle reads a request's body for action, which must not keep it, and writes action's answer.
func handle[T any](r *relay, status int, action func(*http.Request, []byte) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		body := r.bodies.Get().(*bytes.Buffer)
		defer r.bodies.Put(body)
		body.Reset()
		body.Grow(int(request.ContentLength) + bytes.MinRead)
		var answer T
		_, err := body.ReadFrom(request.Body)
		if err == nil {
			answer, err = action(request, body.Bytes())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.MarshalWrite(w, &answer) // The caller notices a lost answer.
	}
}

func (r *relay) publish(request *http.Request, body []byte) (api.Published, error) {
	events, err := readEvents(body)
	if err != nil {
		return api.Published{}, err
	}
	r.mu.RLock()
	lanes := r.webhooks[request.Header.Get(api.HeaderAPIKey)]
	r.mu.RUnlock()
	answer := api.Published{IDs: make([]string, len(events)), Queued: len(events) * len(lanes)}
	now := time.Now()
	for i, event := range events {
		id := newID()
		answer.IDs[i] = hex.EncodeToString(id[:])
		if err := r.enqueue(request, wire.Event{Name: event.Event, At: now, Data: event.Data}, lanes...); err != nil {
			return api.Published{}, err
		}
	}
	return answer, nil
}

type newEvent struct {
	Event string
	Data  jsontext.Value
}

func readEvents(body []byte) ([]newEvent, error) {
	events := make([]newEvent, 1)
	if jsontext.Value(body).Kind() != '[' {
		return events, json.Unmarshal(body, &events[0], unchecked)
	}
	err := json.Unmarshal(body, &events, unchecked)
	return events, err
}

func (r *relay) send(request *http.Request, body []byte) (api.Sent, error) {
	var send api.SendRequest
	if err := json.Unmarshal(body, &send, unchecked); err != nil {
		return api.Sent{}, err
	}
	r.mu.Lock()
	to, ok := r.direct[send.URL]
	if !ok {
		to = r.startLane(wire.Direct(), api.WebhookRequest{URI: send.URL, Secret: r.secret})
		r.direct[send.URL] = to
	}
	r.mu.Unlock()
	id := newID()
	return api.Sent{ID: hex.EncodeToString(id[:])}, r.enqueue(request, wire.Event{Data: send.Payload}, to)
}

func (r *relay) enqueue(request *http.Request, event wire.Event, lanes ...*lane) error {
	if len(lanes) == 0 {
		return nil
	}
	if err := r.room.Acquire(request.Context(), int64(len(event.Data))); err != nil {
		return err
	}
	item := &held{Event: event}
	item.Module = "waggle"
	item.lanes.Store(int32(len(lanes)))
	if slices.ContainsFunc(lanes, func(l *lane) bool { return l.format.Batches }) {
		item.Plain = wire.IsPlain(event.Data)
		item.size = wire.NotificationSize(item.Event)
	}
	for _, l := range lanes {
		l.queue <- item
	}
	return nil
}

func (r *relay) register(request *http.Request, body []byte) (api.Webhook, error) {
	var webhook api.WebhookRequest
	if err := json.Unmarshal(body, &webhook); err != nil {
		return api.Webhook{}, err
	}
	format, ok := wire.Lookup(webhook.Format)
	if !ok {
		return api.Webhook{}, fmt.Errorf("unknown format %q", webhook.Format)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	account := request.Header.Get(api.HeaderAPIKey)
	r.webhooks[account] = append(r.webhooks[account], r.startLane(format, webhook))
	return api.Webhook{URI: webhook.URI}, nil
}

// keepSecret keeps one secret, whatever its name, for all direct sends.
func (r *relay) keepSecret(_ *http.Request, body []byte) (api.Secret, error) {
	var secret api.SecretRequest
	err := json.Unmarshal(body, &secret)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secret = secret.Value
	return api.Secret{}, err
}

func newID() (id [16]byte) {
	binary.BigEndian.PutUint64(id[:8], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}
