package sqlbatch

import (
	"context"
	"database/sql"
	"sync"
)

// Prepared keeps the statements of one pool prepared. Its zero value is ready for use.
type Prepared struct{ byText sync.Map }

func (p *Prepared) lookup(text string) *sql.Stmt {
	found, _ := p.byText.Load(text)
	stmt, _ := found.(*sql.Stmt)
	return stmt
}

// sqliteSession runs each statement at once. It has no round trips to save, but
// parsing is dear, so it keeps statements prepared.
type sqliteSession struct {
	*sql.Tx
	ctx      context.Context
	pool     *sql.DB
	prepared *Prepared
	// unprepared were run as text. The transaction holds the pool's only connection,
	// so they can be prepared only after its end.
	unprepared []string
}

// BeginSQLite starts a transaction on SQLite.
func BeginSQLite(ctx context.Context, pool *sql.DB, prepared *Prepared) (*Tx, error) {
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &Tx{session: &sqliteSession{Tx: tx, ctx: ctx, pool: pool, prepared: prepared}}, nil
}

func (s *sqliteSession) write(statement *Statement) error {
	for text, args := range statement.parts(true) {
		if err := s.exec(text, args); err != nil {
			return err
		}
	}
	return nil
}

func (s *sqliteSession) exec(text string, args []any) (err error) {
	if stmt := s.stmt(text); stmt != nil { //nolint:sqlclosecheck // It ends with the transaction.
		_, err = stmt.ExecContext(s.ctx, args...)
	} else {
		_, err = s.ExecContext(s.ctx, text, args...)
	}
	return err
}

func (s *sqliteSession) read(queries []Query) error {
	for _, query := range queries {
		for text, args := range query.parts(true) {
			if err := s.query(text, args, query.Row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sqliteSession) query(text string, args []any, row func(*sql.Rows) error) (err error) {
	var rows *sql.Rows
	if stmt := s.stmt(text); stmt != nil { //nolint:sqlclosecheck // It ends with the transaction.
		rows, err = stmt.QueryContext(s.ctx, args...)
	} else {
		rows, err = s.QueryContext(s.ctx, text, args...)
	}
	if err != nil {
		return err
	}
	defer rows.Close()
	return eachRow(rows, row)
}

// stmt returns nil for a statement that is not prepared yet.
func (s *sqliteSession) stmt(text string) *sql.Stmt {
	if stmt := s.prepared.lookup(text); stmt != nil {
		return s.StmtContext(s.ctx, stmt)
	}
	s.unprepared = append(s.unprepared, text)
	return nil
}

func (s *sqliteSession) commit() error { return s.Commit() }

func (s *sqliteSession) close() {
	_ = s.Rollback() // It fails if the transaction has ended already.
	for _, text := range s.unprepared {
		if s.prepared.lookup(text) != nil {
			continue
		}
		// A statement that fails to prepare goes on being run as text.
		if stmt, err := s.pool.PrepareContext(s.ctx, text); err == nil { //nolint:sqlclosecheck // The pool closes it.
			s.prepared.byText.Store(text, stmt)
		}
	}
}
