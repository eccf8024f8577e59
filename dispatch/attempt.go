package dispatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	// maxResponseBytes is how much of an answer is stored.
	maxResponseBytes = 4 << 10
	// maxPooledBody keeps the rare large body from staying in memory.
	maxPooledBody = 2 * wire.MaxBatchBytes

	minRetryAfter = time.Second
	maxRetryAfter = time.Hour
)

// contents is a delivery with all that its request is built from.
type contents struct {
	models.Loaded
	// secret signs a direct send.
	secret string
	// erasures is the account's count of erasures from before the contents were read.
	erasures int64
	// shaped holds the events' Data until the body is built, if the webhook leaves members out.
	shaped *[]byte
}

// attempt makes a lane's request, and hands the lane the answer. changes is the runner's count of changes at the time the lane decided to
// send.
func (r *runner) attempt(request *lane.Request, changes int64) {
	answer := r.answer(request, changes)
	if r.id.Direct() && answer.Attempt.Error != "" {
		r.dispatcher.payloads.drop(request.Delivery.ID)
	}
	// While the database is crowded, the lane's next write comes only after its next event
	// and the CrowdedWindow. A success waits longer then, so that it can share that write.
	linger := 2 * r.dispatcher.CrowdedWindow()
	r.finish(lane.Answered{Request: request, Answer: answer, Linger: linger})
}

func (r *runner) answer(request *lane.Request, changes int64) lane.Answer {
	d := r.dispatcher
	c, err := r.readContents(&request.Delivery)
	to := r.target.Load()
	// A change to a webhook since the lane decided to send cancels the request. Direct sends are exempt: every new one counts as a change,
	// so a busy lane would never send.
	changed := !r.id.Direct() && r.changes.Load() != changes || to.webhook != request.Webhook
	switch {
	case errors.Is(err, models.ErrDamaged), errors.Is(err, errNoPayload):
		return notSent(c.erasures, err.Error())
	case err != nil || !d.maySend(time.Now()):
		d.trouble("read a delivery", err)
		return lane.Answer{Held: lane.InTrouble}
	case changed || r.stopping.Load() != nil || c.erasures != r.account.log.Erasures():
		return lane.Answer{Held: lane.Overtaken}
	case c.AllErased():
		return lane.Answer{Held: lane.AllErased}
	}
	if held := r.narrow(to, &c); held != lane.NotHeld {
		return lane.Answer{Held: held}
	}
	answer := d.send(d.work, to, &c)
	if answer.Attempt.Error == "" {
		r.failing.Store(false)
	} else if !r.failing.Swap(true) {
		r.logger().Warn("attempt failed", "origin", answer.Origin, "delivery", to.format.SpellID(c.ID), "error", answer.Attempt.Error)
	}
	return answer
}

// narrow applies the current grant and fields. Events that the grant has come to withhold are first
// taken out of the stored delivery, so that it lists what was sent and never gets them back.
func (r *runner) narrow(to *target, c *contents) lane.Held {
	if to.webhook == nil {
		return lane.NotHeld
	}
	d := r.dispatcher
	if !to.webhook.SendsWhole() {
		c.shaped = d.bodyBuffer(c.Size)
		*c.shaped = slices.Grow((*c.shaped)[:0], c.Size)
	}
	withheld := to.webhook.Narrow(&c.Loaded, r.account.log.Parse, c.shaped)
	nothingLeft := c.AllErased()
	if len(withheld) == 0 && !nothingLeft {
		return lane.NotHeld
	}
	if err := d.Store.Withhold(d.work, c.Delivery, withheld, nothingLeft); err != nil {
		d.trouble("take withheld events out of a delivery", err)
		return lane.InTrouble
	}
	return lane.Overtaken
}

func (r *runner) readContents(delivery *models.Delivery) (c contents, err error) {
	ctx := r.dispatcher.work
	c.Delivery = *delivery
	c.erasures = r.account.log.Erasures()
	if len(delivery.Seqs) > 0 {
		c.Events, err = r.account.log.Events(ctx, delivery.Seqs)
		return c, err
	}
	p, err := r.dispatcher.payloads.get(ctx, r.account, delivery)
	if p != nil {
		c.Payload = p.Payload
		c.secret = p.secret
	}
	return c, err
}

func notSent(erasures int64, why string) lane.Answer {
	return lane.Answer{Attempt: models.Attempt{StartedAt: models.Now(), Error: "not sent: " + why}, Unsent: true, Erasures: erasures}
}

// send makes every request: first, retry, probe, test, replay and direct send. It lets go
// of the contents once the body is built, so that a request in flight holds only that.
func (d *Dispatcher) send(ctx context.Context, to *target, c *contents) lane.Answer {
	url := to.urlFor(c)
	if c.Payload != nil && c.Payload.SecretName != "" && c.secret == "" {
		answer := notSent(c.erasures, fmt.Sprintf("the secret %q no longer exists", c.Payload.SecretName))
		answer.Origin = egress.Origin(url)
		return answer
	}
	startedAt := time.Now()
	publishedAt := c.PublishedAt()
	answer := lane.Answer{Attempt: models.Attempt{StartedAt: models.Now()}, Erasures: c.erasures}
	buffer := d.bodyBuffer(c.Size)
	request, err := to.request(c, buffer, startedAt)
	if err != nil {
		answer = notSent(c.erasures, err.Error())
		answer.Origin = egress.Origin(url)
		return answer
	}
	request.URL = url
	request.Memo = &to.urlMemo
	request.Timeout = d.Timeout
	c.Events = nil
	c.Payload = nil
	if c.shaped != nil {
		d.keepBodyBuffer(c.shaped)
		c.shaped = nil
	}

	response, err := d.Sender.Do(ctx, request)
	d.keepBodyBuffer(buffer)
	answer.Took = time.Since(startedAt)
	describe(&answer, response, err)
	if answer.Attempt.Error != "" {
		answer.Origin = egress.Origin(url)
	} else if !c.IsTest() {
		d.Metrics.Latency.Observe(max(time.Since(publishedAt.Time()), 0).Seconds())
	}
	return answer
}

