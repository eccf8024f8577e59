package models

import (
	"database/sql"
	"strings"
)

// exec runs statements in order. Those that go to MySQL as text share a round trip.
func (t *txn) exec(bulks ...*bulk) error {
	var joined []string
	var joinedArgs []any
	var size int
	send := func() (err error) {
		if len(joined) > 0 {
			_, err = t.tx.ExecContext(t.ctx, strings.Join(joined, ";"), joinedArgs...)
		}
		joined, joinedArgs, size = nil, nil, 0
		return err
	}
	for _, b := range bulks {
		err := b.each(t.store.dialect, func(query string, prepared bool, args []any) error {
			if stmt := t.statement(query, prepared); stmt != nil { //nolint:sqlclosecheck // It ends with the transaction.
				if err := send(); err != nil {
					return err
				}
				_, err := stmt.ExecContext(t.ctx, args...)
				return err
			}
			joined, joinedArgs, size = append(joined, query), append(joinedArgs, args...), size+sizeOf(args)+len(query)
			if prepared || size >= maxStatementBytes {
				return send()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return send()
}

func (t *txn) query(b *bulk, row func(*sql.Rows) error) error {
	return b.each(t.store.dialect, func(query string, prepared bool, args []any) (err error) {
		var rows *sql.Rows
		if stmt := t.statement(query, prepared); stmt != nil { //nolint:sqlclosecheck // It ends with the transaction.
			rows, err = stmt.QueryContext(t.ctx, args...)
		} else {
			rows, err = t.tx.QueryContext(t.ctx, query, args...)
		}
		return eachRow(rows, err, row)
	})
}

// statement returns nil for a query that is to be run as text.
func (t *txn) statement(query string, prepared bool) *sql.Stmt {
	if !prepared {
		return nil
	}
	if stmt := t.store.statements.lookup(query); stmt != nil {
		return t.tx.StmtContext(t.ctx, stmt)
	}
	t.unprepared = append(t.unprepared, query)
	return nil
}
