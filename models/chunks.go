package models

import (
	"database/sql"
	"fmt"
	"slices"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

const chunkColumns = "account_id, last_seq, first_seq, created_at, heads, data"

// A query selects one of these as the column data, to read or to skip the events' Data.
const (
	withData    = "data"
	withoutData = "NULL"
)

// chunk is a row of the table events. It has neighbouring events of one commit, which therefore share their time. It covers the positions
// from first to last, though retention may have removed some of those events. last is its key, and never changes.
type chunk struct {
	first, last int64
	events      []Event
	// bytes is the size of the events' Data. data is that Data compressed, or nil until it has been.
	bytes int
	data  []byte
}

// fill adds an event to the last of some chunks, or to a new one.
func fill(chunks []chunk, e Event) []chunk {
	if len(chunks) == 0 || !chunks[len(chunks)-1].hasRoom(e) {
		chunks = append(chunks, chunk{first: e.Seq})
	}
	c := &chunks[len(chunks)-1]
	c.last = e.Seq
	c.events = append(c.events, e)
	c.bytes += e.Size
	return chunks
}

func (c *chunk) hasRoom(e Event) bool {
	return c.data == nil && len(c.events) < chunkformat.MaxEvents && c.bytes+e.Size <= chunkformat.MaxBytes
}

// entries yields the chunk's events as they are stored.
func (c *chunk) entries(yield func(chunkformat.Entry) bool) {
	for i := range c.events {
		e := &c.events[i]
		if !yield(chunkformat.Entry{Offset: e.Seq - c.first, Name: e.Name, Module: e.Module, Size: e.Size, Data: e.Data}) {
			return
		}
	}
}

func (c *chunk) compress() { c.data = chunkformat.Data(c.entries) }

// values returns the chunk's values in the order of chunkColumns.
func (c *chunk) values(account int64) []any {
	if c.data == nil {
		c.compress()
	}
	return []any{account, c.last, c.first, int64(c.events[0].CreatedAt), chunkformat.Heads(c.entries, c.data), c.data}
}

// read fills the chunk from its stored columns. It puts the events' Data into buffer if that has room.
func (c *chunk) read(at Millis, heads, data, buffer []byte) error {
	c.events = make([]Event, 0, min(max(c.last-c.first+1, 0), chunkformat.MaxEvents))
	err := chunkformat.Read(heads, data, buffer, func(e chunkformat.Entry) {
		c.events = append(c.events, Event{Seq: c.first + e.Offset, CreatedAt: at, Name: e.Name, Module: e.Module, Size: e.Size, Data: e.Data})
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w: the chunk of the events %d to %d: %w", ErrDamaged, c.first, c.last, err)
	case len(c.events) == 0 || c.events[len(c.events)-1].Seq > c.last:
		return fmt.Errorf("%w: the chunk of the events %d to %d does not list them", ErrDamaged, c.first, c.last)
	}
	return nil
}

// chunks queries the chunks of an account that overlap the stretch.
func (s stretch) chunks(db *gorm.DB, account int64) *gorm.DB {
	return db.Table("events").Where("account_id = ? AND last_seq > ? AND last_seq < ? AND first_seq <= ?", account, s.after, s.upTo+chunkformat.MaxEvents, s.upTo)
}

// inOrder queries the chunks that overlap the stretch, oldest first. If each chunk has only
// one event, the limit keeps the database from reading the 256 rows after the stretch.
func (s stretch) inOrder(db *gorm.DB, account int64) *gorm.DB {
	return s.chunks(db, account).Order("last_seq").Limit(int(min(s.upTo-s.after, 1<<30)))
}

// trim returns those of some events, sorted by position, that are in the stretch.
func (s stretch) trim(events []Event) []Event {
	from := func(after int64) int {
		i, _ := slices.BinarySearchFunc(events, after+1, func(e Event, seq int64) int { return int(e.Seq - seq) })
		return i
	}
	return events[from(s.after):from(max(s.upTo, s.after))]
}

func scanChunks(query *gorm.DB, data string, visit func(chunk)) error {
	return scanChunksInto(nil, query, data, visit)
}

// scanChunksInto is like scanChunks, but decompresses every chunk
// into the same buffer. So visit must copy any Data that it keeps.
func scanChunksInto(buffer []byte, query *gorm.DB, data string, visit func(chunk)) error {
	return scan(query.Select("first_seq, last_seq, created_at, heads, "+data), func(rows *sql.Rows) error {
		var c chunk
		var at int64
		var heads, packed sql.RawBytes
		if err := rows.Scan(&c.first, &c.last, &at, &heads, &packed); err != nil {
			return err
		}
		if data == withData && packed == nil {
			// A driver may give nil for an empty value, which must not pass for a read without Data.
			packed = sql.RawBytes{}
		}
		if err := c.read(Millis(at), heads, packed, buffer); err != nil {
			return err
		}
		visit(c)
		return nil
	})
}

// rewrite passes the stored events of each chunk in a stretch through change. A chunk left with none is removed.
func (t *txn) rewrite(account int64, part stretch, change func([]Event) []Event) error {
	var chunks []chunk
	if err := scanChunks(part.inOrder(t.db, account), withData, func(c chunk) { chunks = append(chunks, c) }); err != nil {
		return err
	}
	rows := sqlbatch.Into("REPLACE", "events", chunkColumns)
	var emptied []int64
	for _, c := range chunks {
		before := slices.Clone(c.events)
		c.events = change(c.events)
		switch {
		case len(c.events) == 0:
			emptied = append(emptied, c.last)
		case !slices.EqualFunc(before, c.events, func(a, b Event) bool { return a.Size == b.Size }):
			rows.Add(c.values(account)...)
		}
	}
	if err := t.tx.Write(&rows); err != nil {
		return err
	}
	return remove(t, "DELETE FROM events WHERE account_id = ? AND last_seq IN (…)", account, emptied)
}
