package lane

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/models"
)

const (
	// outageAfter is how many different deliveries must fail in a row to begin an outage, in which new events wait.
	outageAfter = 5
	// outageAfterHalves is the same limit for attempts at the halves of split batches. It is higher, since one bad event can make up to 20
	// of those fail in a row.
	outageAfterHalves = 64
	// maxSuspects bounds the batches that get an extra try after the next success. Others wait for their schedule.
	maxSuspects = 64
	// carefulFor is how long after a rejected batch a lane forms only
	// the deliveries that can start at once. Lane.ahead says why.
	carefulFor = time.Hour
)

// health is what a lane has learnt of its receiver. It is stored with the results that it was learnt from.
type health struct {
	models.Health
	learnt
	// changed is set while the health has changes that are not stored yet. A new LastSuccessAt alone does not set it.
	changed bool
}

// learnt is the part of health that only the lane reads. It is stored as JSON.
type learnt struct {
	// Failures counts all failed attempts, and so gives each a number that no clock can
	// disturb. Cleared is the count at the last success.
	Failures, Cleared int64
	// Streak lists the deliveries that have failed since the last success. Halves are not listed; FailedHalves counts their failed
	// attempts.
	Streak       []models.ID `json:",omitempty"`
	FailedHalves int         `json:",omitzero"`
	// Suspects are rejected batches, which are halved if they fail again while the receiver works.
	Suspects []suspect `json:",omitempty"`
	// Probed counts the new events that were sent as probes in this outage, each in a delivery of its own.
	Probed       int           `json:",omitzero"`
	CarefulUntil models.Millis `json:",omitzero"`
	// LatestAt is the latest time from which a stored deadline was counted. If it is in the future, the clock was wrong.
	LatestAt models.Millis `json:",omitzero"`
	Holds    holds         `json:",omitempty"`
}

type suspect struct {
	ID      models.ID
	Failure int64
}

func loadHealth(stored models.Health) health {
	h := health{Health: stored}
	// Everything in Learnt can be learnt again, so a part that cannot be decoded is ignored.
	_ = json.Unmarshal([]byte(stored.Learnt), &h.learnt)
	switch {
	case stored.HeldUntil == 0:
		// The store ends a hold when the webhook's URL changes.
		h.Holds = nil
	case len(h.Holds) == 0:
		// The hold was stored before the upgrade that added Holds, or Learnt could not be decoded.
		h.Holds.add(0, stored.HeldUntil)
	}
	// Migration 8 gave the failures from before it the number 1, so new ones must be numbered from 2.
	h.Failures = max(h.Failures, 1)
	return h
}

// adopt merges in the holds and the LatestAt that the lane's previous node has stored since it handed the lane over.
func (h *health) adopt(stored models.Health, now models.Millis) {
	other := loadHealth(stored)
	h.LatestAt = max(h.LatestAt, other.LatestAt)
	for _, held := range other.Holds {
		if own := h.Holds.find(held.URL); held.Until > now && (own == nil || own.Until < held.Until) {
			h.Holds.add(held.URL, held.Until)
		}
	}
}

// news returns the health to store, or nil if it has not changed since it was last stored.
func (h *health) news() *models.Health {
	if !h.changed {
		return nil
	}
	h.changed = false
	text, _ := json.Marshal(&h.learnt) // Numbers and ids always encode.
	h.Learnt = string(text)
	h.HeldUntil = h.Holds.latest()
	return new(h.Health)
}

// outlived reports whether there has been a success since a delivery last failed.
func (h *health) outlived(d *models.Delivery) bool {
	return d.Attempts > 0 && d.LastFailure <= h.Cleared
}

// fail notes a failed attempt, and returns its number.
func (h *health) fail(now models.Millis, a *Answer) int64 {
	h.changed = true
	h.Failures++
	h.LastError = a.Attempt.Error
	h.LatestAt = max(h.LatestAt, now)
	if h.FailingSince == 0 {
		h.FailingSince = now.Add(-a.Took)
	}
	return h.Failures
}

// lengthenStreak counts a failure that may be the receiver's fault, and reports whether it begins an outage.
func (h *health) lengthenStreak(d *models.Delivery) bool {
	switch {
	case h.Outage || d.Isolated || slices.Contains(h.Streak, d.ID):
		return false
	case d.Half:
		h.FailedHalves++
	default:
		h.Streak = append(h.Streak, d.ID)
	}
	h.Outage = len(h.Streak) >= outageAfter || h.FailedHalves >= outageAfterHalves
	return h.Outage
}

// suspect notes a rejected batch.
func (h *health) suspect(d *models.Delivery) {
	h.Suspects = slices.DeleteFunc(h.Suspects, func(s suspect) bool { return s.ID == d.ID })
	if len(h.Suspects) < maxSuspects {
		h.Suspects = append(h.Suspects, suspect{d.ID, d.LastFailure})
	}
}

// succeed records a success. failuresBefore is the count of failures when its request began. It returns the deliveries that get an extra
// try, or nil. In an outage, or with all set, those are all that failed since the previous success; otherwise only suspects.
func (h *health) succeed(now models.Millis, failuresBefore int64, all bool) *models.Revival {
	h.LastSuccessAt = now
	if h.FailingSince == 0 && len(h.Suspects) == 0 && h.Cleared == h.Failures {
		return nil
	}
	revival := &models.Revival{After: h.Cleared, UpTo: h.Failures}
	if all || h.Outage {
		// A suspect may have failed before the previous success, so the range is widened to include it.
		for _, s := range h.Suspects {
			revival.After = min(revival.After, s.Failure-1)
		}
		h.Suspects = nil
	} else {
		revival = h.reviveSuspects(failuresBefore)
	}
	h.changed = true
	h.Cleared = h.Failures
	h.Health = models.Health{LastSuccessAt: now, LastError: h.LastError}
	h.Streak = nil
	h.FailedHalves = 0
	h.Probed = 0
	return revival
}

// reviveSuspects picks the suspects that had failed before the successful request began. One that failed while that request was in flight
// proves nothing: it may have been the first to meet a receiver that is going down.
func (h *health) reviveSuspects(failuresBefore int64) *models.Revival {
	var ids []models.ID
	h.Suspects = slices.DeleteFunc(h.Suspects, func(s suspect) bool {
		if s.Failure <= failuresBefore {
			ids = append(ids, s.ID)
		}
		return s.Failure <= failuresBefore
	})
	if len(ids) == 0 {
		return nil
	}
	return &models.Revival{UpTo: failuresBefore, Only: ids}
}
