// Package sqlbatch runs transactions in few round trips. A [Statement] takes any
// number of rows or keys, and a [Tx] sends many statements together.
package sqlbatch

import (
	"database/sql"
	"iter"
	"math/bits"
	"slices"
	"strings"
)

const (
	// MaxElements is how long a list in one SQL statement gets. From 1,000 keys on,
	// MariaDB turns a list into a join, which may take its locks in another order.
	MaxElements = 960
	// maxPreparedElements bounds how many variants of a statement are kept prepared.
	maxPreparedElements = 64
	// maxBytes keeps what is sent at once below MariaDB's limit of 16 MiB, even when
	// every byte is escaped and the last statement comes on top.
	maxBytes = 2 << 20
)

// Statement is SQL with a list in it, of rows to write or of keys to look up.
// It becomes as many SQL statements as its list needs, and none for an empty list.
type Statement struct {
	// before and after surround the list, and lead fills the placeholders in before.
	before, after string
	lead          []any
	// width is the number of values in one element of the list.
	width int
	// bare is set for a list of single keys, which have no parentheses.
	bare bool
	// literals is SQL text that is added to the end of each element. See With.
	literals string
	values   []any
}

// Into returns the statement that writes rows. verb is INSERT or REPLACE.
func Into(verb, table, columns string) Statement {
	return Statement{before: verb + " INTO " + table + " (" + columns + ") VALUES ", width: strings.Count(columns, ",") + 1}
}

// ForKeys returns a statement that has its list of keys at the "…". lead fills the placeholders before that.
func ForKeys(text string, lead ...any) Statement {
	before, after, _ := strings.Cut(text, "…")
	return Statement{before: before, after: after, lead: lead, width: 1, bare: true}
}

// ForPairs is [ForKeys] for keys of two columns.
func ForPairs(text string, lead ...any) Statement {
	s := ForKeys(text, lead...)
	s.width = 2
	s.bare = false
	return s
}

// With gives the last columns the same values in all rows, which spares binding them.
func (s Statement) With(literals ...string) Statement {
	s.width -= len(literals)
	s.literals = "," + strings.Join(literals, ",")
	return s
}

// Ending puts a clause after the rows, such as what to do about a row that exists.
func (s Statement) Ending(clause string) Statement {
	s.after += clause
	return s
}

// Add appends one row or key to the list.
func (s *Statement) Add(values ...any) {
	if cap(s.values)-len(s.values) < len(values) {
		// append alone would grow a long list by only a quarter each time.
		s.values = slices.Grow(s.values, len(s.values)+len(values))
	}
	s.values = append(s.values, values...)
}

// Len returns the number of rows or keys in the list.
func (s *Statement) Len() int {
	if len(s.values) == 0 {
		return 0
	}
	return len(s.values) / s.width
}

// Clear empties the list.
func (s *Statement) Clear() { s.values = nil }

// Query is a statement that reads, and the function that takes each of its rows.
type Query struct {
	Statement
	Row func(*sql.Rows) error
}

// parts yields the SQL statements that the list needs, with their arguments. If they are to be kept prepared, the number of elements in
// each is a power of two, so that there are few different statements.
func (s *Statement) parts(keptPrepared bool) iter.Seq2[string, []any] {
	return func(yield func(string, []any) bool) {
		for rest := s.values; len(rest) > 0; {
			count := s.fitting(rest, keptPrepared)
			args := rest[:count*s.width]
			rest = rest[len(args):]
			if len(s.lead) > 0 {
				args = slices.Concat(s.lead, args)
			}
			if !yield(s.text(count), args) {
				return
			}
		}
	}
}

// text returns the SQL for so many elements.
func (s *Statement) text(count int) string {
	element := "?"
	if !s.bare {
		element = "(?" + strings.Repeat(",?", s.width-1) + s.literals + ")"
	}
	return s.before + element + strings.Repeat(","+element, count-1) + s.after
}

// fitting returns how many elements from the front of values go into one SQL statement.
func (s *Statement) fitting(values []any, keptPrepared bool) int {
	limit := min(len(values)/s.width, MaxElements)
	if keptPrepared {
		limit = min(limit, maxPreparedElements)
	}
	count := 0
	for size := 0; count < limit && size < maxBytes; count++ {
		size += SizeOf(values[count*s.width : (count+1)*s.width])
	}
	if keptPrepared {
		return 1 << (bits.Len(uint(count)) - 1)
	}
	return count
}

// SizeOf returns the bytes of text and binary data among some values.
func SizeOf(values []any) (size int) {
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
