package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// rowsPerInsert is for filling the table before a run.
const rowsPerInsert = 500

// outboxLoad is `waggle outbox` on a database of its own, on the benchmark's server. It drains
// rows that were inserted before it starts or, if the workload has a pace, rows as they come.
type outboxLoad struct {
	stage    *stage
	database string
	db       *sql.DB
	drop     func() error
	command  *rig.Child
}

func openOutbox(s *stage) (*outboxLoad, error) {
	database, drop, err := rig.CreateDatabase(s.bench.Database)
	if err != nil {
		return nil, err
	}
	if err := rig.CreateOutbox(database); err != nil {
		return nil, errors.Join(err, drop())
	}
	db, err := rig.OpenSQL(database)
	if err != nil {
		return nil, errors.Join(err, drop())
	}
	return &outboxLoad{stage: s, database: database, db: db, drop: drop}, nil
}

func (o *outboxLoad) prepare(t *tally) error {
	o.stop()
	if o.stage.perSecond > 0 {
		return o.start()
	}
	for from := 0; from < t.count; from += rowsPerInsert {
		if err := o.insert(context.Background(), t, from, min(from+rowsPerInsert, t.count)); err != nil {
			return err
		}
	}
	return nil
}

func (o *outboxLoad) publish(ctx context.Context, t *tally) error {
	var err error
	if o.stage.perSecond > 0 {
		err = o.insertAtPace(ctx, t)
	} else {
		err = o.start()
	}
	if err != nil {
		return err
	}
	defer o.stop()
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	err = rig.Poll(ctx, func() bool {
		var id int64
		return errors.Is(o.db.QueryRowContext(ctx, "SELECT id FROM waggle_outbox ORDER BY id DESC LIMIT 1").Scan(&id), sql.ErrNoRows)
	})
	if err != nil {
		return fmt.Errorf("waiting for the outbox to be empty: %w\n%s", err, o.command.Log())
	}
	return nil
}

func (o *outboxLoad) insertAtPace(ctx context.Context, t *tally) error {
	start := time.Now()
	for index := range t.count {
		time.Sleep(time.Until(start.Add(time.Duration(index) * time.Second / time.Duration(o.stage.perSecond))))
		t.events[index].sent.Store(t.now())
		if err := o.insert(ctx, t, index, index+1); err != nil {
			return err
		}
		t.events[index].answered.Store(t.now())
	}
	return nil
}

// insert commits the events with the indexes from, up to but not including to.
func (o *outboxLoad) insert(ctx context.Context, t *tally, from, to int) error {
	var args []any
	for index := from; index < to; index++ {
		args = append(args, o.stage.credentials[t.accountOf(index)].Username, string(t.orders.appendData(nil, t.first+index)))
	}
	const values = "(?, 'order.updated', ?)"
	_, err := o.db.ExecContext(ctx, "INSERT INTO waggle_outbox (account, event, data) VALUES "+values+strings.Repeat(","+values, to-from-1), args...)
	return err
}

func (o *outboxLoad) start() (err error) {
	node := o.stage.subject.node
	if o.command, err = rig.Spawn(node.OutboxCommand(node.Admin, o.database)); err != nil {
		return err
	}
	_, err = o.command.Await("publishing the outbox")
	return err
}

func (o *outboxLoad) stop() {
	if o.command != nil {
		o.command.Kill()
	}
}

func (o *outboxLoad) close() {
	o.stop()
	if err := errors.Join(o.db.Close(), o.drop()); err != nil {
		o.stage.bench.progress("the outbox's database is left behind: %v", err)
	}
}
