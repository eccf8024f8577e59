package chunk

import (
	"encoding/binary"
	"errors"
)

// maxNumber is beyond any position or size, and leaves room to add without overflow.
const maxNumber = 1 << 48

// AppendPositions writes rising positions of a log, each as its distance from the one before.
func AppendPositions(dst []byte, positions []int64) []byte {
	var previous int64
	for _, position := range positions {
		dst = binary.AppendUvarint(dst, uint64(position-previous))
		previous = position
	}
	return dst
}

// ReadPositions reads what [AppendPositions] wrote. An error means that it is damaged.
func ReadPositions(stored []byte) ([]int64, error) {
	var positions []int64
	var position int64
	list := reader{rest: stored}
	for len(list.rest) > 0 {
		position += list.number()
		positions = append(positions, position)
	}
	if list.damaged {
		return nil, errors.New("its list of positions cannot be read")
	}
	return positions, nil
}

func appendText(dst []byte, text string) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(text)))
	return append(dst, text...)
}

// reader takes numbers and texts from the front of a column. When it meets
// damage it skips to the end, so that its caller needs to check only once.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) number() int64 {
	value, length := binary.Uvarint(r.rest)
	if length <= 0 || value > maxNumber {
		*r = reader{damaged: true}
		return 0
	}
	r.rest = r.rest[length:]
	return int64(value)
}

func (r *reader) text() []byte { return r.bytes(r.number()) }

func (r *reader) bytes(length int64) []byte {
	if length > int64(len(r.rest)) {
		*r = reader{damaged: true}
		return nil
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}
