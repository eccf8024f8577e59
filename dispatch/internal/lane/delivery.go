package lane

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// This file is the life of a delivery, in order. It is picked, stored, sent and
// answered, its result is written, and it leaves the lane's hands.

const (
	// requestBytes is what a request in flight costs beyond its body: a connection, its buffers and goroutines.
	requestBytes = 40 << 10
	// failingFor is how long a webhook fails before the administrators hear of it.
	failingFor = 15 * time.Minute
)

// pickFormed puts a newly formed delivery into the lane's hands. The next
// write stores it and moves its cursor, and only then may it be sent.
func (l *Lane) pickFormed(c *cursor, d models.Delivery, erasures int64, probe bool, room int) {
	l.moveCursor(c)
	formed := l.journal.next.Formed
	if formed.Deliveries == nil {
		formed.Deliveries = make([]models.Delivery, 0, min(room, 1+len(c.open)/len(d.Seqs)))
	}
	formed.Deliveries = append(formed.Deliveries, d)
	formed.Erasures = erasures
	if probe {
		l.health.Probed++
	}
	l.take(&Request{Delivery: d, probe: probe})
}

// mayMove reports whether the next write can move this cursor. A write moves at most one cursor, and only if no other write is under way,
// so that it starts at once.
func (l *Lane) mayMove(c *cursor) bool {
	next := l.journal.next
	return l.journal.current == nil && (next == nil || next.cursor == nil || next.cursor == c)
}

// moveCursor has the next write move a cursor past the events that were taken from it or skipped, if mayMove allows that.
func (l *Lane) moveCursor(c *cursor) {
	if !l.mayMove(c) {
		return
	}
	w := l.journal.now()
	if w.Formed == nil {
		w.Formed = &models.Formed{Cursor: c.Cursor}
		w.cursor = c
	}
	w.Formed.To = c.passed()
}

// pickStored picks the first delivery of a list that was read from the database. A batch is claimed before it is sent: it is stored as
// doubtful until its result says otherwise, so that a crash leaves it doubtful.
func (l *Lane) pickStored(from *[]models.Delivery, probe bool) found {
	d := (*from)[0]
	if d.Splittable() && l.journal.current != nil {
		return waiting
	}
	*from = (*from)[1:]
	r := &Request{Delivery: d, probe: probe, stored: !d.Splittable()}
	if d.Splittable() {
		r.Delivery.Claim = 1 + l.config.Random(math.MaxInt64)
		w := l.journal.now()
		w.Claims = append(w.Claims, models.Claim{ID: d.ID, Attempts: d.Attempts, Was: d.Claim, Now: r.Delivery.Claim})
	}
	// A probe may have been read twice, as the oldest failed delivery and as a due retry. It must be sent only once.
	l.queue.retries = slices.DeleteFunc(l.queue.retries, func(other models.Delivery) bool { return probe && other.ID == d.ID })
	l.take(r)
	return picked
}

func (l *Lane) take(r *Request) {
	if h := l.health.Holds.find(r.Delivery.URLKey); h != nil && !h.open {
		h.onTrial = true
		r.trial = h
	}
	if r.probe {
		l.probes.held++
	}
	l.hands.add(r)
}

// send starts what is ready, as far as the webhook's limits and the budget allow.
func (l *Lane) send() {
	for len(l.hands.ready) > 0 && l.hands.ready[0].stored && l.freeRequests() > 0 && l.journal.responseBytes() < maxUnstoredBytes {
		grant, granted := l.share.Take(l.throughput.need(l.now.Steady, requestCost(&l.hands.ready[0].Delivery), l.hands.inFlight))
		if !granted {
			return
		}
		l.limiter.spend(l.now.Steady)
		r := l.hands.start()
		r.Webhook = l.loaded.webhook
		r.grant = grant
		r.failuresBefore = l.health.Failures
		r.successesBefore = l.hands.successes
		l.effects.Send = append(l.effects.Send, r)
	}
	l.share.StopWaiting()
}

