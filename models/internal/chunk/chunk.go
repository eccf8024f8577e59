// Package chunk is the stored form of neighbouring events. A row for each event
// would cost the database more than all else together.
//
// A chunk is two columns, so that its events can be listed without their Data:
//
//	heads: the version, a checksum of the data, the entries, and a checksum of the heads
//	data:  the events' Data, one after another, compressed with S2
//
// An entry is an event's offset, size, name and module. Numbers are unsigned
// varints, text is its length and its bytes, and checksums are CRC-32C. The heads
// of version 1 are the entries alone.
//
// The package also has the other stored lists: a delivery's positions, a bundle of deliveries, and a log's latest tallies.
package chunk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"sync"
	"unique"

	"github.com/klauspost/compress/s2"
)

const (
	// MaxEvents is how many positions of a log one chunk may span.
	MaxEvents = 256
	// MaxBytes bounds the Data of a chunk, unless it has only one event.
	MaxBytes = 64 << 10

	version = 2
	// versionBase is added to the stored version. The heads of version 1 have no
	// version, and begin with an offset below MaxEvents, so the two cannot be confused.
	versionBase  = MaxEvents
	checksumSize = 4
	// maxDecodedBytes keeps a damaged length from being allocated. No event is that large.
	maxDecodedBytes = 64 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Entry is one event of a chunk.
type Entry struct {
	// Offset is the event's position in its log, less that of the chunk's first.
	Offset       int64
	Name, Module string
	// Size is the length of Data, which is nil where only the heads were read.
	Size int
	Data []byte
}

// scratch is the memory that compressing one chunk needs.
type scratch struct{ plain, compressed []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Data returns the column data. It depends only on the entries' Data, so it can
// be made before the events have their positions.
func Data(entries iter.Seq[Entry]) []byte {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.plain = s.plain[:0]
	for entry := range entries {
		s.plain = append(s.plain, entry.Data...)
	}
	s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], s.plain)
	return slices.Clone(s.compressed)
}

// Heads returns the column heads, for the entries and what [Data] made of them.
func Heads(entries iter.Seq[Entry], data []byte) []byte {
	heads := binary.AppendUvarint(make([]byte, 0, 64), versionBase+version)
	heads = appendChecksum(heads, data)
	for entry := range entries {
		heads = binary.AppendUvarint(heads, uint64(entry.Offset))
		heads = binary.AppendUvarint(heads, uint64(entry.Size))
		heads = appendText(heads, entry.Name)
		heads = appendText(heads, entry.Module)
	}
	return appendChecksum(heads, heads)
}

// Read calls visit with each entry of a chunk. With data nil, the entries have no
// Data. Otherwise their Data is in buffer, if that has room. Every error means
// that the chunk is damaged, or of a version that this program does not know.
func Read(heads, data, buffer []byte, visit func(Entry)) error {
	entries, err := checkedEntries(heads, data)
	if err != nil {
		return err
	}
	var plain []byte
	if data != nil {
		if plain, err = decompress(data, buffer); err != nil {
			return fmt.Errorf("its data cannot be decompressed: %w", err)
		}
	}
	var entry Entry
	for list := (reader{rest: entries}); len(list.rest) > 0; {
		entry.Offset = list.number()
		entry.Size = int(list.number())
		entry.Name = intern(entry.Name, list.text())
		entry.Module = intern(entry.Module, list.text())
		if list.damaged || entry.Offset >= MaxEvents || data != nil && entry.Size > len(plain) {
			return errors.New("its list of events cannot be read")
		}
		entry.Data = nil
		if data != nil && entry.Size > 0 {
			entry.Data = plain[:entry.Size:entry.Size]
			plain = plain[entry.Size:]
		}
		visit(entry)
	}
	if len(plain) > 0 {
		return errors.New("it has data that belongs to no event")
	}
	return nil
}

// checkedEntries verifies the checksums, and returns the part of the heads that is entries.
func checkedEntries(heads, data []byte) ([]byte, error) {
	start := reader{rest: heads}
	stored := start.number() - versionBase
	switch {
	case start.damaged:
		return nil, errors.New("its list of events cannot be read")
	case stored < 0:
		return heads, nil
	case stored != version:
		return nil, fmt.Errorf("it has the unknown version %d", stored)
	case len(start.rest) < 2*checksumSize || !hasChecksum(heads[len(heads)-checksumSize:], heads[:len(heads)-checksumSize]):
		return nil, errors.New("the checksum of its list of events is wrong")
	case data != nil && !hasChecksum(start.rest, data):
		return nil, errors.New("the checksum of its data is wrong")
	}
	return start.rest[checksumSize : len(start.rest)-checksumSize], nil
}

func decompress(data, buffer []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(data); err == nil && size > maxDecodedBytes {
		return nil, s2.ErrTooLarge
	}
	return s2.Decode(buffer, data)
}

func appendChecksum(dst, of []byte) []byte {
	return binary.BigEndian.AppendUint32(dst, crc32.Checksum(of, castagnoli))
}

// hasChecksum reports whether stored begins with the checksum of some bytes.
func hasChecksum(stored, of []byte) bool {
	return binary.BigEndian.Uint32(stored) == crc32.Checksum(of, castagnoli)
}

// intern returns text as a shared string. A log has few different names, so this saves an allocation for each event.
func intern(previous string, text []byte) string {
	if previous == string(text) {
		return previous
	}
	return unique.Make(string(text)).Value()
}
