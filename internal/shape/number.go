package shape

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// maxConditionExponent bounds the exponent of a number in a condition. The exponent of a number in an event is capped at maxExponent,
	// which is so much larger that the cap cannot change the result of a comparison.
	maxConditionExponent = 1e9
	maxExponent          = 1e15
)

// number is a JSON number, exactly: sign × 0.digits × 10^exponent. Equal numbers have equal fields.
type number struct {
	sign int
	// digits neither begins nor ends with 0.
	digits   []byte
	exponent int64
}

// parseNumber reads a valid JSON number. It uses buffer for the digits if they fit.
func parseNumber(text, buffer []byte) number {
	sign := 1
	if text[0] == '-' {
		sign = -1
		text = text[1:]
	}
	var exponent int64
	if e := slices.IndexFunc(text, func(c byte) bool { return c == 'e' || c == 'E' }); e >= 0 {
		exponent = parseExponent(text[e+1:])
		text = text[:e]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	buffer = append(buffer[:0], whole...)
	buffer = append(buffer, fraction...)
	digits := bytes.TrimLeft(buffer, "0")
	if len(digits) == 0 {
		return number{}
	}
	exponent += int64(len(digits) - len(fraction))
	return number{sign: sign, digits: bytes.TrimRight(digits, "0"), exponent: exponent}
}

func parseExponent(text []byte) int64 {
	var exponent int64
	for _, digit := range bytes.TrimLeft(text, "+-") {
		exponent = min(exponent*10+int64(digit-'0'), maxExponent)
	}
	if text[0] == '-' {
		return -exponent
	}
	return exponent
}

func (n number) compare(other number) int {
	if n.sign != other.sign {
		return cmp.Compare(n.sign, other.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.exponent, other.exponent), bytes.Compare(n.digits, other.digits))
}
