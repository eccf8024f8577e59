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

// eventID builds an event's id from its time, account and position, so that finding the event needs no index.
func eventID(account, seq int64, at Millis) ID {
	id := firstID(at)
	binary.BigEndian.PutUint64(id[8:], uint64(seq))
	binary.BigEndian.PutUint32(id[6:], uint32(account))
	return id
}

func (id ID) seq() int64 { return int64(id.word(8) & (1<<48 - 1)) }

// IDSource makes ids that sort in the order of their making.
type IDSource struct {
	mu sync.Mutex
	// last is the latest id's millisecond and its 12-bit counter.
	last uint64
}

// NewID returns a version 7 UUID that sorts after all earlier ones of this Store, unless the clock was set back.
func (s *Store) NewID() ID {
	var random [8]byte
	rand.Read(random[:])
	return s.ids.Next(Now(), random)
}

// Next returns the id for a time.
func (s *IDSource) Next(now Millis, random [8]byte) (id ID) {
	s.mu.Lock()
	if Millis(s.last>>12) > now.Add(time.Second) {
		// The clock was set back. Ids show their time to users, so they follow the clock instead of counting on from a wrong time.
		s.last = 0
	}
	s.last = max(s.last+1, uint64(now)<<12)
	stamp := s.last
	s.mu.Unlock()

	binary.BigEndian.PutUint64(id[:], stamp>>12<<16|0x7000|stamp&0xfff)
	copy(id[8:], random[:])
	// Set the UUID's two variant bits, and clear the next bit so that Plus cannot carry into them.
	id[8] = 0x80 | id[8]&0x1f
	return id
}
