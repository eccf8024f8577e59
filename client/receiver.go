package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

// Event is an event as a receiver gets it.
type Event = wire.Event

// Delivery is a request whose signature was verified. The same ID may arrive
// again, with the same events: remember the IDs that you have processed.
type Delivery struct {
	wire.Received
	Header http.Header
	Body   []byte
}

// Receiver is an http.Handler for a webhook's URL. It answers the echo handshake, and takes deliveries in any format, and direct sends.
type Receiver struct {
	// Secret is the webhook's secret. Without one, every delivery is refused.
	Secret string
	// OldSecret is accepted too, while a new secret is rolled out.
	OldSecret string
	// InsecureSkipVerify takes deliveries from anyone. It is for development.
	InsecureSkipVerify bool

	// Handle processes a delivery, and may be called concurrently. Return nil only
	// once it is safely stored. An error is answered with 500, unless it is a
	// *ReplyError, and the gateway will try again.
	Handle func(ctx context.Context, d Delivery) error

	// OnHandshake, if set, is called for each handshake before it is answered.
	OnHandshake func(r *http.Request)
	// OnError, if set, is called for each request that is not answered with a success.
	OnError func(r *http.Request, err error)
}

// ReplyError is an error with which Handle chooses its answer: 410 to pause the
// webhook, or 429 or 503 with RetryAfter to slow the gateway down.
type ReplyError struct {
	Status int
	// Text is the answer's body, and is shown in the gateway's log.
	Text       string
	RetryAfter time.Duration
}

func (e *ReplyError) Error() string {
	return fmt.Sprintf("%s (answered %d)", e.Text, e.Status)
}

func (rc Receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := rc.serve(w, r)
	if err == nil {
		return
	}
	if rc.OnError != nil {
		rc.OnError(r, err)
	}
	reply, ok := errors.AsType[*ReplyError](err)
	if !ok {
		// The error's own text may tell more than the sender should know.
		reply = &ReplyError{Status: http.StatusInternalServerError, Text: "the delivery could not be processed"}
	}
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((reply.RetryAfter+time.Second-1)/time.Second)))
	}
	http.Error(w, reply.Text, reply.Status)
}

func (rc Receiver) serve(w http.ResponseWriter, r *http.Request) error {
	switch {
	case r.Method == http.MethodPost:
		delivery, err := rc.read(w, r)
		if err != nil {
			return err
		}
		return rc.Handle(r.Context(), delivery)
	case r.Method == http.MethodGet && r.URL.Query().Has("echo"):
		rc.shakeHands(w, r)
		return nil
	default:
		w.Header().Set("Allow", "GET, POST")
		return &ReplyError{Status: http.StatusMethodNotAllowed, Text: "this URL takes a POST, or a GET with an echo parameter"}
	}
}

func (rc Receiver) shakeHands(w http.ResponseWriter, r *http.Request) {
	if rc.OnHandshake != nil {
		rc.OnHandshake(r)
	}
	// Anyone can choose the echoed text, so browsers must be kept from rendering it as HTML.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// The webhook's URL may have an echo parameter of its own. The gateway appends its parameter, so the last one counts.
	echoes := r.URL.Query()["echo"]
	_, _ = io.WriteString(w, echoes[len(echoes)-1]) //nolint:gosec // Plain text, see above.
}

func (rc Receiver) read(w http.ResponseWriter, r *http.Request) (Delivery, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxPublishBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return Delivery{}, &ReplyError{Status: http.StatusRequestEntityTooLarge, Text: "the body is larger than 10 MiB"}
	}
	if err != nil {
		return Delivery{}, &ReplyError{Status: http.StatusBadRequest, Text: "the body did not arrive whole"}
	}
	if err := rc.verify(r.Header, body); err != nil {
		return Delivery{}, &ReplyError{Status: http.StatusUnauthorized, Text: err.Error()}
	}
	received, err := wire.Parse(r.Header, body)
	if err != nil {
		return Delivery{}, &ReplyError{Status: http.StatusBadRequest, Text: err.Error()}
	}
	return Delivery{Received: received, Header: r.Header, Body: body}, nil
}

func (rc Receiver) verify(h http.Header, body []byte) error {
	if rc.InsecureSkipVerify {
		return nil
	}
	_, err := wire.Verify(h, body, rc.Secret, time.Now())
	if err != nil && rc.OldSecret != "" {
		if _, oldErr := wire.Verify(h, body, rc.OldSecret, time.Now()); oldErr == nil {
			return nil
		}
	}
	return err
}
