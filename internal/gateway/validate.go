package gateway

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
)

const (
	// maxLineBytes is the longest name, label, module or key.
	maxLineBytes = api.MaxIdempotencyKeyBytes
	maxNameBytes = 100
	maxURLBytes  = 8 << 10
)

// checkLine refuses text that is unfit for a header, a log line or a key column.
func checkLine(text string) error {
	switch {
	case len(text) > maxLineBytes:
		return invalid("it is longer than %d bytes", maxLineBytes)
	case strings.ContainsFunc(text, unicode.IsControl):
		return invalid("it holds a line break or another control character")
	case !utf8.ValidString(text):
		return invalid("it is not UTF-8 text")
	default:
		return nil
	}
}

// checkName checks the name of an event type, a secret or a source, which must already be in lower case.
func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" || strings.Trim(name, ".") == "" {
		return invalid("%.110q is not a name: use 1 to %d letters from a to z, digits, dots, _ and -", name, maxNameBytes)
	}
	return nil
}

func checkRange[N int | float64](n, least, most N) error {
	if n >= least && n <= most {
		return nil
	}
	return invalid("%v is not between %v and %v", n, least, most)
}

// checkURL refuses a URL that is too long, malformed, or known without a lookup to be forbidden.
func (g *Gateway) checkURL(raw string) error {
	if len(raw) > maxURLBytes {
		return invalid("it is longer than %d bytes", maxURLBytes)
	}
	u, err := egress.ParseURL(raw)
	if err != nil {
		return err
	}
	return g.parts.Egress.Check(u)
}

// compactObject is compact for what must be an object.
func compactObject(value jsontext.Value) (jsontext.Value, error) {
	if value.Kind() != '{' {
		return nil, invalid(`it must be a JSON object, such as {"OrderNumber":"10001"}`)
	}
	return compact(value)
}

// optionalObject compacts a JSON object that may be left out. It returns {} for nothing, null and PHP's [].
func optionalObject(value jsontext.Value) (string, error) {
	if api.IsEmpty(value) {
		return "{}", nil
	}
	if !value.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return "", invalid("it is not valid JSON")
	}
	object, err := compactObject(value)
	return string(object), err
}

// compact takes the white space between the tokens out of valid JSON, changes nothing else, and checks the limits.
func compact(value jsontext.Value) (jsontext.Value, error) {
	depth, spaced := measure(value)
	if depth > api.MaxDataDepth {
		return nil, invalid("it is nested %d levels deep, and the limit is %d", depth, api.MaxDataDepth)
	}
	if spaced {
		if err := value.Compact(); err != nil {
			return nil, err
		}
		// The cache counts an event by its length, so the event must not keep the longer array alive.
		value = value.Clone()
	}
	if len(value) > api.MaxDataBytes {
		return nil, Refuse(TooLarge, "it has %d bytes, and the limit is 1 MiB", len(value))
	}
	return value, nil
}

// measure returns how deep valid JSON is nested, and whether it has white space
// between its tokens. Parsing each event a second time for that would cost a bulk publish
// more than 5% of its CPU.
func measure(value []byte) (deepest int, spaced bool) {
	depth := 0
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case '"':
			for i++; i < len(value) && value[i] != '"'; i++ {
				if value[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case ' ', '\t', '\r', '\n':
			spaced = true
		}
	}
	return deepest, spaced
}
