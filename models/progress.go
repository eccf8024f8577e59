package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Progress is what a lane has done since its last write. It is stored as a whole.
type Progress struct {
	Lane LaneID
	// Epoch is the one under which the lane made Cut and decided Pause.
	Epoch   int64
	Cut     *Cut
	Results []Result
	// Spent names, by their first deliveries, the cuts of which all are delivered with these Results.
	Spent  []ID
	Health *Health
	Alerts []Alert
	Pause  bool
	// ReviveSince ends an outage that began then: its deliveries become due at once.
	ReviveSince Millis
	// Leaving is set once the lane is another node's, which is told to reload.
	// InFlight are not due for that node before InFlightUntil.
	Leaving       bool
	InFlight      []ID
	InFlightUntil Millis
}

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

// Record stores a lane's progress with the next group commit, and then calls
// done, which must not block. ErrStale means that the attempts are stored, the
// cut may not be, and the lane must reload. After any other error nothing is
// known; storing the same Results again is harmless.
func (s *Store) Record(p *Progress, done func(error)) {
	j := s.recording(p)
	j.done = done
	s.writer.submit(j)
}

// RecordNow is Record for a caller that waits.
func (s *Store) RecordNow(ctx context.Context, p *Progress) error {
	return s.writer.await(ctx, s.recording(p))
}

func (s *Store) recording(p *Progress) *job {
	size := rowBytes
	if p.Cut != nil {
		size += len(p.Cut.Deliveries) * rowBytes
	}
	for i := range p.Results {
		size += rowBytes + len(p.Results[i].Attempt.Response)
	}
	return &job{account: p.Lane.Account(), lane: p.Lane, size: size, apply: func(t *txn, log *Log) error { return t.record(log, p) }}
}

func (t *txn) record(log *Log, p *Progress) error {
	lane := t.lanes[p.Lane]
	if lane == nil {
		return ErrNotFound
	}
	current := lane.Epoch == p.Epoch
	if p.Health != nil {
		lane.Health = *p.Health
	}
	for _, first := range p.Spent {
		t.rows.spentCuts.add(cutKey(lane.ID, first))
	}
	failed := func(r Result) bool { return r.Delivery.State != Delivered }
	if !lane.ID.Direct() && (p.ReviveSince != 0 || p.Leaving || slices.ContainsFunc(p.Results, failed)) {
		if err := t.unpack(lane.ID.alone()); err != nil {
			return fmt.Errorf("unpack cuts: %w", err)
		}
	}
	held, err := t.recordResults(log, p)
	if err != nil {
		return fmt.Errorf("store attempts: %w", err)
	}
	if p.Cut != nil {
		cut := false
		if current {
			if cut, err = t.cut(lane, p.Cut); err != nil {
				return fmt.Errorf("store a cut: %w", err)
			}
		}
		held = held && cut
	}
	if p.Pause && current {
		err = t.pause(log, WebhookQuery{Account: log.AccountID, Lanes: []LaneID{lane.ID}})
	}
	if err := errors.Join(err, t.revive(lane.ID, p.ReviveSince), t.leave(log, lane, p)); err != nil {
		return err
	}
	if !held {
		return ErrStale
	}
	return nil
}

// recordResults reports whether every result held as the lane saw it.
func (t *txn) recordResults(log *Log, p *Progress) (held bool, err error) {
	var failures []*Result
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

const (
	successColumns   = "due_at, state, scheduled_at, doubtful, attempts, attempted_at, started_at, status, duration_ms, response"
	succeededColumns = "account_id, id, lane_id, size, reach, seqs, " + successColumns
)

// recordSuccess needs no look at the row, which may not exist yet: a success holds whatever else happened.
func (t *txn) recordSuccess(log *Log, r *Result) error {
	d, a := &r.Delivery, r.logged(log)
	if d.Attempts == 1 {
		t.rows.succeeded.add(append(d.values(), int64(Delivered), int64(0), true, int64(1), int64(t.now), int64(a.StartedAt), int64(a.Status), a.DurationMs, a.Response)...)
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
		switch {
		case was.State != Pending:
			d.State, d.DueAt, d.Closed, asSeen = was.State, 0, was.Closed, false
		case was.DueAt != r.WasDueAt && !d.Closed && was.DueAt <= t.now:
			// A retry was asked for meanwhile, and this attempt is not it.
			d.State, d.DueAt, asSeen = Pending, was.DueAt, false
		default:
			for i := range r.Halves {
				t.rows.deliveries.add(r.Halves[i].values()...)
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
	update := among("UPDATE deliveries SET state = ?, due_at = ?, scheduled_at = ?, step = ?, attempts = ?, attempted_at = ?, doubtful = ?, closed = (closed OR ?) "+
		"WHERE account_id = ? AND id = …", int64(d.State), d.DueAt.orNull(), int64(d.ScheduledAt), d.Step, d.Attempts, int64(t.now), d.Doubtful, d.Closed, account)
	update.add(d.ID[:])
	return t.exec(&update)
}

// revive gives all the deliveries one time, so that they go out oldest first.
func (t *txn) revive(lane LaneID, since Millis) error {
	if since == 0 {
		return nil
	}
	if err := t.store.queueOf(t.db, lane).Update("due_at", t.now).Error; err != nil {
		return fmt.Errorf("end an outage: %w", err)
	}
	return t.store.inState(t.db, lane.Account(), Failed).Where("lane_id = ? AND attempted_at >= ? AND reach > 0", lane, since).
		Updates(becoming(Pending, t.now)).Error
}

func (t *txn) leave(log *Log, lane *Lane, p *Progress) error {
	if !p.Leaving {
		return nil
	}
	t.announce(log, lane)
	if len(p.InFlight) == 0 {
		return nil
	}
	return withIDs(t.db, log.AccountID, p.InFlight...).Where("due_at > 0").
		Updates(map[string]any{"due_at": p.InFlightUntil, "doubtful": true}).Error
}

// becoming returns the columns that put a delivery into a state from outside its lane.
func becoming(state State, dueAt Millis) map[string]any {
	columns := map[string]any{"state": state, "due_at": dueAt.orNull()}
	if state == Cancelled {
		columns["scheduled_at"] = 0
	}
	return columns
}
