package gateway

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// enoughDigits is how many digits in a row are as good a word as any.
const enoughDigits = 4

// search finds text in an event's Data in any letter case, and however the
// publisher escaped it: "müller" finds "M\u00fcller". It is not for concurrent use.
type search struct {
	// text is in lower case, and quoted is how it stands inside a JSON string.
	text, quoted []byte
	// word is a part of text that no encoder escapes, so most events need only a quick look.
	word     []byte
	lettered bool
	buffer   []byte
}

func newSearch(text string) *search {
	s := &search{text: bytes.ToLower([]byte(text))}
	quoted, _ := jsontext.AppendQuote(nil, s.text) // It is valid UTF-8.
	s.quoted = quoted[1 : len(quoted)-1]
	if s.word = longestRun(s.text, isDigit); len(s.word) < enoughDigits {
		s.word, s.lettered = longestRun(s.text, func(r rune) bool { return isDigit(r) || r >= 'a' && r <= 'z' }), true
	}
	return s
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func longestRun(text []byte, of func(rune) bool) []byte {
	runs := append(bytes.FieldsFunc(text, func(r rune) bool { return !of(r) }), nil)
	return slices.MaxFunc(runs, func(a, b []byte) int { return len(a) - len(b) })
}

// mayMatch is the quick look.
func (s *search) mayMatch(data []byte) bool {
	if !s.lettered {
		return bytes.Contains(data, s.word)
	}
	// Setting this bit lowers letters and keeps digits. What it does to other bytes does no harm.
	s.buffer = append(append(s.buffer[:0], data...), "       "...)
	for rest := s.buffer; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	return bytes.Contains(s.buffer, s.word)
}

func (s *search) match(data []byte) bool {
	if !s.mayMatch(data) {
		return false
	}
	plain, err := jsontext.AppendFormat(s.buffer[:0], data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	plain = bytes.ToLower(plain)
	return err == nil && (bytes.Contains(plain, s.text) || bytes.Contains(plain, s.quoted)) || bytes.Contains(data, s.text)
}
