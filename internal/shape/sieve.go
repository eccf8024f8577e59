package shape

import (
	"bytes"
	"slices"
)

const (
	// maxClues is the most searches of the text that are still much quicker than parsing it.
	maxClues = 32
	// maxClueBytes keeps a long number from having too many spellings.
	maxClueBytes = 8
)

// Sieve decides a Where for very many events of which few match. It parses only those that have a
// clue: a piece of text that every spelling of a wanted value contains. It never changes.
type Sieve struct {
	where *Where
	// clues has one list for each path whose wanted values all have clues. Data can match only if it contains a clue from every list.
	clues [][][]byte
}

// Sieve prepares a condition for a search.
func (w *Where) Sieve() *Sieve {
	s := &Sieve{where: w}
	for i := 0; w != nil && i < len(w.tests); i++ {
		if clues := cluesOf(w.tests[i].oneOf); len(clues) > 0 && len(clues) <= maxClues {
			s.clues = append(s.clues, clues)
		}
	}
	return s
}

// Holds is Where.Holds for Data that is not parsed yet.
func (s *Sieve) Holds(data []byte) bool {
	has := func(clue []byte) bool { return bytes.Contains(data, clue) }
	for _, clues := range s.clues {
		if !slices.ContainsFunc(clues, has) && !MayEscapeAlphanumerics(data) {
			return false
		}
	}
	return s.where.Holds(Parse(data))
}

// cluesOf returns the clues for some values, or nil if one of them has none.
func cluesOf(values []scalar) [][]byte {
	var clues [][]byte
	for _, value := range values {
		word := longestWord(value.text)
		switch {
		case len(word) > 0:
			clues = append(clues, word)
		case value.kind == '0' && value.number.sign != 0:
			// In any spelling of a number, its significant digits are consecutive, apart from at most one decimal point between them.
			digits := value.number.digits[:min(len(value.number.digits), maxClueBytes)]
			clues = append(clues, digits)
			for point := 1; point < len(digits); point++ {
				clues = append(clues, slices.Concat(digits[:point], []byte("."), digits[point:]))
			}
		default:
			return nil
		}
	}
	return clues
}

// longestWord returns the longest run of ASCII letters and digits in a text.
func longestWord(text []byte) []byte {
	var longest []byte
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return longest
}

func isAlphanumeric(r rune) bool {
	return r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// MayEscapeAlphanumerics reports whether data has an escape from \u0030 to \u007f, which could hide a letter or a digit from a search of its bytes.
func MayEscapeAlphanumerics(data []byte) bool {
	for {
		_, after, found := bytes.Cut(data, []byte(`\u00`))
		if !found || len(after) == 0 {
			return false
		}
		if after[0] >= '3' && after[0] <= '7' {
			return true
		}
		data = after
	}
}
