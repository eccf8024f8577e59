package dispatch

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	// maxResponseBytes is how much of an answer is stored.
	maxResponseBytes = 4 << 10
	// maxPooledBody keeps the rare large body from staying in memory.
	maxPooledBody = 2 * wire.MaxBatchBytes
)

// answer is what came of one request.
type answer struct {
	egress.Response
	startedAt, endedAt time.Time
	took               time.Duration
	// failure is empty for a success.
	failure string
	// unsent is set if no byte of the request can have left.
	unsent bool
}

// attempt makes every request: first, retry, probe, test, replay and direct send.
func (d *Dispatcher) attempt(ctx context.Context, to *target, p *parcel) answer {
	a := answer{startedAt: time.Now()}
	if p.Payload != nil && p.Payload.SecretName != "" && p.secret == "" {
		a.endedAt, a.unsent = a.startedAt, true
		a.failure = fmt.Sprintf("not sent: the secret %q no longer exists", p.Payload.SecretName)
		return a
	}

	message := to.message(&p.Loaded, p.Attempts+1)
	buffer, _ := d.bodies.Get().(*[]byte)
	*buffer = to.format.AppendBody((*buffer)[:0], message)
	request := egress.Request{Method: http.MethodPost, URL: to.urlFor(p), Body: *buffer, Timeout: d.Timeout}
	request.Headers = append(make([]egress.Header, 0, len(to.headers)+6), to.headers...)
	to.format.Sign(message, request.Body, to.secretsFor(p, a.startedAt), a.startedAt, func(name, value string) {
		request.Headers = append(request.Headers, egress.Header{Name: name, Value: value})
	})

	var err error
	a.Response, err = d.Sender.Do(ctx, request)
	if cap(*buffer) <= maxPooledBody {
		d.bodies.Put(buffer)
	}
	a.endedAt = time.Now()
	a.took = a.endedAt.Sub(a.startedAt)
	switch {
	case err != nil:
		a.failure, a.unsent = err.Error(), egress.Unsent(err)
	case a.Status >= 300 && a.Status < 400:
		a.failure = fmt.Sprintf("the receiver answered %d, and redirects are not followed", a.Status)
	case !a.delivered():
		a.failure = strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", a.Status, http.StatusText(a.Status)))
	}
	return a
}

// logged returns the answer as it is stored: cut short, and as text.
func (a answer) logged(number int) models.Attempt {
	text := strings.ToValidUTF8(string(a.Body[:min(len(a.Body), maxResponseBytes)]), "\uFFFD")
	if len(text) > maxResponseBytes {
		text = strings.ToValidUTF8(text[:maxResponseBytes], "")
	}
	return models.Attempt{
		Number: number, StartedAt: models.At(a.startedAt), Status: a.Status,
		DurationMs: a.took.Milliseconds(), Error: a.failure, Response: text,
	}
}

func (t *target) message(p *models.Loaded, attempt int) wire.Message {
	m := wire.Message{ID: p.ID, Attempt: attempt, Properties: t.properties, Events: make([]wire.Event, max(len(p.Events), 1))}
	for i := range p.Events {
		m.Events[i] = wireEvent(&p.Events[i])
	}
	if p.Payload != nil {
		m.Events[0] = wire.Event{Name: p.Payload.Event, Module: p.Payload.Module, At: p.ID.CreatedAt().Time(), Data: p.Payload.Data}
	}
	return m
}

func wireEvent(e *models.Event) wire.Event {
	event := wire.Event{Name: e.Name, Module: e.Module, At: e.CreatedAt.Time(), Plain: e.Plain}
	if !e.Erased() {
		event.Data = e.Data
	}
	return event
}

// Body builds the body of a delivery's latest request again, since bodies are
// not stored. The webhook is nil for a direct send.
func Body(w *models.Webhook, p models.Loaded) []byte {
	if w == nil && (p.Payload == nil || len(p.Payload.Data) == 0) {
		return nil
	}
	to := newTarget(w)
	return to.format.AppendBody(nil, to.message(&p, max(p.Attempts, 1)))
}

// Test stores a delivery with this payload and makes one attempt at it, outside the webhook's lane.
func (d *Dispatcher) Test(ctx context.Context, w *models.Webhook, payload models.Payload) (models.ID, models.Attempt, error) {
	p := &parcel{erasures: d.account(w.LaneID.Account()).erasures.Load()}
	p.Delivery, p.Payload = models.NewDelivery(d.Store.NewID(), w.LaneID, nil, len(payload.Data)), &payload
	p.DueAt = 0
	if _, err := d.Store.AddDelivery(ctx, p.Delivery, payload, models.Idempotency{}); err != nil {
		return models.ID{}, models.Attempt{}, err
	}
	ctx = context.WithoutCancel(ctx)
	to := newTarget(w)
	a := d.attempt(ctx, to, p)
	v := judge(to, p, a, nil)
	d.Metrics.Attempt(v.outcome, a.took)
	return p.ID, v.Attempt, d.Store.RecordNow(ctx, &models.Progress{Lane: w.LaneID, Results: []models.Result{v.Result}})
}
