package models

import (
	"context"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Record stores a lane's progress with the next group commit, and then calls done, which must not block.
//
// ErrStale means that the attempts are stored, that Formed and Claims may not be, and that the lane must reload. After any other error it
// is unknown what was stored. The same progress can then be recorded again without Formed and Claims, which at worst repeats an alert.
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
	size := (1 + len(p.Claims) + len(p.Releases)) * rowBytes
	if p.Formed != nil {
		size += len(p.Formed.Deliveries) * rowBytes
	}
	for i := range p.Results {
		size += rowBytes + len(p.Results[i].Attempt.Response)
	}
	j := &job{
		account: p.Lane.Account(), size: size, chatty: p.isChatty(),
		needs: needs{deliveries: p.Concerns(), queue: len(p.Revivals) > 0 || p.AttemptedAfter != 0},
		apply: func(t *txn, log *Log) error { return t.record(log, p) },
	}
	// The lane's row is read only if it is needed, so that a write with only alerts succeeds even if that row is damaged.
	if p.Succeeded || len(p.Results) > 0 || p.needsLane() {
		j.lane = p.Lane
	}
	return j
}

// isChatty reports whether storing the progress takes round trips of its own.
func (p *Progress) isChatty() bool {
	movesReplay := p.Formed != nil && p.Formed.Cursor.ID != ID{}
	alerts := len(p.Alerts) > 0 || slices.ContainsFunc(p.Results, func(r Result) bool { return r.Alert != nil })
	return movesReplay || alerts || p.Pause || len(p.Revivals) > 0 || p.AttemptedAfter != 0
}

func (t *txn) record(log *Log, p *Progress) error {
	lane := t.lanes[p.Lane]
	if lane == nil && p.needsLane() {
		return ErrNotFound
	}
	if p.Succeeded && lane != nil {
		// This is deferred, since storing a new Health would overwrite LastSuccessAt.
		defer func() { lane.LastSuccessAt = t.now }()
	}
	if err := t.recordSuccesses(log, p); err != nil {
		return fmt.Errorf("store successes: %w", err)
	}
	if !p.needsLane() {
		return t.raise(p.Alerts)
	}
	current := lane.Epoch == p.Epoch
	merged, err := t.recordMerged(log, p, current)
	if err != nil {
		return fmt.Errorf("store failures: %w", err)
	}
	moved := p.Formed == nil
	if p.Formed != nil && current {
		if moved, err = t.form(log, lane, p.Formed); err != nil {
			return fmt.Errorf("store new deliveries: %w", err)
		}
	}
	if err := t.recordLane(log, lane, p, current); err != nil {
		return err
	}
	if p.Leaving || merged.Split || len(p.Revivals) > 0 {
		// If another node runs the lane by now, it does not know of these deliveries.
		lane.Epoch++
		t.announce(log, lane)
	}
	if merged.Stale || !moved {
		return ErrStale
	}
	return nil
}

// A success at the first attempt supplies the values of firstAttemptColumns. The rest of successColumns take the table's defaults.
const (
	firstAttemptColumns = "attempted_at, started_at, status, duration_ms, response"
	successColumns      = firstAttemptColumns + ", state, due_at, scheduled_at, doubtful, attempts"
)

func succeededRows(d dialect) sqlbatch.Statement {
	return sqlbatch.Into("INSERT", "deliveries", formedColumns+", "+firstAttemptColumns).
		Ending(d.overwrite("account_id, id", successColumns))
}

func succeededLaterRows(d dialect) sqlbatch.Statement {
	return sqlbatch.Into("INSERT", "deliveries", formedColumns+", attempted_at, attempts").
		Ending(d.overwrite("account_id, id", "attempted_at, attempts, state, due_at, scheduled_at, doubtful"))
}

