package models

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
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
// changed in memory and written together at its end, so that the number of
// statements does not grow with the number of callers.
type txn struct {
	store *Store
	tx    *sqlbatch.Tx
	// db runs GORM's statements on tx. After one error, both refuse all others.
	db  *gorm.DB
	now Millis
	// keepsStamps is set by a transaction that changes no log and no lane.
	keepsStamps bool
	// replacesDamagedLanes makes a lane whose row cannot be read start from an empty
	// one instead of failing the transaction. It is set when webhooks are deleted.
	replacesDamagedLanes bool

	changes map[int64]*Change
	// lanes are written back if they differ from storedLanes.
	lanes       map[LaneID]*Lane
	storedLanes map[LaneID]Lane
	// concerned has the deliveries that jobs have asked for, with nil for one that is not stored.
	concerned map[deliveryKey]*Delivery
	// damage says what is wrong with the bundles that unbundle could not read.
	damage   map[LaneID]error
	chunks   map[int64][]chunk
	usedKeys map[keyName]usedKey
	tallies  tallySums
	rows     newRows
}

// newRows are the rows that a transaction will write at its end.
type newRows struct {
	usedKeys, deliveries, changed, succeeded, succeededLater, payloads, attempts sqlbatch.Statement
}

// update runs one change to an account in a transaction of its own, with its entry in the audit trail.
func (s *Store) update(ctx context.Context, account int64, change func(*txn, *Log) error) error {
	return withinShare(ctx, s.write, func(ctx context.Context) error {
		return s.change(ctx, account, []int64{account}, func(t *txn) error {
			log, err := t.log(account)
			if err != nil {
				return err
			}
			return change(t, log)
		})
	})
}

// transact locks the accounts, runs work and commits, outside the group commit.
// It may run work again after a conflict. After an error from the commit itself,
// the outcome is unknown.
func (s *Store) transact(ctx context.Context, accounts []int64, work func(*txn) error) error {
	t, err := s.runTxn(ctx, s.write, func(t *txn) error {
		bundles := map[LaneID][]byte{}
		var queries []sqlbatch.Query
		for _, account := range accounts {
			queries = append(queries, bundleQuery(account, bundles))
		}
		if err := t.lock(accounts, queries...); err != nil {
			return err
		}
		if err := t.unbundle(bundles); err != nil {
			return err
		}
		return work(t)
	})
	if err != nil {
		return asRefusal(err)
	}
	s.writer.memory.forget(accounts)
	t.committed()
	return nil
}

// runTxn runs work in a transaction and commits it, again and again while that ends in a conflict.
func (s *Store) runTxn(ctx context.Context, pool *gorm.DB, work func(*txn) error) (*txn, error) {
	// Once it has begun, a transaction is finished even if its caller goes away.
	ctx = context.WithoutCancel(ctx)
	if s.dialect.shared {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	for {
		t, err := s.begin(ctx, pool)
		if err != nil {
			return nil, err
		}
		if err := t.run(work); !s.dialect.transient(err) {
			return t, err
		}
	}
}

func (s *Store) begin(ctx context.Context, pool *gorm.DB) (*txn, error) {
	connections, err := pool.DB()
	if err != nil {
		return nil, err
	}
	var tx *sqlbatch.Tx
	if s.dialect.shared {
		tx, err = sqlbatch.BeginMySQL(ctx, connections)
	} else {
		tx, err = sqlbatch.BeginSQLite(ctx, connections, &s.statements)
	}
	if err != nil {
		return nil, err
	}
	// A GORM session with a context gets its own Statement, so setting ConnPool below does not change the pool's.
	db := pool.Session(&gorm.Session{Context: ctx, NewDB: true})
	db.Statement.ConnPool = tx
	return &txn{
		store: s, tx: tx, db: db,
		changes: map[int64]*Change{}, lanes: map[LaneID]*Lane{}, storedLanes: map[LaneID]Lane{},
		concerned: map[deliveryKey]*Delivery{}, damage: map[LaneID]error{},
		chunks: map[int64][]chunk{}, usedKeys: map[keyName]usedKey{}, tallies: tallySums{},
		rows: newRows{
			changed:        changedRows(s.dialect),
			succeeded:      succeededRows(s.dialect),
			succeededLater: succeededLaterRows(s.dialect),
			usedKeys:       sqlbatch.Into("INSERT", "receipts", usedKeyColumns),
			deliveries:     pendingRows(),
			payloads:       sqlbatch.Into("INSERT", "payloads", payloadColumns),
			attempts:       sqlbatch.Into("REPLACE", "attempts", attemptColumns),
		},
	}, nil
}

func (t *txn) run(work func(*txn) error) error {
	defer t.tx.Close()
	if err := work(t); err != nil {
		return err
	}
	tallies := t.storeTallies()
	r := &t.rows
	err := t.tx.Write(
		t.eventRows(), tallies, &r.usedKeys,
		&r.deliveries, &r.changed, &r.succeeded, &r.succeededLater, &r.payloads, &r.attempts,
		t.laneRows(), t.logRows(),
	)
	if err != nil {
		return err
	}
	return t.tx.Commit()
}

// lock takes the accounts' locks and reads their logs. Any further queries run after that, in the same round trip.
func (t *txn) lock(accounts []int64, then ...sqlbatch.Query) error {
	d := t.store.dialect
	logs := sqlbatch.Query{
		Statement: sqlbatch.ForKeys("SELECT " + logColumns + " FROM logs" + d.byPrimaryKey() + " WHERE account_id IN (…) ORDER BY account_id" + d.forUpdate),
		Row: func(rows *sql.Rows) error {
			change := &Change{}
			err := change.Log.scan(rows)
			t.changes[change.Log.AccountID] = change
			return err
		},
	}
	for _, account := range slices.Compact(slices.Sorted(slices.Values(accounts))) {
		logs.Add(account)
	}
	if err := t.tx.Read(append([]sqlbatch.Query{logs}, then...)...); err != nil {
		return fmt.Errorf("lock accounts: %w", err)
	}
	t.now = Now()
	return nil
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
	log.ChangedAt = max(log.ChangedAt, t.now)
	log.dirty = true
	return log.ChangedAt
}

// logRows writes the logs that have changed. On a shared database it gives every
// locked log a new stamp, which voids what any node remembers of the account.
func (t *txn) logRows() *sqlbatch.Statement {
	rows := sqlbatch.Into("REPLACE", "logs", logColumns)
	restamps := t.store.dialect.shared && !t.keepsStamps
	for _, account := range slices.Sorted(maps.Keys(t.changes)) {
		log := &t.changes[account].Log
		if restamps {
			log.stamp = rand.Int64() //nolint:gosec // A stamp must differ from earlier ones, and is no secret.
		}
		if restamps || log.dirty {
			rows.Add(log.values()...)
		}
	}
	return &rows
}

func (t *txn) laneRows() *sqlbatch.Statement {
	rows := sqlbatch.Into("REPLACE", "lanes", laneColumns)
	for _, id := range slices.Sorted(maps.Keys(t.lanes)) {
		if lane := t.lanes[id]; *lane != t.storedLanes[id] {
			rows.Add(lane.values()...)
		}
	}
	return &rows
}

// committed passes a successful commit on to the checkpointer and the Store's observer.
func (t *txn) committed() {
	if t.store.checkpointer != nil {
		t.store.checkpointer.wake()
	}
	observe := t.store.observer.Load()
	if observe == nil {
		return
	}
	for _, change := range t.changes {
		if change.Log.dirty {
			(*observe)(*change)
		}
	}
}