func requestCost(d *models.Delivery) int {
	if d.Half {
		// The size of a half is only an estimate: it may have nearly all the bytes of the batch that it was split from.
		return wire.MaxBatchBytes + requestBytes
	}
	return d.Size + requestBytes
}

// answered handles the end of a request. It decides what the answer means for the delivery, and then updates what the lane knows of the
// receiver.
func (l *Lane) answered(r *Request, a *Answer, linger time.Duration) {
	r.inFlight = false
	l.hands.inFlight--
	l.share.Give(r.grant)
	if a.Held != NotHeld {
		l.heldBack(r, a.Held)
		return
	}
	l.letGo(r)
	l.throughput.note(l.now.Steady, r.Delivery.Size, a)

	v := judge(r.Delivery, a, l.circumstances(r, a))
	l.effects.Judged = append(l.effects.Judged, Judged{Outcome: v.outcome, Took: a.Took, GivenUp: v.givenUp, Events: max(len(r.Delivery.Seqs), 1)})
	if v.givenUp {
		v.Alert = new(l.loaded.alert(l.id, api.AlertDeliveryFailed, a.Origin, l.loaded.explain(&v.Delivery, a)))
	}
	if !a.accepted() {
		v.Delivery.LastFailure = l.health.fail(l.now.Wall, a)
	}
	w := l.journal.soon(l.now.Steady + linger)
	if w.Results == nil {
		// The last write's size is a good guess, and saves copying the results each time they outgrow their slice.
		w.Results = make([]models.Result, 0, l.journal.lastResults)
	}
	w.Results = append(w.Results, v.Result)
	w.settled = append(w.settled, r.Delivery.ID)
	w.responseBytes += len(a.Attempt.Response)

	if a.accepted() {
		w.Succeeded = true
		l.succeeded(r)
		return
	}
	l.journal.now()
	if r.Webhook == nil || r.Webhook.URI == l.loaded.url() {
		l.failed(r, a, v.outcome, &w.Results[len(w.Results)-1].Delivery)
	}
	// After a split, before an immediate repeat, and in an ordered lane, this result decides what goes next. So the lane waits until it is
	// stored, and reads its queue again.
	if v.Split || v.Delivery.DueAt == models.AtOnce || l.loaded.ordered {
		l.startOver()
	}
}

func (l *Lane) circumstances(r *Request, a *Answer) circumstances {
	c := circumstances{
		now: l.now.Wall, schedule: l.config.Schedule, jitter: l.config.jitter,
		ordered: l.loaded.ordered, outage: l.health.Outage, obeysGone: l.loaded.format.PausesOnGone,
		trial: r.trial != nil, outlived: l.health.outlived(&r.Delivery),
	}
	if a.throttled() {
		// A receiver that limits its rate still accepts some requests. So a success suggests that this
		// delivery is at fault only if the accepted request began after this delivery's last failure.
		h := l.health.Holds.find(r.Delivery.URLKey)
		c.outlived = h != nil && r.Delivery.Attempts > 0 && r.Delivery.LastFailure <= h.cleared
	}
	return c
}

func (c *Config) jitter(most time.Duration) time.Duration {
	return time.Duration(c.Random(int64(most) + 1))
}

// letGo stops counting a request as a probe, or as the trial of a hold.
func (l *Lane) letGo(r *Request) {
	if r.probe {
		l.probes.held--
	}
	if r.trial != nil {
		r.trial.onTrial = false
	}
}

func (l *Lane) succeeded(r *Request) {
	l.hands.successes++
	l.sizeLimit.succeed(r.Delivery.Size, wire.MaxBatchBytes)
	if h := l.health.Holds.find(r.Delivery.URLKey); h != nil {
		h.cleared = max(h.cleared, r.failuresBefore)
		h.open = h.open || r.trial == h && l.now.Wall >= h.Until
	}
	if l.health.Alerted {
		l.raise(api.AlertWebhookRecovered, "")
	}
	if r.probe || l.health.Outage {
		l.turn = turn{}
		l.probes.restart(0)
	}
	revival := l.health.succeed(l.now.Wall, r.failuresBefore, r.probe)
	if revival != nil {
		l.revive(revival)
	}
}

