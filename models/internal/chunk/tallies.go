package chunk

import (
	"encoding/binary"
	"errors"
)

// Tally counts the events of one name in one block of a log, and has the size of the largest.
type Tally struct {
	Block           int64
	Name            string
	Events, Largest int64
}

// AppendTally appends a tally to a list. Its numbers must not be negative.
func AppendTally(dst []byte, t Tally) []byte {
	for _, number := range []int64{t.Block, t.Events, t.Largest} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	return appendText(dst, t.Name)
}

// ReadTallies reads what [AppendTally] wrote. An error means that it is damaged.
func ReadTallies(stored []byte) ([]Tally, error) {
	var all []Tally
	list := reader{rest: stored}
	for len(list.rest) > 0 {
		var t Tally
		t.Block = list.number()
		t.Events = list.number()
		t.Largest = list.number()
		t.Name = string(list.text())
		all = append(all, t)
	}
	if list.damaged {
		return nil, errors.New("its latest tallies cannot be read")
	}
	return all, nil
}
