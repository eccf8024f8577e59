package models

import (
	"context"
	"database/sql"
	"math/bits"
	"strings"
	"sync"
)

const (
	// maxPreparedTuples bounds how many variants of a statement are kept prepared.
	maxPreparedTuples = 64
	// maxStatementBytes keeps what is sent at once, escaped and with the last statement on top, below MariaDB's 16 MiB.
	maxStatementBytes = 2 << 20
	// largeElementBytes is the size from which sending values as they are saves more than a round trip costs.
	largeElementBytes = 16 << 10
	// maxStatementTuples keeps MySQL's range optimizer within its memory.
	maxStatementTuples = 2048
)

// bulk is a statement with a list of any length in it: rows to insert, or keys
// to look up. It runs as few statements as the database takes well.
type bulk struct {
	// before and after surround the list, and lead fills the placeholders of before.
	before, after string
	lead          []any
	// width is the number of values in one element of the list.
	width int
	// fixed ends each element with values that are the same for all.
	fixed  string
	values []any
}

// into returns the bulk that writes rows with verb, INSERT or REPLACE.
func into(verb, table, columns string) bulk {
	return bulk{before: verb + " INTO " + table + " (" + columns + ") VALUES ", width: strings.Count(columns, ",") + 1}
}

// with gives the last columns the same values in all rows, which spares binding them.
func (b bulk) with(literals ...string) bulk {
	b.width, b.fixed = b.width-len(literals), ","+strings.Join(literals, ",")
	return b
}

// forKeys returns the bulk for a statement that has the list of keys at its "(…)".
func forKeys(statement string, lead ...any) bulk {
	before, after, _ := strings.Cut(statement, "…")
	return bulk{before: before, after: after, lead: lead, width: 1}
}

func (b *bulk) add(values ...any) { b.values = append(b.values, values...) }

// each calls run with every statement that the list takes.
func (b *bulk) each(d dialect, run func(query string, prepared bool, args []any) error) error {
	prepared := d.prepares || len(b.values) > 0 && sizeOf(b.values) >= len(b.values)/b.width*largeElementBytes
	element := "?"
	if b.width > 1 {
		element = "(?" + strings.Repeat(",?", b.width-1) + b.fixed + ")"
	}
	for rest := b.values; len(rest) > 0; {
		n := b.fitting(prepared, rest)
		args := rest[:n*b.width]
		if len(b.lead) > 0 {
			args = append(b.lead[:len(b.lead):len(b.lead)], args...)
		}
		if err := run(b.before+element+strings.Repeat(","+element, n-1)+b.after, prepared, args); err != nil {
			return err
		}
		rest = rest[n*b.width:]
	}
	return nil
}

// fitting returns how many elements go into the next statement.
func (b *bulk) fitting(prepared bool, values []any) int {
	limit := maxStatementTuples
	if prepared {
		limit = maxPreparedTuples
	}
	n := 0
	for size := 0; n < min(len(values)/b.width, limit) && size < maxStatementBytes; n++ {
		size += sizeOf(values[n*b.width : (n+1)*b.width])
	}
	if prepared {
		return 1 << (bits.Len(uint(n)) - 1)
	}
	return n
}

// sizeOf returns the bytes of text among some values.
func sizeOf(values []any) (size int) {
	for _, value := range values {
		switch value := value.(type) {
		case []byte:
			size += len(value)
		case string:
			size += len(value)
		}
	}
	return size
}

// statements keeps the write path's statements prepared. A transaction holds
// SQLite's only writing connection, so one that is new to it is run as text and
// prepared afterwards.
type statements struct{ byQuery sync.Map }

func (c *statements) lookup(query string) *sql.Stmt {
	found, _ := c.byQuery.Load(query)
	stmt, _ := found.(*sql.Stmt)
	return stmt
}

func (c *statements) prepare(ctx context.Context, pool *sql.DB, queries []string) {
	for _, query := range queries {
		if c.lookup(query) != nil {
			continue
		}
		// One that fails to prepare goes on being run as text. The pool closes the others.
		if stmt, err := pool.PrepareContext(ctx, query); err == nil { //nolint:sqlclosecheck // Kept for the pool's life.
			c.byQuery.Store(query, stmt)
		}
	}
}
