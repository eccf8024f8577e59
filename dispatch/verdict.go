package dispatch

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

const (
	minRetryAfter = time.Second
	maxRetryAfter = time.Hour
)

// verdict is what an answer means for its delivery.
type verdict struct {
	models.Result
	outcome metrics.Outcome
	// scheduled is set if the attempt used up one of the schedule's, and givenUp if that was the last.
	scheduled, givenUp bool
}

// judge is the contract's table of answers.
func judge(to *target, p *parcel, a answer, schedule []time.Duration) verdict {
	v := verdict{Result: models.Result{Delivery: p.Delivery, WasDueAt: p.DueAt, Attempt: a.logged(p.Attempts + 1), Erasures: p.erasures}}
	d := &v.Delivery
	d.Attempts++
	d.Doubtful = d.Doubtful || a.doubtful()
	wait, throttled := a.retryAfter()

	switch {
	case a.delivered():
		v.outcome, d.State, d.DueAt = metrics.Delivered, models.Delivered, 0
	case p.DueAt == 0:
		// A test has one attempt, whatever the answer.
		v.outcome, d.State, d.ScheduledAt = a.failedAs(), models.Failed, 0
	case throttled:
		v.outcome, d.DueAt = metrics.Throttled, models.At(a.endedAt.Add(wait))+1
	case a.Status == http.StatusGone && to.format.PausesOnGone:
		v.outcome = metrics.Gone
	case a.Status == http.StatusRequestEntityTooLarge && len(d.Seqs) > 1 && !d.Doubtful:
		v.outcome, d.State, d.DueAt, d.Closed, v.Halves = metrics.Split, models.Cancelled, 0, true, to.halve(p)
	default:
		v.outcome = a.failedAs()
		v.reschedule(a, schedule)
	}
	return v
}

// reschedule moves on in the schedule. An attempt outside it leaves it as it was.
func (v *verdict) reschedule(a answer, schedule []time.Duration) {
	d := &v.Delivery
	if v.scheduled = d.ScheduledAt != 0 && d.ScheduledAt <= models.At(a.startedAt); v.scheduled {
		d.ScheduledAt, v.givenUp = 0, d.Step >= len(schedule)
		if !v.givenUp {
			gap := schedule[d.Step]
			d.ScheduledAt = models.At(a.endedAt.Add(gap+rand.N(gap/10+1))) + 1 //nolint:gosec // Jitter need not be secret.
		}
		d.Step++
	}
	if d.DueAt = d.ScheduledAt; d.DueAt == 0 {
		d.State = models.Failed
	}
}

func (a answer) delivered() bool { return a.Status >= 200 && a.Status < 300 }

func (a answer) failedAs() metrics.Outcome {
	if a.Status == 0 {
		return metrics.Unanswered
	}
	return metrics.Rejected
}

// doubtful reports whether the receiver may have processed the request.
func (a answer) doubtful() bool {
	turnedAway := []int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests,
	}
	return a.Resent || !a.unsent && !slices.Contains(turnedAway, a.Status)
}

// retryAfter reads the header as seconds or as a date (RFC 9110, 10.2.3).
func (a answer) retryAfter() (time.Duration, bool) {
	if a.Status != http.StatusTooManyRequests && a.Status != http.StatusServiceUnavailable {
		return 0, false
	}
	text := strings.TrimSpace(a.RetryAfter)
	var wait time.Duration
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		wait = time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	} else if date, err := http.ParseTime(text); err == nil {
		wait = date.Sub(a.endedAt)
	} else {
		return 0, false
	}
	return min(max(wait, minRetryAfter), maxRetryAfter), true
}
