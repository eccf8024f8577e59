package models

import (
	"errors"
	"slices"
)

// Result is a finished attempt.
type Result struct {
	// Delivery is as the attempt leaves it, and WasDueAt its DueAt before.
	Delivery Delivery
	WasDueAt Millis
	Attempt  Attempt
	// Erasures is the Log.Erasures under which the request's contents were read.
	Erasures int64
	// Halves take the place of a delivery that was too large.
	Halves []Delivery
	// Alert is raised if the result holds.
	Alert *Alert
}

// recordResults reports whether every result held as the lane saw it.
func (t *txn) recordResults(log *Log, p *Progress) (held bool, err error) {
	var failures []*Result
	t.rows.succeeded.values = slices.Grow(t.rows.succeeded.values, len(p.Results)*t.rows.succeeded.width)
	for i := range p.Results {
		r := &p.Results[i]
		if r.Delivery.State != Delivered {
			failures = append(failures, r)
			continue
		}
		if err := t.recordSuccess(log, r); err != nil {
			return false, err
		}
	}
	alerts, held, err := t.recordFailures(log, failures)
	if err != nil {
		return false, err
	}
	return held, t.raise(append(alerts, p.Alerts...))
}

// logged returns the result's attempt as it may be stored.
func (r *Result) logged(log *Log) Attempt {
	attempt := r.Attempt
	if r.Erasures != log.Erasures {
		// The answer may quote what was erased while the request was under way.
		attempt.Response = ""
	}
	return attempt
}

// A success at the first attempt gives firstAttemptColumns, and leaves the others of successColumns to their defaults.
const (
	firstAttemptColumns = "attempted_at, started_at, status, duration_ms, response"
	successColumns      = firstAttemptColumns + ", state, due_at, scheduled_at, doubtful, attempts"
)

// recordSuccess needs no look at the row, which may not exist yet: a success holds whatever else happened.
func (t *txn) recordSuccess(log *Log, r *Result) error {
	d, a := &r.Delivery, r.logged(log)
	if d.Attempts == 1 {
		t.rows.succeeded.add(append(d.values(), int64(t.now), int64(a.StartedAt), int64(a.Status), a.DurationMs, a.Response)...)
		return nil
	}
	delivered := *d
	delivered.Doubtful, delivered.ScheduledAt = true, 0
	return errors.Join(t.saveAttempted(log.AccountID, delivered), t.insertAttempt(log.AccountID, &d.ID, a))
}

func (t *txn) recordFailures(log *Log, failures []*Result) (alerts []Alert, held bool, err error) {
	if len(failures) == 0 {
		return nil, true, nil
	}
	ids := make([]ID, len(failures))
	for i, r := range failures {
		ids[i] = r.Delivery.ID
	}
	rows, err := readDeliveries(withIDs(t.db, log.AccountID, ids...))
	if err != nil {
		return nil, false, err
	}
	stored := make(map[ID]Delivery, len(rows))
	for _, d := range rows {
		stored[d.ID] = d
	}

	held = true
	for _, r := range failures {
		was, found := stored[r.Delivery.ID]
		if !found || was.Attempts >= r.Delivery.Attempts {
			// Another node was quicker, or this is stored already.
			held = false
			continue
		}
		d, asSeen := r.Delivery, true
		d.Doubtful = d.Doubtful || was.Doubtful
		switch {
		case was.State != Pending:
			d.State, d.DueAt, d.Closed, asSeen = was.State, 0, was.Closed, false
		case was.Doubtful && len(r.Halves) > 0:
			d.State, d.DueAt, d.Closed, asSeen = Pending, t.now, false, false
		case was.DueAt != r.WasDueAt && !d.Closed && was.DueAt <= t.now:
			// A retry was asked for meanwhile, and this attempt is not it.
			d.State, d.DueAt, asSeen = Pending, was.DueAt, false
		default:
			for i := range r.Halves {
				t.rows.deliveries.add(r.Halves[i].pendingValues()...)
			}
		}
		if r.Alert != nil && was.State == Pending {
			alerts = append(alerts, *r.Alert)
		}
		held = held && asSeen
		if err := errors.Join(t.saveAttempted(log.AccountID, d), t.insertAttempt(log.AccountID, &r.Delivery.ID, r.logged(log))); err != nil {
			return nil, false, err
		}
	}
	return alerts, held, nil
}

func (t *txn) saveAttempted(account int64, d Delivery) error {
	update := forKeys("UPDATE deliveries SET state = ?, due_at = ?, scheduled_at = ?, step = ?, attempts = ?, attempted_at = ?, doubtful = ?, closed = (closed OR ?) "+
		"WHERE account_id = ? AND id = …", int64(d.State), d.DueAt.orNull(), int64(d.ScheduledAt), d.Step, d.Attempts, int64(t.now), d.Doubtful, d.Closed, account)
	update.add(d.ID[:])
	return t.exec(&update)
}
