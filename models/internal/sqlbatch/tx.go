package sqlbatch

import (
	"context"
	"database/sql"
	"errors"
)

// Tx is a transaction that refuses every statement after its first error. A
// database may roll a transaction back by itself when a statement fails, and
// would then commit each later statement alone.
//
// The methods whose names end in Context are those of database/sql, for GORM.
// A Tx is for one goroutine, and its caller must Close it.
type Tx struct {
	session session
	err     error
	// rows are those of the latest QueryContext. The database may fail while they are read.
	rows *sql.Rows
}

// session is how the statements of a transaction reach one kind of database.
type session interface {
	// write may hold a statement back, to send it with a later one.
	write(*Statement) error
	read([]Query) error
	commit() error
	// close rolls back unless commit has succeeded.
	close()

	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Err returns the transaction's first error.
func (t *Tx) Err() error {
	if t.err == nil && t.rows != nil {
		t.err = t.rows.Err()
	}
	return t.err
}

// run takes a step unless an earlier one has failed.
func (t *Tx) run(step func() error) error {
	if t.Err() == nil {
		t.err = step()
	}
	return t.err
}

// Write runs statements in order, and before any that come later. They may be
// held back until then, so their failure may be the error of a later call.
func (t *Tx) Write(statements ...*Statement) error {
	for _, statement := range statements {
		_ = t.run(func() error { return t.session.write(statement) }) // run keeps the error, and Err returns it below.
	}
	return t.Err()
}

// Read runs queries in order. On MySQL they share one round trip.
func (t *Tx) Read(queries ...Query) error {
	return t.run(func() error { return t.session.read(queries) })
}

// Commit commits if no statement has failed. After an error that is not the
// database's own answer, it is unknown whether the transaction has committed.
func (t *Tx) Commit() error { return t.run(t.session.commit) }

// Close rolls back what is not committed, and gives the connection back.
func (t *Tx) Close() {
	if t.rows != nil {
		t.rows.Close()
	}
	t.session.close()
	if t.err == nil {
		t.err = sql.ErrTxDone
	}
}

// ExecContext runs one statement at once.
func (t *Tx) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	err = t.run(func() error {
		result, err = t.session.ExecContext(ctx, query, args...)
		return err
	})
	return result, err
}

// QueryContext runs one query at once.
func (t *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	err := t.run(func() (err error) {
		t.rows, err = t.session.QueryContext(ctx, query, args...) //nolint:rowserrcheck,sqlclosecheck // Err and Close see to them.
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.rows, nil
}

var errUnwatched = errors.New("a transaction runs neither Row nor Prepare, since it would not see their errors")

// QueryRowContext is not supported, and fails the transaction. The error of a [sql.Row] reaches only whoever scans it, so the Tx would miss
// it.
func (t *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	_ = t.run(func() error { return errUnwatched })
	// Only database/sql can make a Row. With a context that has ended, it sends nothing.
	ended, cancel := context.WithCancel(ctx)
	cancel()
	return t.session.QueryRowContext(ended, query, args...)
}

// PrepareContext is not supported, and fails the transaction, since a prepared statement could be run after an error.
func (t *Tx) PrepareContext(context.Context, string) (*sql.Stmt, error) {
	return nil, t.run(func() error { return errUnwatched })
}

// eachRow calls row for each row of the current result.
func eachRow(rows *sql.Rows, row func(*sql.Rows) error) error {
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
