package models

import "encoding/binary"

// Columns that hold lists are made of numbers, as unsigned varints, and of
// fields, each of which is its length and its bytes.

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// appendSeqs writes rising positions, each as its distance from the one before.
func appendSeqs(dst []byte, seqs []int64) []byte {
	var previous int64
	for _, seq := range seqs {
		dst, previous = binary.AppendUvarint(dst, uint64(seq-previous)), seq
	}
	return dst
}

// reader reads such a column. Once it is damaged, it is at its end.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) number() int64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 || value > Endless {
		r.rest, r.damaged = nil, true
		return 0
	}
	r.rest = r.rest[n:]
	return int64(value)
}

func (r *reader) field() []byte {
	length := r.number()
	if length > int64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return nil
	}
	field := r.rest[:length]
	r.rest = r.rest[length:]
	return field
}

// seqs reads what appendSeqs wrote, to the end.
func (r *reader) seqs() (seqs []int64) {
	for seq := int64(0); len(r.rest) > 0; {
		seq += r.number()
		seqs = append(seqs, seq)
	}
	return seqs
}
