package dispatch

import (
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

const (
	// outageAfter is how many different deliveries fail in a row before new events wait.
	outageAfter   = 5
	firstProbeGap = time.Second
	maxProbeGap   = time.Minute
	// failingFor is how long a webhook fails before the administrators hear of it.
	failingFor = 15 * time.Minute
)

// health is what a lane has learnt of its receiver.
type health struct {
	models.Health
	// stored is what the last write had.
	stored models.Health
	// streak has the deliveries that failed since the last success, until they make an outage.
	streak   []models.ID
	probes   int
	probeGap time.Duration
	probeAt  time.Time
}

// news returns what has changed since it was last called: all, or only that there was a success.
func (h *health) news() (changed *models.Health, succeeded bool) {
	before := h.stored
	h.stored, succeeded = h.Health, before.LastSuccessAt != h.LastSuccessAt
	if before.LastSuccessAt = h.LastSuccessAt; before != h.Health {
		return new(h.Health), false
	}
	return nil, succeeded
}

func (h *health) probeSoon(now time.Time) {
	h.probes, h.probeGap, h.probeAt = 0, firstProbeGap, now.Add(firstProbeGap)
}

// finish takes in an attempt: what it means for the delivery, and then for the lane.
func (l *lane) finish(to *target, p *parcel, a answer) {
	l.inFlight--
	l.held[p.ID] = false
	l.budget.give(&l.share, p.cost)
	l.noteAnswer(p, a)

	v := judge(to, p, a, l.Schedule)
	l.count(p, a, v)
	if v.givenUp {
		v.Alert = new(to.alert(p, api.AlertDeliveryFailed, a.failure))
	}
	l.out().addResult(p, v.Result)
	switch {
	case a.delivered():
		l.succeeded(p, a)
	case to.url == l.target.url:
		l.failed(p, a, v)
	}
	if !a.delivered() && (l.target.ordered || v.outcome == metrics.Split) {
		l.holdBack()
	}
}

// holdBack sends nothing more until the database has what the lane knows now.
func (l *lane) holdBack() {
	l.dropReady()
	l.out().barrier = true
}

func (l *lane) succeeded(p *parcel, a answer) {
	h := &l.health
	if h.Outage {
		l.holdBack()
		l.out().ReviveSince = h.FailingSince
		l.Log.Info("outage over", "webhook", l.target.webhookID)
	}
	if h.Alerted {
		l.raise(p, api.AlertWebhookRecovered, "")
	}
	h.LastSuccessAt, h.FailingSince, h.Outage, h.Alerted, h.streak = models.At(a.endedAt), 0, false, false, nil
}

func (l *lane) failed(p *parcel, a answer, v verdict) {
	h, now := &l.health, models.At(a.endedAt)
	if h.LastError = a.failure; h.FailingSince == 0 {
		h.FailingSince = models.At(a.startedAt)
		l.Log.Warn("attempt failed", "webhook", l.target.webhookID, "origin", egress.Origin(l.target.urlFor(p)),
			"delivery", l.target.format.SpellID(p.ID), "error", a.failure)
	}
	if p.probe {
		h.probes, h.probeGap = h.probes+1, min(2*h.probeGap, maxProbeGap)
		h.probeAt = a.endedAt.Add(h.probeGap)
	}
	switch {
	case v.outcome == metrics.Throttled:
		h.HeldUntil = max(h.HeldUntil, v.Delivery.DueAt)
		l.dropReady()
	case v.outcome == metrics.Gone:
		l.gone(p, a)
	case v.outcome == metrics.Split:
		l.target.batchBytes = min(l.target.batchBytes, p.Size*3/4)
		l.rewind()
	case v.scheduled && !l.id.Direct():
		// Attempts outside the schedule do not count, or the second chance that
		// bad events get after an outage would begin the next one.
		l.lengthenStreak(p, a)
	}
	if !h.Alerted && !l.id.Direct() && now >= h.FailingSince.Add(failingFor) {
		h.Alerted = true
		l.raise(p, api.AlertWebhookFailing, a.failure)
	}
}

func (l *lane) lengthenStreak(p *parcel, a answer) {
	h := &l.health
	if h.Outage || slices.Contains(h.streak, p.ID) {
		return
	}
	if h.streak = append(h.streak, p.ID); len(h.streak) == outageAfter {
		h.Outage = true
		h.probeSoon(a.endedAt)
		l.dropReady()
		l.Log.Warn("outage: new events wait until a probe succeeds", "webhook", l.target.webhookID, "error", a.failure)
	}
}

// gone pauses the webhook, once however many requests were in flight.
func (l *lane) gone(p *parcel, a answer) {
	if !l.target.paused && !l.out().Pause && (l.writing == nil || !l.writing.Pause) && !l.stale.Load() {
		l.out().Pause = true
		l.raise(p, api.AlertWebhookGone, a.failure)
	}
	l.holdBack()
}

func (l *lane) raise(p *parcel, kind api.AlertKind, detail string) {
	out := l.out()
	out.Alerts = append(out.Alerts, l.target.alert(p, kind, detail))
}
