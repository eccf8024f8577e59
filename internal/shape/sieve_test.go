package shape_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/internal/shape"
)

// spellDigits writes the number with these digits, times a hundred, in one of its many ways.
func spellDigits(t *rapid.T, digits string) string {
	point := rapid.IntRange(0, len(digits)).Draw(t, "point")
	zeros := strings.Repeat("0", rapid.IntRange(1, 2).Draw(t, "zeros"))
	switch point {
	case 0:
		return fmt.Sprintf("0.%s%se%d", zeros, digits, len(zeros)+len(digits)+2)
	case len(digits):
		return digits + "00"
	default:
		return fmt.Sprintf("%s.%s%sE+%d", digits[:point], digits[point:], zeros, len(digits)-point+2)
	}
}

func spellWithEscapes(t *rapid.T, text string) string {
	var spelled strings.Builder
	for _, r := range text {
		if rapid.IntRange(0, 5).Draw(t, "escape") == 0 {
			fmt.Fprintf(&spelled, `\u%04x`, r)
		} else {
			spelled.WriteRune(r)
		}
	}
	return `"` + spelled.String() + `"`
}

func TestSieveFindsEverySpellingAndNothingElse(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spell := spellDigits
		value := rapid.StringMatching(`[1-9][0-9]{0,11}`).Draw(t, "digits")
		if rapid.Bool().Draw(t, "text") {
			spell = spellWithEscapes
			value = rapid.StringMatching(`[a-cZ0-2ü@./ ]{0,9}`).Draw(t, "value")
		}
		where, err := shape.ParseWhere([]byte(`{"Customer.Id":[98765.5,` + spell(t, value) + `]}`))
		if err != nil {
			t.Fatal(err)
		}
		spelled := spell(t, value)
		if !where.Sieve().Holds([]byte(`{"customer":{"id":` + spelled + `}}`)) {
			t.Fatalf("%s misses %s", where, spelled)
		}
		if where.Sieve().Holds([]byte(`{"Zip":` + spelled + `}`)) {
			t.Fatalf("%s takes another member", where)
		}
	})
}
