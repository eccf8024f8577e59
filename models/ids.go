package models

import (
	"bytes"
	"crypto/rand"
	"database/sql/driver"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Millis is a time as it is stored: Unix milliseconds, and 0 for none.
type Millis int64

// LongAgo is the earliest time that is set.
const LongAgo Millis = 1

// At returns t as it is stored.
func At(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Now returns the present as it is stored.
func Now() Millis { return At(time.Now()) }

// Add returns the time d later.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Time returns m in UTC.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// Optional returns m in UTC, or nil for none.
func (m Millis) Optional() *time.Time {
	if m == 0 {
		return nil
	}
	return new(m.Time())
}

// orNull keeps a time that is not set out of an index.
func (m Millis) orNull() any {
	if m == 0 {
		return nil
	}
	return int64(m)
}

// ID names a delivery, an event, a key or an alert. Its first 48 bits are its
// time, so ids sort by age and inserts append.
type ID [16]byte

// ParseID reads 32 hex digits, with or without a UUID's dashes.
func ParseID(text string) (id ID, ok bool) {
	raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(raw) != len(id) {
		return id, false
	}
	return ID(raw), true
}

// firstID returns the least id of a millisecond.
func firstID(at Millis) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(min(max(at, 0), 1<<48-1))<<16)
	return id
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Compare orders ids as the database does.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// CreatedAt returns when the id was made.
func (id ID) CreatedAt() Millis { return Millis(id.word(0) >> 16) }

// Plus returns an id that sorts just after id, and before any that NewID made later.
func (id ID) Plus(n int) ID {
	binary.BigEndian.PutUint64(id[8:], id.word(8)+uint64(n))
	return id
}

func (id ID) word(offset int) uint64 { return binary.BigEndian.Uint64(id[offset:]) }

// Value implements driver.Valuer.
func (id ID) Value() (driver.Value, error) { return id[:], nil }

// Scan implements sql.Scanner.
func (id *ID) Scan(src any) error {
	raw, ok := src.([]byte)
	if !ok || len(raw) != len(id) {
		return fmt.Errorf("a stored id is %T, not 16 bytes", src)
	}
	*id = ID(raw)
	return nil
}

// eventID spells an event's place in the log, so that finding it needs no index.
func eventID(account, seq int64, at Millis) ID {
	id := firstID(at)
	binary.BigEndian.PutUint64(id[8:], uint64(seq))
	binary.BigEndian.PutUint32(id[6:], uint32(account))
	return id
}

func (id ID) seq() int64 { return int64(id.word(8) & (1<<48 - 1)) }

type idSource struct {
	mu sync.Mutex
	// last is the latest id's millisecond and its 12-bit counter.
	last uint64
}

// NewID returns a version 7 UUID that sorts after all earlier ones of this Store.
func (s *Store) NewID() (id ID) {
	s.ids.mu.Lock()
	s.ids.last = max(s.ids.last+1, uint64(Now())<<12)
	stamp := s.ids.last
	s.ids.mu.Unlock()

	binary.BigEndian.PutUint64(id[:], stamp>>12<<16|0x7000|stamp&0xfff)
	rand.Read(id[8:])
	// The variant's two bits, and a zero so that Plus cannot carry into them.
	id[8] = 0x80 | id[8]&0x1f
	return id
}
