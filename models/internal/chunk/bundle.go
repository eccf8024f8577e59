package chunk

import (
	"encoding/binary"
	"errors"
)

var errBundle = errors.New("its list of new deliveries cannot be read")

// Bundled is one of the deliveries that are stored together until each has a row of its own.
type Bundled struct {
	ID   [16]byte
	Size int
	// Positions are those of its events, rising.
	Positions []int64
}

// AppendBundled appends a delivery to a bundle: its id, its size, the number of its positions, and then the positions.
func AppendBundled(dst []byte, b Bundled) []byte {
	dst = append(dst, b.ID[:]...)
	dst = binary.AppendUvarint(dst, uint64(b.Size))
	dst = binary.AppendUvarint(dst, uint64(len(b.Positions)))
	return AppendPositions(dst, b.Positions)
}

// ReadBundle reads what [AppendBundled] wrote. An error means that it is damaged.
func ReadBundle(stored []byte) ([]Bundled, error) {
	var all []Bundled
	list := reader{rest: stored}
	for len(list.rest) > 0 {
		all = append(all, list.bundled(nil))
	}
	if list.damaged {
		return nil, errBundle
	}
	return all, nil
}

// BundleWithout returns a bundle without the deliveries that have these ids. An error means that it is damaged.
func BundleWithout(stored []byte, ids map[[16]byte]bool) ([]byte, error) {
	kept := make([]byte, 0, len(stored))
	var b Bundled
	list := reader{rest: stored}
	for len(list.rest) > 0 {
		b = list.bundled(b.Positions[:0])
		if !ids[b.ID] {
			kept = AppendBundled(kept, b)
		}
	}
	if list.damaged {
		return nil, errBundle
	}
	return kept, nil
}

// bundled reads one delivery, and appends its positions to the given slice.
func (r *reader) bundled(positions []int64) (b Bundled) {
	copy(b.ID[:], r.bytes(int64(len(b.ID))))
	b.Size = int(r.number())
	var position int64
	for left := r.number(); left > 0 && !r.damaged; left-- {
		position += r.number()
		positions = append(positions, position)
	}
	b.Positions = positions
	return b
}