// recordSuccesses stores the successful results. It need not read their rows, since a success is stored whatever else has happened to its
// delivery.
func (t *txn) recordSuccesses(log *Log, p *Progress) error {
	if lane := t.lanes[p.Lane]; lane != nil {
		lane.takeFromBundle(p.Results)
	}
	for i := range p.Results {
		d, a := &p.Results[i].Delivery, p.Results[i].logged(log)
		switch {
		case d.State != Delivered:
		case d.Attempts == 1:
			t.rows.succeeded.Add(append(d.values(), int64(d.AttemptedAt), int64(a.StartedAt), int64(a.Status), a.DurationMs, a.Response)...)
		default:
			t.rows.succeededLater.Add(append(d.values(), int64(d.AttemptedAt), int64(d.Attempts))...)
			if err := t.insertAttempt(log.AccountID, &d.ID, a); err != nil {
				return err
			}
		}
	}
	return nil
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

// recordMerged stores the parts of a Progress that depend on the deliveries' stored state, and raises its alerts.
func (t *txn) recordMerged(log *Log, p *Progress, current bool) (Merged, error) {
	stored, err := t.readConcerned(log.AccountID, p.Concerns())
	if err != nil {
		return Merged{}, err
	}
	merged := p.Merge(stored, current)
	t.save(merged.Deliveries...)
	for i, d := range merged.Deliveries {
		t.concerned[deliveryKey{log.AccountID, d.ID}] = &merged.Deliveries[i]
	}
	for _, r := range merged.Logged {
		if err := t.insertAttempt(log.AccountID, &r.Delivery.ID, r.logged(log)); err != nil {
			return Merged{}, err
		}
	}
	return merged, t.raise(append(merged.Alerts, p.Alerts...))
}

// form moves a cursor and stores its new deliveries, and reports whether it did. It does nothing if the stored cursor is not where the lane
// saw it, or if there was an erasure since the events were read. This compare-and-set keeps an event out of two deliveries, whichever node
// tries.
func (t *txn) form(log *Log, lane *Lane, f *Formed) (bool, error) {
	switch {
	case len(f.Deliveries) > 0 && f.Erasures != log.Erasures:
		return false, nil
	case f.Cursor.ID != ID{}:
		result := t.moveReplay(f.Cursor, f.To)
		if result.RowsAffected == 0 {
			return false, result.Error
		}
	case lane.Cursor != f.Cursor.Position:
		return false, nil
	default:
		lane.Cursor = f.To
	}
	return true, lane.addToBundle(f.Deliveries)
}

// moveReplay moves a replay's cursor if that is where the caller saw it, and removes one that reaches its end.
func (t *txn) moveReplay(replay Cursor, to int64) *gorm.DB {
	row := t.db.Model(&Cursor{}).Where("lane_id = ? AND id = ? AND cursor_seq = ?", replay.LaneID, replay.ID, replay.Position)
	if to < replay.Last {
		return row.Update("cursor_seq", to)
	}
	return row.Delete(&Cursor{})
}

func (t *txn) recordLane(log *Log, lane *Lane, p *Progress, current bool) error {
	if p.Health != nil {
		lane.Health = *p.Health
	}
	if p.Repaired && lane.FailingSince != 0 {
		lane.Repairs++
		t.announce(log, lane)
	}
	webhook := WebhookQuery{Account: log.AccountID, Lanes: []LaneID{lane.ID}}
	if p.Pause && current {
		if err := t.pause(log, webhook, api.PausedByReceiver); err != nil {
			return fmt.Errorf("pause a webhook: %w", err)
		}
	}
	if len(p.Revivals) == 0 && p.AttemptedAfter == 0 {
		return nil
	}
	// The statements below must see this write's own results.
	if err := t.writeDeliveries(); err != nil {
		return err
	}
	if p.AttemptedAfter != 0 {
		columns := map[string]any{"due_at": AtOnce, "attempted_at": p.AttemptedAfter, "scheduled_at": gorm.Expr("CASE WHEN scheduled_at = 0 THEN 0 ELSE 1 END")}
		if err := t.store.queueOf(t.db, lane.ID).Where("attempted_at > ?", p.AttemptedAfter).Updates(columns).Error; err != nil {
			return fmt.Errorf("undo a wrong clock: %w", err)
		}
	}
	var live int64
	if err := webhook.on(t.db).Count(&live).Error; err != nil || live == 0 {
		return err
	}
	for _, revival := range p.Revivals {
		if err := t.revive(lane.ID, revival); err != nil {
			return fmt.Errorf("revive deliveries: %w", err)
		}
	}
	return nil
}

// writeDeliveries writes the deliveries that the transaction has changed so far.
func (t *txn) writeDeliveries() error {
	rows := []*sqlbatch.Statement{&t.rows.deliveries, &t.rows.changed, &t.rows.succeeded, &t.rows.succeededLater}
	err := t.tx.Write(rows...)
	for _, b := range rows {
		b.Clear()
	}
	// The statements that follow change deliveries directly in the database, so the copies that were read become stale.
	clear(t.concerned)
	return err
}

// revive makes deliveries due at once. They then go out first, and oldest first.
func (t *txn) revive(lane LaneID, r Revival) error {
	states := []State{Pending, Failed}
	if r.PendingOnly {
		states = states[:1]
	}
	for _, state := range states {
		rows := t.store.inState(t.db, lane.Account(), state).Where("lane_id = ?", lane)
		switch {
		case len(r.Only) > 0:
			rows = withIDs(t.db, lane.Account(), r.Only...).Where("state = ?", state)
		case state == Pending:
			rows = t.store.queueOf(t.db, lane)
		}
		// reach > 0 leaves out tests, which have no events and are never retried automatically.
		rows = rows.Where("reach > 0 AND last_failure > ? AND last_failure <= ?", r.After, r.UpTo)
		if err := rows.Updates(dueColumns()).Error; err != nil {
			return err
		}
	}
	return nil
}

// dueColumns returns the column values that give a delivery an attempt at once, outside its schedule.
func dueColumns() map[string]any { return map[string]any{"state": Pending, "due_at": AtOnce} }

// cancelledColumns returns the column values that do in SQL what Delivery.Cancel does in memory.
func cancelledColumns() map[string]any {
	return map[string]any{"state": Cancelled, "due_at": nil, "scheduled_at": 0}
}