// revive gives failed deliveries an extra try. An ordered lane revives only pending ones, since one that it has given up would arrive after
// newer ones.
func (l *Lane) revive(revival *models.Revival) {
	revival.PendingOnly = l.loaded.ordered
	w := l.journal.now()
	w.Revivals = append(w.Revivals, *revival)
	l.startOver()
}

// failed updates what the lane knows of its receiver after a failed attempt. d is the delivery as it will be stored.
func (l *Lane) failed(r *Request, a *Answer, outcome metrics.Outcome, d *models.Delivery) {
	h := &l.health
	if r.probe {
		l.probes.repaired = false
	}
	if r.trial != nil && l.now.Wall >= r.trial.Until {
		r.trial.open = true
	}
	if len(d.Seqs) > 1 && a.rejected() {
		h.CarefulUntil = l.now.Wall.Add(carefulFor)
	}
	switch {
	case a.throttled():
		l.throttled(r, a)
	case outcome == metrics.Gone:
		l.gone(a)
	case outcome == metrics.Split && d.Rejections == 0:
		l.sizeLimit.shrink(d.Size)
	default:
		l.countFailure(r, a, d)
	}
	if !h.Alerted && !l.id.Direct() && l.now.Wall >= h.FailingSince.Add(l.patience()) {
		h.Alerted = true
		l.raise(api.AlertWebhookFailing, l.loaded.explain(d, a))
	}
}

// countFailure handles a failure for which either the delivery or the receiver may be to blame. It counts towards an outage, and may make a
// batch a suspect.
func (l *Lane) countFailure(r *Request, a *Answer, d *models.Delivery) {
	h := &l.health
	if r.Delivery.Attempts > 0 && !r.probe {
		l.turn.yield(l.now.Steady, a.Took, l.loaded.concurrency)
	}
	if l.id.Direct() || l.loaded.ordered {
		return
	}
	l.probes.note(a.rejected())
	if h.lengthenStreak(d) {
		l.probes.restart(l.now.Steady + firstProbeGap)
		l.startOver()
	}
	if a.rejected() && d.Splittable() && !d.Doubtful && d.DueAt != models.AtOnce && !h.Outage {
		h.suspect(d)
		// If another request succeeded while this one was in flight, the receiver works
		// and the batch is at fault. That lets it be split if it is rejected again.
		d.Isolated = d.Isolated || l.hands.successes > r.successesBefore
	}
}

// throttled puts the URL on hold until the Retry-After ends. The delivery is then sent first, unless it is a retry that has just been
// throttled as the trial; in that case a new event gets the turn.
func (l *Lane) throttled(r *Request, a *Answer) {
	l.health.Holds.add(r.Delivery.URLKey, l.now.Wall.Add(a.RetryAfter)+1)
	l.turn = turn{}
	if r.trial != nil && r.Delivery.Attempts > 0 {
		l.turn.yield(l.now.Steady, 0, 1)
	}
	l.startOver()
}

// gone pauses the webhook after a 410. It does so only once, however many requests were in flight.
func (l *Lane) gone(a *Answer) {
	if l.phase == running && !l.loaded.paused && !l.journal.willPause() {
		l.journal.now().Pause = true
		l.raise(api.AlertWebhookGone, a.Attempt.Error)
	}
}

// patience returns how long the webhook may fail before an alert is raised. An ordered webhook gives up no delivery while its receiver is
// down, so it raises no alert for a used-up schedule. It therefore waits no longer than the whole schedule would take.
func (l *Lane) patience() time.Duration {
	if !l.loaded.ordered {
		return failingFor
	}
	var whole time.Duration
	for _, gap := range l.config.Schedule {
		whole += gap
	}
	return min(failingFor, whole)
}

