package gateway

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// minLiteral is the shortest run of digits that is worth the database's looking for.
const minLiteral = 3

// search finds text in an event's Data in any letter case, and however the
// publisher escaped it: "müller" finds "M\u00fcller". It is not for concurrent use.
type search struct {
	// text is in lower case, and quoted is how it stands inside a JSON string.
	text, quoted []byte
	// word is a part of text that no encoder escapes, so most events need only a quick look.
	word   []byte
	buffer []byte
}

func newSearch(text string) *search {
	s := &search{text: bytes.ToLower([]byte(text))}
	quoted, _ := jsontext.AppendQuote(nil, s.text) // It is valid UTF-8.
	s.quoted = quoted[1 : len(quoted)-1]
	s.word = longestRun(s.text, func(r rune) bool { return isDigit(r) || r >= 'a' && r <= 'z' })
	return s
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func longestRun(text []byte, of func(rune) bool) []byte {
	runs := append(bytes.FieldsFunc(text, func(r rune) bool { return !of(r) }), nil)
	return slices.MaxFunc(runs, func(a, b []byte) int { return len(a) - len(b) })
}

// Literal implements models.TextMatcher.
func (s *search) Literal() []byte {
	if digits := longestRun(s.text, isDigit); len(digits) >= minLiteral {
		return digits
	}
	return nil
}

// Match implements models.TextMatcher.
func (s *search) Match(data []byte) bool {
	// Setting this bit lowers letters and keeps digits. What it does to other bytes does no harm.
	s.buffer = append(s.buffer[:0], data...)
	for i := range s.buffer {
		s.buffer[i] |= 0x20
	}
	if !bytes.Contains(s.buffer, s.word) {
		return false
	}
	plain, err := jsontext.AppendFormat(s.buffer[:0], data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	plain = bytes.ToLower(plain)
	return err == nil && (bytes.Contains(plain, s.text) || bytes.Contains(plain, s.quoted)) || bytes.Contains(data, s.text)
}
