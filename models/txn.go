package models

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"
)

// Change is what one commit did to one account.
type Change struct {
	Log Log
	// Events were appended to the log, the last of them at its Head.
	Events []Event
	// Lanes have something new for whoever runs them.
	Lanes []LaneID
}

// txn is a transaction with its accounts locked. Logs, lanes and new rows are
// changed in memory and written together, so that the number of statements does
// not grow with the number of callers.
type txn struct {
	store *Store
	ctx   context.Context
	db    *gorm.DB
	tx    *sql.Tx
	now   Millis

	chunks     map[int64][]chunk
	changes    map[int64]*Change
	lanes      map[LaneID]*Lane
	usedKeys   map[keyName]usedKey
	tallies    map[tallyKey]*tally
	rows       newRows
	unprepared []string
}

// newRows are the rows that a transaction will write at its end.
type newRows struct {
	usedKeys, deliveries, changed, succeeded, succeededLater, payloads, attempts, succeededLanes bulk
}

// update runs one change to an account in a transaction of its own.
func (s *Store) update(ctx context.Context, account int64, change func(*txn, *Log) error) error {
	return withinShare(ctx, s.write, func(ctx context.Context) error {
		return s.transact(ctx, []int64{account}, func(t *txn) error {
			log, err := t.log(account)
			if err != nil {
				return err
			}
			return change(t, log)
		})
	})
}

// transact locks the accounts, runs work and commits. It may run work again
// after a rollback. After an error from the commit itself, the outcome is unknown.
func (s *Store) transact(ctx context.Context, accounts []int64, work func(*txn) error) error {
	// Once begun, a change does not depend on its caller staying.
	ctx = context.WithoutCancel(ctx)
	if s.dialect.shared {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	for {
		t := s.newTxn(ctx)
		err := s.write.WithContext(ctx).Transaction(func(db *gorm.DB) error { return t.run(db, accounts, work) })
		if err == nil {
			t.committed()
		}
		if !s.dialect.transient(err) {
			return asRefusal(err)
		}
	}
}

func (s *Store) newTxn(ctx context.Context) *txn {
	return &txn{
		store: s, ctx: ctx,
		chunks: map[int64][]chunk{}, changes: map[int64]*Change{}, lanes: map[LaneID]*Lane{},
		usedKeys: map[keyName]usedKey{}, tallies: map[tallyKey]*tally{},
		rows: newRows{
			succeededLanes: forKeys("UPDATE lanes SET last_success_at = ? WHERE id IN (…)"),
			changed:        changedRows(s.dialect),
			succeeded:      succeededRows(s.dialect),
			succeededLater: succeededLaterRows(s.dialect),
			usedKeys:       into("INSERT", "receipts", usedKeyColumns),
			deliveries:     pendingRows(),
			payloads:       into("INSERT", "payloads", payloadColumns),
			attempts:       into("REPLACE", "attempts", attemptColumns),
		},
	}
}

func (t *txn) run(db *gorm.DB, accounts []int64, work func(*txn) error) error {
	t.db = db
	t.tx, _ = db.Statement.ConnPool.(*sql.Tx)
	if err := t.lock(accounts); err != nil {
		return fmt.Errorf("lock accounts: %w", err)
	}
	t.now = Now()
	if err := work(t); err != nil {
		return err
	}
	return t.flush()
}

func (t *txn) lock(accounts []int64) error {
	query := forKeys("SELECT " + logColumns + " FROM logs WHERE account_id IN (…) ORDER BY account_id" + t.store.dialect.forUpdate)
	for _, account := range slices.Compact(slices.Sorted(slices.Values(accounts))) {
		query.add(account)
	}
	return t.query(&query, func(rows *sql.Rows) error {
		change := &Change{}
		err := change.Log.scan(rows)
		t.changes[change.Log.AccountID] = change
		return err
	})
}

// log returns a locked account's log, to be changed in place.
func (t *txn) log(account int64) (*Log, error) {
	change := t.changes[account]
	if change == nil || change.Log.Deleted {
		return nil, ErrNotFound
	}
	return &change.Log, nil
}

// touch marks a log as changed, and returns a time that never runs backwards within it.
func (t *txn) touch(log *Log) Millis {
	log.ChangedAt, log.dirty = max(log.ChangedAt, t.now), true
	return log.ChangedAt
}

func (t *txn) flush() error {
	logs := into("REPLACE", "logs", logColumns)
	for _, change := range t.changes {
		if change.Log.dirty {
			logs.add(change.Log.values()...)
		}
	}
	lanes := into("REPLACE", "lanes", laneColumns)
	for _, id := range slices.Sorted(maps.Keys(t.lanes)) {
		lanes.add(t.lanes[id].values()...)
	}
	r := &t.rows
	r.succeededLanes.lead = []any{int64(t.now)}
	return t.exec(t.eventRows(), t.tallyRows(), &r.usedKeys, &r.deliveries, &r.changed, &r.succeeded, &r.succeededLater, &r.payloads, &r.attempts, &lanes, &r.succeededLanes, &logs)
}

func (t *txn) committed() {
	if t.store.checkpointer != nil {
		t.store.checkpointer.wake()
	}
	if observe := t.store.observer.Load(); observe != nil {
		for _, change := range t.changes {
			if change.Log.dirty {
				(*observe)(*change)
			}
		}
	}
	if pool, err := t.store.write.DB(); err == nil {
		t.store.statements.prepare(t.ctx, pool, t.unprepared)
	}
}