// heldBack handles a request that ended without an attempt being made.
func (l *Lane) heldBack(r *Request, why Held) {
	l.release(r)
	switch why {
	case AllErased:
		w := l.journal.now()
		w.Emptied = append(w.Emptied, r.Delivery.ID)
		l.startOver()
	case InTrouble:
		l.rest(troubleRest)
	default:
		l.startOver()
	}
}

// dropReady lets go of the deliveries that are picked and not started. They come back through the queue.
func (l *Lane) dropReady() {
	for _, r := range l.hands.ready {
		l.release(r)
	}
	l.hands.ready = nil
}

// release drops a delivery that was picked but not sent. If a batch was stored as doubtful only for this send, the next write undoes that.
func (l *Lane) release(r *Request) {
	l.letGo(r)
	if r.probe {
		// If this was the round's probe with the oldest failed delivery, the round still has to make it.
		l.probes.oldest = l.probes.oldest || r.Delivery.Attempts > 0
	}
	d := &r.Delivery
	if !d.Splittable() || d.Doubtful {
		l.settle(d.ID)
		return
	}
	w := l.journal.now()
	w.Releases = append(w.Releases, models.Release{ID: d.ID, Claim: d.Claim})
	w.settled = append(w.settled, d.ID)
}

// handOver tells the next node not to repeat the requests in flight before they can have ended.
func (l *Lane) handOver() {
	var inFlight []models.ID
	for id, r := range l.hands.all {
		if r.inFlight {
			inFlight = append(inFlight, id)
		}
	}
	if len(inFlight) == 0 {
		return
	}
	slices.SortFunc(inFlight, models.ID.Compare)
	l.journal.now().HandOver = &models.HandOver{InFlight: inFlight, At: l.now.Wall, Until: l.now.Wall.Add(l.config.Timeout + time.Second)}
	l.health.LatestAt = max(l.health.LatestAt, l.now.Wall)
	l.health.changed = true
}

// flush starts the next write, unless one is under way or it may still wait.
func (l *Lane) flush() {
	j := &l.journal
	switch {
	case j.failed && l.now.Steady < l.restUntil:
		l.wakeAt(l.restUntil)
		return
	case j.failed:
		j.failed = false
	case j.current != nil || j.next == nil:
		return
	case l.now.Steady < j.next.dueAt && l.phase != leaving && j.responseBytes() < maxUnstoredBytes/2:
		l.wakeAt(j.next.dueAt)
		return
	default:
		j.current = j.next
		j.next = nil
		j.lastResults = len(j.current.Results)
		j.current.Epoch = l.loaded.epoch
		j.current.Health = l.health.news()
	}
	j.current.Leaving = l.phase == leaving
	l.effects.Commit = &j.current.Progress
}

// committed handles the end of a write. The deliveries that it stored may now be sent, and those whose results it stored leave the lane's
// hands.
func (l *Lane) committed(err error) {
	w := l.journal.current
	if err != nil && !errors.Is(err, models.ErrStale) && !errors.Is(err, models.ErrNotFound) {
		l.journal.fail()
		l.rest(troubleRest)
		return
	}
	l.journal.current = nil
	for _, id := range w.settled {
		l.settle(id)
	}
	if err != nil {
		l.startOver()
		return
	}
	for i := range w.Results {
		l.queue.noteRetry(w.Results[i].Delivery.DueAt)
	}
	if w.Formed != nil {
		l.backlog.moved(w.cursor, w.Formed.To)
	}
	if w.Formed != nil || len(w.Claims) > 0 {
		// No delivery that needs a write is picked while a write is under way, so this write has stored all the ready ones.
		for _, r := range l.hands.ready {
			r.stored = true
		}
	}
}

// settle removes a delivery from the lane's hands, at once or when the read of the queue that is under way has ended.
func (l *Lane) settle(id models.ID) {
	l.hands.settled = append(l.hands.settled, id)
	if l.reading == nil || l.reading.Queue == nil {
		l.hands.forgetSettled()
	}
}
