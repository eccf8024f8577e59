package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"
)

// Request is what a receiver was sent.
type Request struct {
	Method string
	// URL has the path and the query.
	URL    *url.URL
	Header http.Header
	Body   []byte
	At     time.Time
}

// Recorder is a receiver on loopback that keeps every request. Until it is told
// otherwise it passes the echo handshake and answers 200 to all else.
type Recorder struct {
	// URL has no trailing slash. Every path under it is served.
	URL string

	server *httptest.Server
	end    context.CancelFunc

	mu                   sync.Mutex
	requests, handshakes []Request
	script               []http.HandlerFunc
	shake                http.HandlerFunc
}

// NewRecorder starts a recorder. The caller must close it.
func NewRecorder() *Recorder {
	ctx, end := context.WithCancel(context.Background())
	r := &Recorder{end: end, script: []http.HandlerFunc{Status(http.StatusOK)}, shake: Echo}
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	r.server.Start()
	r.URL = r.server.URL
	return r
}

// Close ends the requests in progress and stops listening.
func (r *Recorder) Close() {
	r.end()
	r.server.CloseClientConnections()
	r.server.Close()
}

// Answer replaces the script: each answer serves one request in turn, and the
// last serves all that follow. An answer can read the request's body again.
func (r *Recorder) Answer(first http.HandlerFunc, then ...http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = append([]http.HandlerFunc{first}, then...)
}

// AnswerHandshake replaces [Echo] as the answer to handshakes.
func (r *Recorder) AnswerHandshake(answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shake = answer
}

// Requests returns all but the handshakes, in order of arrival. A request is
// recorded before it is answered, whatever the answer.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.requests)
}

// Handshakes returns the GET requests with an echo parameter.
func (r *Recorder) Handshakes() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.handshakes)
}

// WaitUntil waits until done accepts the requests so far, and returns them.
func (r *Recorder) WaitUntil(ctx context.Context, done func([]Request) bool) ([]Request, error) {
	var requests []Request
	err := Poll(ctx, func() bool {
		requests = r.Requests()
		return done(requests)
	})
	return requests, err
}

// ServeHTTP lets a test put the recorder behind a server of its own, such as one with TLS.
func (r *Recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		// The sender died halfway. No real receiver would process that, or answer 200.
		panic(http.ErrAbortHandler)
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.record(Request{Method: request.Method, URL: request.URL, Header: request.Header, Body: body, At: time.Now()})(w, request)
}

func (r *Recorder) record(request Request) (answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.Method == http.MethodGet && request.URL.Query().Has("echo") {
		r.handshakes = append(r.handshakes, request)
		return r.shake
	}
	r.requests = append(r.requests, request)
	answer = r.script[0]
	if len(r.script) > 1 {
		r.script = r.script[1:]
	}
	return answer
}

// Echo passes the handshake.
func Echo(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, request.URL.Query().Get("echo"))
}

// Status answers with a status and no body. Headers are pairs of a name and a value.
func Status(status int, headers ...string) http.HandlerFunc {
	return Reply(status, "", headers...)
}

// Reply is [Status] with a body.
func Reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Hang never answers. It returns when the sender gives up or the recorder closes.
func Hang(_ http.ResponseWriter, request *http.Request) {
	<-request.Context().Done()
	panic(http.ErrAbortHandler)
}

// Receiver is a [Recorder] that belongs to a test.
type Receiver struct {
	*Recorder
	t testing.TB
}

// NewReceiver starts a receiver and closes it when the test ends.
func NewReceiver(t testing.TB) *Receiver {
	recorder := NewRecorder()
	t.Cleanup(recorder.Close)
	return &Receiver{Recorder: recorder, t: t}
}

// Wait waits for at least count requests, and returns all so far.
func (r *Receiver) Wait(count int) []Request {
	r.t.Helper()
	return r.WaitUntil(fmt.Sprintf("%d requests", count), func(got []Request) bool { return len(got) >= count })
}

// WaitUntil waits until done accepts the requests so far, and returns them.
// If it gives up, the test fails with "waiting for" and the text in what.
func (r *Receiver) WaitUntil(what string, done func([]Request) bool) []Request {
	r.t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	requests, err := r.Recorder.WaitUntil(ctx, done)
	if err != nil {
		r.t.Fatalf("gave up after %v and %d requests waiting for %s", Patience, len(requests), what)
	}
	return requests
}
