package models_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"sync"
)

var errSabotage = errors.New("this statement was made to fail")

// saboteur stands between a Store and its real database. While it is armed, it
// fails the first statement that it has not failed twice yet: once as a statement
// alone fails, and once as a deadlock or a full disk does, which ends the transaction.
type saboteur struct {
	// dump returns all that is committed.
	dump func() string

	mu    sync.Mutex
	armed bool
	// failures counts by a statement and all those before it on its connection.
	failures map[string]int
	// victim is the statement that failed last. before and after are the dumps from
	// when its connection was taken and when it was given back.
	victim, before, after string
}

// wrap returns a pool that takes a connection from the real one for each use.
func (s *saboteur) wrap(pool *sql.DB) *sql.DB {
	wrapped := sql.OpenDB(sabotagedPool{saboteur: s, pool: pool})
	wrapped.SetMaxIdleConns(0)
	return wrapped
}

type sabotagedPool struct {
	*saboteur
	pool *sql.DB
}

func (p sabotagedPool) Driver() driver.Driver { return p.pool.Driver() }

func (p sabotagedPool) Connect(ctx context.Context) (driver.Conn, error) {
	held, err := p.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	c := &sabotagedConn{saboteur: p.saboteur, held: held}
	return c, held.Raw(func(conn any) error {
		c.real = conn.(driverConn)
		return nil
	})
}

type driverConn interface {
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

type sabotagedConn struct {
	*saboteur
	held *sql.Conn
	real driverConn
	// history is the statements so far, and first the dump from before them.
	history, first string
	struck         bool
}

// strike returns errSabotage if one of the statements in a request is to fail, after it has run those before it.
func (c *sabotagedConn) strike(ctx context.Context, request string, args []driver.NamedValue) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.armed {
		return nil
	}
	if c.history == "" {
		c.first = c.dump()
	}
	statements := strings.Split(request, ";")
	for i, statement := range statements {
		c.history += statement + "\n"
		if statement == "ROLLBACK" || c.failures[c.history] == 2 {
			continue
		}
		c.failures[c.history]++
		c.armed, c.struck = false, true
		c.victim, c.before = statement, c.first
		if earlier := strings.Join(statements[:i], ";"); earlier != "" {
			if _, err := c.real.ExecContext(ctx, earlier, args[:strings.Count(earlier, "?")]); err != nil {
				return err
			}
		}
		if c.failures[c.history] == 2 {
			_, _ = c.real.ExecContext(ctx, "ROLLBACK", nil) // There may be no transaction.
		}
		return errSabotage
	}
	return nil
}

func (c *sabotagedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.strike(ctx, query, args); err != nil {
		return nil, err
	}
	return c.real.ExecContext(ctx, query, args)
}

func (c *sabotagedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.strike(ctx, query, args); err != nil {
		return nil, err
	}
	return c.real.QueryContext(ctx, query, args)
}

func (c *sabotagedConn) Begin() (driver.Tx, error) {
	if err := c.strike(context.Background(), "BEGIN", nil); err != nil {
		return nil, err
	}
	tx, err := c.real.BeginTx(context.Background(), driver.TxOptions{})
	return sabotagedTx{Tx: tx, conn: c}, err
}

func (c *sabotagedConn) Prepare(query string) (driver.Stmt, error) {
	return sabotagedStmt{conn: c, query: query}, nil
}

func (c *sabotagedConn) Close() error {
	if c.struck {
		// A transaction that was left open would be committed by the connection's next BEGIN.
		_, _ = c.real.ExecContext(context.Background(), "COMMIT", nil)
		c.mu.Lock()
		c.after = c.dump()
		c.mu.Unlock()
	}
	return c.held.Close()
}

type sabotagedTx struct {
	driver.Tx
	conn *sabotagedConn
}

// Commit rolls back when it fails, as SQLite's driver does.
func (t sabotagedTx) Commit() error {
	if err := t.conn.strike(context.Background(), "COMMIT", nil); err != nil {
		_ = t.Rollback() // The saboteur may have done so.
		return err
	}
	return t.Tx.Commit()
}

// sabotagedStmt runs as text. database/sql uses only its methods that take a context.
type sabotagedStmt struct {
	driver.Stmt
	conn  *sabotagedConn
	query string
}

func (sabotagedStmt) Close() error  { return nil }
func (sabotagedStmt) NumInput() int { return -1 }

func (s sabotagedStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, args)
}

func (s sabotagedStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, args)
}
