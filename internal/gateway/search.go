package gateway

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/shape"
)

// enoughDigits is how many digits in a row are rare enough to look for without the letters around them.
const enoughDigits = 4

// search finds text in an event's Data in any letter case, and however the
// publisher escaped it: "müller" finds "M\u00fcller". It is not for concurrent use.
type search struct {
	// spellings are the ways in which the text can stand in Data, in lower case.
	spellings [][]byte
	// word is a part of the text that encoders seldom escape. Most events lack it, and need no closer look.
	word []byte
	// lettered is set if word may have letters, whose case must then be ignored.
	lettered bool
	buffer   []byte
}

func newSearch(text string) *search {
	lower := fold([]byte(text))
	s := &search{spellings: spellingsOf(lower), word: longestRun(lower, isDigit)}
	if len(s.word) < enoughDigits {
		s.word = longestRun(lower, func(r rune) bool { return isDigit(r) || r >= 'a' && r <= 'z' })
		s.lettered = true
	}
	return s
}

// fold puts text in lower case. Going through upper case also joins the letters that have two small forms, such as σ and ς, or i and ı.
func fold(text []byte) []byte { return bytes.ToLower(bytes.ToUpper(text)) }

// spellingsOf returns a text as it is, as it stands inside a JSON string, and as a piece of compact JSON.
func spellingsOf(text []byte) [][]byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // It is valid UTF-8.
	spellings := [][]byte{text, quoted[1 : len(quoted)-1]}
	if bytes.ContainsRune(text, '"') {
		// The console shows Data indented, but it is stored compact, so copied text needs its
		// indentation removed. The text may begin inside a JSON string or outside, so both are tried.
		spellings = append(spellings, withoutIndent(text, false), withoutIndent(text, true))
	}
	return slices.CompactFunc(spellings, bytes.Equal)
}

// withoutIndent removes from a piece of JSON the spaces that stand outside its strings and next to its punctuation.
func withoutIndent(piece []byte, inString bool) []byte {
	var compact []byte
	escaped := false
	for i, c := range piece {
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			inString = !inString
		case c == ' ' && !inString && nextToPunctuation(compact, piece[i:]):
			continue
		}
		compact = append(compact, c)
	}
	return compact
}

func nextToPunctuation(before, after []byte) bool {
	after = bytes.TrimLeft(after, " ")
	return len(before) > 0 && strings.IndexByte("{[:,", before[len(before)-1]) >= 0 ||
		len(after) > 0 && strings.IndexByte("}]:,", after[0]) >= 0
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func longestRun(text []byte, of func(rune) bool) []byte {
	runs := append(bytes.FieldsFunc(text, func(r rune) bool { return !of(r) }), nil)
	return slices.MaxFunc(runs, func(a, b []byte) int { return len(a) - len(b) })
}

// hasWord is a quick test that rules out most Data before match looks more closely.
func (s *search) hasWord(data []byte) bool {
	if !s.lettered {
		return bytes.Contains(data, s.word)
	}
	// Setting the bit 0x20 turns letters into lower case and leaves digits alone, eight bytes at a time. Changing
	// other bytes can only cause a false hit, which match rules out. The seven spaces fill up the last group of eight.
	s.buffer = append(s.buffer[:0], data...)
	s.buffer = append(s.buffer, "       "...)
	for rest := s.buffer; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	return bytes.Contains(s.buffer, s.word)
}

// turkishIs are the spellings of the letters outside ASCII that fold to i.
var turkishIs = [][]byte{[]byte("İ"), []byte("ı"), []byte(`\u0130`), []byte(`\u0131`)}

// mayHideWord reports whether data may have the word in a spelling that hasWord does not see: with an escaped letter or digit, or a Turkish i.
func (s *search) mayHideWord(data []byte) bool {
	has := func(letter []byte) bool { return bytes.Contains(data, letter) }
	return bytes.ContainsRune(s.word, 'i') && slices.ContainsFunc(turkishIs, has) || shape.MayEscapeAlphanumerics(data)
}

func (s *search) match(data []byte) bool {
	if !s.hasWord(data) && !s.mayHideWord(data) {
		return false
	}
	if s.foundIn(data) {
		return true
	}
	// Formatting replaces the escapes that JSON does not need by their characters.
	plain, err := jsontext.AppendFormat(s.buffer[:0], data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return err == nil && !bytes.Equal(plain, data) && s.foundIn(plain)
}

func (s *search) foundIn(data []byte) bool {
	lower := fold(data)
	return slices.ContainsFunc(s.spellings, func(spelling []byte) bool { return bytes.Contains(lower, spelling) })
}
