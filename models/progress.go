package models

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
)

// Progress is what a lane has done since its last write. It is stored as a whole.
type Progress struct {
	Lane LaneID
	// Epoch is the lane's own. Cut and Pause hold only if it is still the stored one.
	Epoch   int64
	Cut     *Cut
	Results []Result
	// Spent names, by their first deliveries, the cuts of which all are delivered with these Results.
	Spent []ID
	// Health replaces the stored one. Succeeded only sets its LastSuccessAt.
	Succeeded bool
	Health    *Health
	Alerts    []Alert
	Pause     bool
	// ReviveSince ends an outage that began then: its deliveries become due at once.
	// The store sets MoreToRevive if that takes another write.
	ReviveSince  Millis
	MoreToRevive bool
	// Leaving is set once the lane is another node's, which is told to reload.
	// InFlight are not due for that node before InFlightUntil.
	Leaving       bool
	InFlight      []ID
	InFlightUntil Millis
}

// Record stores a lane's progress with the next group commit, and then calls
// done, which must not block. ErrStale means that the attempts are stored, the
// cut may not be, and the lane must reload. After any other error nothing is
// known; storing the same again, without the Cut, at worst repeats an alert.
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
	j := &job{account: p.Lane.Account(), size: size, apply: func(t *txn, log *Log) error { return t.record(log, p) }}
	if p.needsLane() {
		j.lane = p.Lane
	}
	return j
}

// needsLane reports whether there is more than results, which leave the lane's row unread.
func (p *Progress) needsLane() bool {
	return p.Cut != nil || p.Health != nil || p.Pause || p.Leaving || p.ReviveSince != 0
}

func (t *txn) record(log *Log, p *Progress) error {
	lane := t.lanes[p.Lane]
	if lane == nil && p.needsLane() {
		return ErrNotFound
	}
	if p.Succeeded {
		t.rows.succeededLanes.add(int64(p.Lane))
	}
	for _, first := range p.Spent {
		t.rows.spentCuts.add(cutKey(p.Lane, first))
	}
	failed := func(r Result) bool { return r.Delivery.State != Delivered }
	if !p.Lane.Direct() && (p.ReviveSince != 0 || p.Leaving || slices.ContainsFunc(p.Results, failed)) {
		if err := t.unpack(p.Lane.alone()); err != nil {
			return fmt.Errorf("unpack cuts: %w", err)
		}
	}
	held, err := t.recordResults(log, p)
	if err != nil {
		return fmt.Errorf("store attempts: %w", err)
	}
	if p.needsLane() {
		err = t.recordLane(log, lane, p)
	}
	if err == nil && !held {
		return ErrStale
	}
	return err
}

func (t *txn) recordLane(log *Log, lane *Lane, p *Progress) (err error) {
	current := lane.Epoch == p.Epoch
	if p.Health != nil {
		lane.Health = *p.Health
	}
	cut := false
	if p.Cut != nil && current {
		if cut, err = t.cut(lane, p.Cut); err != nil {
			return fmt.Errorf("store a cut: %w", err)
		}
	}
	if p.Pause && current {
		err = t.pause(log, WebhookQuery{Account: log.AccountID, Lanes: []LaneID{lane.ID}})
	}
	if err == nil {
		p.MoreToRevive, err = t.revive(lane.ID, p.ReviveSince)
	}
	if err := errors.Join(err, t.leave(log, lane, p)); err != nil || cut || p.Cut == nil {
		return err
	}
	return ErrStale
}

// revive makes one step of an outage's deliveries due, and reports whether there are more.
// They all get the earliest time, so that they go out first, and oldest first.
func (t *txn) revive(lane LaneID, since Millis) (more bool, err error) {
	if since == 0 {
		return false, nil
	}
	var live int64
	if err := (WebhookQuery{Account: lane.Account(), Lanes: []LaneID{lane}}).on(t.db).Count(&live).Error; err != nil || live == 0 {
		return false, err
	}
	for _, query := range []*gorm.DB{t.store.queueOf(t.db, lane).Where("due_at > ?", t.now), t.store.failedOf(t.db, lane)} {
		step, err := readDeliveries(query.Where("attempted_at >= ?", since).Limit(repairStep))
		if err == nil && len(step) > 0 {
			err = withIDs(t.db, lane.Account(), idsOf(step)...).Updates(stateColumns(Pending, LongAgo)).Error
		}
		if err != nil {
			return false, fmt.Errorf("end an outage: %w", err)
		}
		more = more || len(step) == repairStep
	}
	return more, nil
}

// failedOf queries a webhook's failed deliveries, but for its tests.
func (s *Store) failedOf(db *gorm.DB, lane LaneID) *gorm.DB {
	return s.inState(db, lane.Account(), Failed).Where("lane_id = ? AND reach > 0", lane)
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

// stateColumns returns the columns that put a delivery into a state from outside its lane.
func stateColumns(state State, dueAt Millis) map[string]any {
	columns := map[string]any{"state": state, "due_at": dueAt.orNull()}
	if state == Cancelled {
		columns["scheduled_at"] = 0
	}
	return columns
}
