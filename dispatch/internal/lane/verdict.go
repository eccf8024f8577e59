package lane

import (
	"net/http"
	"time"

	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

func (a *Answer) accepted() bool { return a.Attempt.Status >= 200 && a.Attempt.Status < 300 }

func (a *Answer) throttled() bool { return a.RetryAfter > 0 }

// rejected reports whether the receiver itself said no, as opposed to being down or too busy.
func (a *Answer) rejected() bool {
	status := a.Attempt.Status
	return status >= 300 && status < http.StatusBadGateway && status != http.StatusTooManyRequests
}

// invalid reports whether the receiver blamed the contents.
func (a *Answer) invalid() bool {
	return a.Attempt.Status == http.StatusBadRequest || a.Attempt.Status == http.StatusUnprocessableEntity
}

// doubtful reports whether the receiver may have processed the request, or may still do so, without saying it.
func (a *Answer) doubtful() bool {
	status := a.Attempt.Status
	unanswered := status == 0 && !a.Unsent
	byGateway := status >= http.StatusBadGateway && status != http.StatusServiceUnavailable
	return a.Resent || unanswered || byGateway
}

// Outcome is how an attempt counts when nothing special follows from it.
func (a *Answer) Outcome() metrics.Outcome {
	switch {
	case a.accepted():
		return metrics.Delivered
	case a.Attempt.Status == 0:
		return metrics.Unanswered
	default:
		return metrics.Rejected
	}
}

// circumstances is everything other than the answer that decides what becomes of a delivery.
type circumstances struct {
	now      models.Millis
	schedule []time.Duration
	// jitter returns a random time of up to its argument.
	jitter                     func(time.Duration) time.Duration
	ordered, outage, obeysGone bool
	// trial is set if the request was the first, and the only one, after a Retry-After had passed.
	trial bool
	// outlived is set if the receiver has accepted another delivery since this one last failed.
	outlived bool
}

// verdict is what an answer means for its delivery.
type verdict struct {
	models.Result
	outcome metrics.Outcome
	// givenUp is set if the attempt was the schedule's last.
	givenUp bool
}

// judge decides what an answer means for its delivery. It implements the documentation's table of answers.
func judge(d models.Delivery, a *Answer, c circumstances) verdict {
	v := verdict{Result: models.Result{WasDueAt: d.DueAt, Attempt: a.Attempt, Erasures: a.Erasures}, outcome: a.Outcome()}
	d.Attempts++
	d.AttemptedAt = c.now
	d.Doubtful = d.Doubtful || a.doubtful()
	d.Isolated = d.Isolated || c.outlived
	v.Delivery = d
	v.Attempt.Number = d.Attempts

	switch {
	case a.accepted():
		v.Delivery.State = models.Delivered
		v.Delivery.DueAt = 0
	case a.throttled():
		v.throttle(a, c)
	case a.Attempt.Status == http.StatusGone && c.obeysGone:
		v.outcome = metrics.Gone
		v.Delivery.DueAt = models.AtOnce
	case a.Attempt.Status == http.StatusRequestEntityTooLarge && d.Rejections == 0 && v.maySplit():
		v.split()
	case a.rejected():
		v.reject(a, c)
	default:
		v.reschedule(a, c)
	}
	return v
}

func (v *verdict) maySplit() bool { return v.Delivery.Splittable() && !v.Delivery.Doubtful }

func (v *verdict) split() {
	v.outcome = metrics.Split
	v.Split = true
}

// throttle handles an answer with Retry-After. That uses up no step of the schedule, unless the answer is plainly about this one delivery:
// the receiver accepts others, and refused this one again after the wait that it had asked for.
func (v *verdict) throttle(a *Answer, c circumstances) {
	d := &v.Delivery
	v.outcome = metrics.Throttled
	switch {
	case !c.trial || !d.Isolated || c.ordered:
		d.DueAt = c.now.Add(a.RetryAfter) + 1
	case v.maySplit():
		v.split()
	default:
		// The delivery must be found isolated again before a Retry-After costs it another step.
		d.Isolated = false
		v.reschedule(a, c)
	}
}

// reject handles a rejection. A batch that was rejected twice is halved, once it is clear that the receiver works. If such a receiver had
// processed the batch and recorded its id, it would have accepted the repeat, so halving sends no event twice.
func (v *verdict) reject(a *Answer, c circumstances) {
	d := &v.Delivery
	d.Rejections++
	receiverWorks := a.invalid() || d.Isolated && !c.outage
	if receiverWorks && d.Rejections >= 2 && v.maySplit() {
		v.split()
		return
	}
	repeatAtOnce := (a.invalid() || receiverWorks && d.Half) && v.maySplit() && !c.outage
	if !repeatAtOnce {
		v.reschedule(a, c)
		return
	}
	// The batch is repeated at once without advancing its schedule, since a second rejection lets it be split.
	d.DueAt = models.AtOnce
}

// reschedule moves on in the schedule. An attempt before the schedule's time leaves it as it was.
func (v *verdict) reschedule(a *Answer, c circumstances) {
	d := &v.Delivery
	if c.ordered && !a.invalid() && d.ScheduledAt != 0 {
		// An ordered lane keeps trying its oldest delivery. If it gave up, it would lose one delivery for each length of the schedule that
		// the receiver is down.
		d.DueAt = c.now.Add(max(probeGap(d.Attempts-1)-a.Took, firstProbeGap))
		return
	}
	if d.Step > 0 && d.Step <= len(c.schedule) {
		// A scheduled time that is further away than the whole gap, with its jitter, was set by a wrong clock.
		d.ScheduledAt = min(d.ScheduledAt, c.now.Add(c.schedule[d.Step-1]*11/10)+1)
	}
	if d.ScheduledAt != 0 && d.ScheduledAt <= c.now.Add(-a.Took)+1 {
		v.givenUp = d.Step >= len(c.schedule)
		d.ScheduledAt = 0
		if !v.givenUp {
			gap := c.schedule[d.Step]
			d.ScheduledAt = c.now.Add(gap+c.jitter(gap/10)) + 1
		}
		d.Step++
	}
	d.DueAt = d.ScheduledAt
	if d.DueAt == 0 {
		d.State = models.Failed
	}
}

// JudgeTest returns the result of a test, which has one attempt whatever the answer.
func JudgeTest(d models.Delivery, a *Answer, now models.Millis) models.Result {
	d.Attempts++
	d.AttemptedAt = now
	d.ScheduledAt = 0
	d.State = models.Failed
	if a.accepted() {
		d.State = models.Delivered
	}
	result := models.Result{Delivery: d, Attempt: a.Attempt, Erasures: a.Erasures}
	result.Attempt.Number = d.Attempts
	return result
}
