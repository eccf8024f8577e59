package chunk

import (
	"encoding/binary"
	"errors"
)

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
		var b Bundled
		copy(b.ID[:], list.bytes(int64(len(b.ID))))
		b.Size = int(list.number())
		var position int64
		for left := list.number(); left > 0 && !list.damaged; left-- {
			position += list.number()
			b.Positions = append(b.Positions, position)
		}
		all = append(all, b)
	}
	if list.damaged || len(all) == 0 {
		return nil, errors.New("its list of deliveries cannot be read")
	}
	return all, nil
}
