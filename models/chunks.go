package models

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unique"

	"github.com/klauspost/compress/s2"
	"gorm.io/gorm"
)

// A row of the table events is a chunk: neighbouring events of one commit, and so of one time.
// A row for each event would cost the database more than all else together.
//
//	heads: for each event its position less first_seq, its size, its name and its module
//	data:  the events' Data, one after another, compressed with S2
const (
	maxChunkEvents = 256
	// maxChunkBytes is passed only by a chunk of one event.
	maxChunkBytes = 64 << 10
	chunkColumns  = "account_id, last_seq, first_seq, created_at, heads, data"
)

// What a query reads in the place of the column data.
const (
	withData    = "data"
	withoutData = "NULL"
)

// chunk has the events that are left of those from first to last. Its key, last, never changes.
type chunk struct {
	first, last int64
	events      []Event
	// bytes is the size of the events' Data, and data that compressed if it has been.
	bytes int
	data  []byte
}

// fill adds an event to the last of some chunks, or to a new one.
func fill(chunks []chunk, e Event) []chunk {
	n := len(chunks) - 1
	if n < 0 || chunks[n].data != nil || len(chunks[n].events) == maxChunkEvents || chunks[n].bytes+e.Size > maxChunkBytes {
		return append(chunks, chunk{first: e.Seq, last: e.Seq, events: []Event{e}, bytes: e.Size})
	}
	c := &chunks[n]
	c.last, c.events, c.bytes = e.Seq, append(c.events, e), c.bytes+e.Size
	return chunks
}

// packer compresses chunks, and keeps the buffers for that.
type packer struct{ buffers sync.Pool }

func (p *packer) compress(c *chunk) {
	buffers, _ := p.buffers.Get().(*[2][]byte)
	if buffers == nil {
		buffers = new([2][]byte)
	}
	defer p.buffers.Put(buffers)
	plain := buffers[0][:0]
	for i := range c.events {
		plain = append(plain, c.events[i].Data...)
	}
	packed := s2.Encode(buffers[1][:cap(buffers[1])], plain)
	c.data, *buffers = slices.Clone(packed), [2][]byte{plain, packed}
}

func (p *packer) row(account int64, c chunk) []any {
	if c.data == nil {
		p.compress(&c)
	}
	heads := make([]byte, 0, 32*len(c.events))
	for i := range c.events {
		e := &c.events[i]
		heads = binary.AppendUvarint(binary.AppendUvarint(heads, uint64(e.Seq-c.first)), uint64(e.Size))
		heads = appendField(appendField(heads, e.Name), e.Module)
	}
	return []any{account, c.last, c.first, int64(c.events[0].CreatedAt), heads, c.data}
}

// unpack puts the events' Data into buffer if that has room.
func (c *chunk) unpack(at Millis, heads, packed, buffer []byte) (err error) {
	var plain []byte
	if len(packed) > 0 {
		if plain, err = s2.Decode(buffer, packed); err != nil {
			return err
		}
	}
	var e Event
	c.events = make([]Event, 0, min(max(c.last-c.first+1, 0), maxChunkEvents))
	for r := (reader{rest: heads}); len(r.rest) > 0; {
		e.CreatedAt, e.Seq, e.Size = at, c.first+r.number(), int(r.number())
		e.Name, e.Module, e.Data = intern(e.Name, r.field()), intern(e.Module, r.field()), nil
		if r.damaged || len(packed) > 0 && e.Size > len(plain) {
			return errors.New("its list of events is damaged")
		}
		if len(packed) > 0 && e.Size > 0 {
			e.Data, plain = plain[:e.Size:e.Size], plain[e.Size:]
		}
		c.events = append(c.events, e)
	}
	return nil
}

func intern(previous string, text []byte) string {
	if previous == string(text) {
		return previous
	}
	return unique.Make(string(text)).Value()
}

// chunks queries the chunks of an account that overlap the stretch.
func (s stretch) chunks(db *gorm.DB, account int64) *gorm.DB {
	return db.Table("events").Where("account_id = ? AND last_seq > ? AND last_seq < ? AND first_seq <= ?", account, s.after, s.upTo+maxChunkEvents, s.upTo)
}

// inOrder is chunks, oldest first. Its limit spares the look beyond a stretch of single events.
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

// scanChunksInto is scanChunks for a visit that copies what it keeps, so that all chunks can share a buffer.
func scanChunksInto(buffer []byte, query *gorm.DB, data string, visit func(chunk)) error {
	return scan(query.Select("first_seq, last_seq, created_at, heads, "+data), func(rows *sql.Rows) error {
		var c chunk
		var at int64
		var heads, packed sql.RawBytes
		if err := rows.Scan(&c.first, &c.last, &at, &heads, &packed); err != nil {
			return err
		}
		if err := c.unpack(Millis(at), heads, packed, buffer); err != nil {
			return fmt.Errorf("read the events up to %d: %w", c.last, err)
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
	rows := into("REPLACE", "events", chunkColumns)
	var emptied []int64
	for _, c := range chunks {
		before := slices.Clone(c.events)
		c.events = change(c.events)
		switch {
		case len(c.events) == 0:
			emptied = append(emptied, c.last)
		case !slices.EqualFunc(before, c.events, func(a, b Event) bool { return a.Size == b.Size }):
			rows.add(t.store.packer.row(account, c)...)
		}
	}
	return errors.Join(t.exec(&rows), remove(t, "DELETE FROM events WHERE account_id = ? AND last_seq IN (…)", account, emptied))
}