// request builds the body into buffer, and signs it.
func (t *target) request(c *contents, buffer *[]byte, now time.Time) (egress.Request, error) {
	message := t.message(&c.Loaded, c.Attempts+1)
	body, err := AppendBody((*buffer)[:0], t.format, t.template, message)
	if err != nil {
		return egress.Request{}, err
	}
	*buffer = body
	request := egress.Request{Method: http.MethodPost, Body: *buffer}
	request.Headers = append(make([]egress.Header, 0, len(t.headers)+7), t.headers...)
	addHeader := func(name, value string) {
		request.Headers = append(request.Headers, egress.Header{Name: name, Value: value})
	}
	t.format.Sign(message, request.Body, t.secretsFor(c, now), now, addHeader)
	if c.IsTest() {
		addHeader(wire.HeaderTest, "true")
	}
	return request, nil
}

// smallBody is the size that divides the two pools of buffers, so that a small request never holds a large buffer that it was not charged
// for.
const smallBody = 8 << 10

func (d *Dispatcher) bodyBuffer(size int) *[]byte {
	pool := &d.smallBodies
	if size > smallBody {
		pool = &d.largeBodies
	}
	if buffer, found := pool.Get().(*[]byte); found && cap(*buffer) <= 2*size+smallBody {
		return buffer
	}
	return new([]byte)
}

func (d *Dispatcher) keepBodyBuffer(buffer *[]byte) {
	switch size := cap(*buffer); {
	case size <= smallBody:
		d.smallBodies.Put(buffer)
	case size <= maxPooledBody:
		d.largeBodies.Put(buffer)
	}
}

// describe fills in what the receiver answered, as the log keeps it: truncated, and as text.
func describe(answer *lane.Answer, response egress.Response, err error) {
	attempt := &answer.Attempt
	attempt.Status = response.Status
	attempt.DurationMs = answer.Took.Milliseconds()
	attempt.Response = strings.ToValidUTF8(string(response.Body[:min(len(response.Body), maxResponseBytes)]), "\uFFFD")
	if len(attempt.Response) > maxResponseBytes {
		attempt.Response = strings.ToValidUTF8(attempt.Response[:maxResponseBytes], "")
	}
	answer.Resent = response.Resent
	answer.RetryAfter = RetryAfter(response)
	attempt.Error = Failure(response, err)
	answer.Unsent = err != nil && egress.Unsent(err)
}

// RetryAfter reads the header of a 429 or 503 as seconds or as a date (RFC 9110, 10.2.3). It returns 0 if there is none.
func RetryAfter(response egress.Response) time.Duration {
	if response.Status != http.StatusTooManyRequests && response.Status != http.StatusServiceUnavailable {
		return 0
	}
	text := strings.TrimSpace(response.RetryAfter)
	var wait time.Duration
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		wait = time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	} else if date, err := http.ParseTime(text); err == nil {
		wait = time.Until(date)
	} else {
		return 0
	}
	return min(max(wait, minRetryAfter), maxRetryAfter)
}

// Test stores a delivery with this payload and makes one attempt at it, outside the webhook's
// lane. If that succeeds while the lane is failing, the lane sends a probe at once.
func (d *Dispatcher) Test(ctx context.Context, w *models.Webhook, payload models.Payload) (models.ID, models.Attempt, error) {
	delivery := models.NewDelivery(d.Store.NewID(), w.LaneID, nil, len(payload.Data))
	// With no due time, the delivery is never picked by the webhook's lane.
	delivery.DueAt = 0
	c := contents{Loaded: models.Loaded{Delivery: delivery, Payload: &payload}, erasures: d.account(w.LaneID.Account()).log.Erasures()}
	if _, err := d.Store.AddDelivery(ctx, delivery, payload, models.Idempotency{}); err != nil {
		return models.ID{}, models.Attempt{}, err
	}
	ctx = context.WithoutCancel(ctx)
	w.Narrow(&c.Loaded, models.ParseEvent, new([]byte))
	answer := d.send(ctx, newTarget(w), &c)
	d.Metrics.Attempt(answer.Outcome(), answer.Took)
	result := lane.JudgeTest(delivery, &answer, models.Now())
	err := d.Store.RecordNow(ctx, &models.Progress{Lane: w.LaneID, Results: []models.Result{result}, Repaired: result.Delivery.State == models.Delivered})
	if errors.Is(err, models.ErrStale) {
		// It was cancelled while it was in flight, and its attempt is stored all the same.
		err = nil
	}
	return delivery.ID, result.Attempt, err
}
