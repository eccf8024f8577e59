package sqlbatch

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
)

// A statement is prepared, and its values are sent in binary form, if they reach binaryBytes in total and
// binaryElementBytes a row on average. Escaping and parsing that much text would cost more than three round trips.
const (
	binaryBytes        = 96 << 10
	binaryElementBytes = 16 << 10
)

// mysqlSession holds statements back until it needs an answer, and then sends them
// as one multi-statement, which the server runs up to its first error. BEGIN and
// COMMIT travel in the same way, so a transaction that reads nothing is one round trip.
type mysqlSession struct {
	ctx  context.Context
	conn *sql.Conn
	// open is set while the server may have a transaction on the connection.
	open bool

	// The statements that are held back, their arguments, and about how many bytes they are.
	texts []string
	args  []any
	size  int
}

// BeginMySQL starts a transaction on MySQL or MariaDB. The pool's connections must
// allow multi-statements and interpolate their parameters.
func BeginMySQL(ctx context.Context, pool *sql.DB) (*Tx, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	s := &mysqlSession{ctx: ctx, conn: conn}
	s.hold("BEGIN", nil)
	return &Tx{session: s}, nil
}

func (s *mysqlSession) hold(text string, args []any) {
	s.texts = append(s.texts, text)
	s.args = append(s.args, args...)
	s.size += len(text) + SizeOf(args)
}

// take returns what is held back, for its caller to send.
func (s *mysqlSession) take() (text string, args []any) {
	text, args = strings.Join(s.texts, ";"), s.args
	s.texts, s.args, s.size = nil, nil, 0
	s.open = true
	return text, args
}

// send runs what is held back.
func (s *mysqlSession) send() error {
	if len(s.texts) == 0 {
		return nil
	}
	text, args := s.take()
	_, err := s.conn.ExecContext(s.ctx, text, args...)
	return err
}

func (s *mysqlSession) write(statement *Statement) error {
	size := SizeOf(statement.values)
	binary := size >= binaryBytes && size >= statement.Len()*binaryElementBytes
	for text, args := range statement.parts(false) {
		var err error
		if binary {
			err = s.writeBinary(text, args)
		} else {
			err = s.writeText(text, args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *mysqlSession) writeText(text string, args []any) error {
	s.hold(text, args)
	if s.size < maxBytes {
		return nil
	}
	return s.send()
}

func (s *mysqlSession) writeBinary(text string, args []any) error {
	if err := s.send(); err != nil {
		return err
	}
	stmt, err := s.conn.PrepareContext(s.ctx, text)
	if err != nil {
		return err
	}
	defer stmt.Close()
	_, err = stmt.ExecContext(s.ctx, args...)
	return err
}

func (s *mysqlSession) read(queries []Query) error {
	// readers has the row function of each query that is held back, in the order in which their results will come.
	var readers []func(*sql.Rows) error
	for _, query := range queries {
		for text, args := range query.parts(false) {
			s.hold(text, args)
			readers = append(readers, query.Row)
			if s.size < maxBytes {
				continue
			}
			if err := s.readResults(readers); err != nil {
				return err
			}
			readers = nil
		}
	}
	return s.readResults(readers)
}

// readResults sends what is held back. The driver passes over the statements that have no result.
func (s *mysqlSession) readResults(readers []func(*sql.Rows) error) error {
	if len(readers) == 0 {
		return nil
	}
	text, args := s.take()
	rows, err := s.conn.QueryContext(s.ctx, text, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for i, row := range readers {
		if i > 0 && !rows.NextResultSet() {
			return cmp.Or(rows.Err(), errors.New("the database left a query without an answer"))
		}
		if err := eachRow(rows, row); err != nil {
			return err
		}
	}
	return nil
}

// ExecContext sends the statement together with those that are held back. The driver returns the result of the last statement.
func (s *mysqlSession) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	s.hold(query, args)
	query, args = s.take()
	return s.conn.ExecContext(ctx, query, args...)
}

// QueryContext sends the query together with the statements that are held back.
func (s *mysqlSession) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s.hold(query, args)
	query, args = s.take()
	return s.conn.QueryContext(ctx, query, args...)
}

// QueryRowContext is called only to make a Row that has an error.
func (s *mysqlSession) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return s.conn.QueryRowContext(ctx, query, args...)
}

func (s *mysqlSession) commit() error {
	s.hold("COMMIT", nil)
	if err := s.send(); err != nil {
		return err
	}
	s.open = false
	return nil
}

func (s *mysqlSession) close() {
	defer s.conn.Close()
	if !s.open {
		return
	}
	if _, err := s.conn.ExecContext(s.ctx, "ROLLBACK"); err != nil {
		// The next BEGIN on this connection would commit what is left, so the pool must drop it.
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
