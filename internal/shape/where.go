package shape

import (
	"bytes"
	"cmp"
	"slices"
)

// Where is a condition on an event's Data. A nil Where always holds.
type Where struct {
	text  []byte
	tests []test
}

// test is the part of a Where for one path. A single value must meet all of its operators.
type test struct {
	path Path
	// oneOf and noneOf are sorted.
	oneOf, noneOf       []scalar
	least, most, prefix *scalar
	exists              *bool
}

// scalar is a value in the form in which it is compared.
type scalar struct {
	// kind is '0' for a number, and else the value's first byte. No condition names an
	// object or an array, so those equal nothing.
	kind   byte
	text   []byte
	number number
}

// newScalar reads a valid JSON value. It may use buffer for a number's digits.
func newScalar(value, buffer []byte) scalar {
	switch kind := value[0]; kind {
	case '"':
		return scalar{kind: kind, text: unquote(value)}
	case 't', 'f', 'n', '{', '[':
		return scalar{kind: kind}
	default:
		return scalar{kind: '0', number: parseNumber(value, buffer)}
	}
}

func (s scalar) compare(other scalar) int {
	switch {
	case s.kind != other.kind:
		return cmp.Compare(s.kind, other.kind)
	case s.kind == '0':
		return s.number.compare(other.number)
	default:
		return bytes.Compare(s.text, other.text)
	}
}

// Holds reports whether the document meets the test of every path. Where a path goes through an array, one matching element is enough.
func (w *Where) Holds(d *Document) bool {
	if w == nil {
		return true
	}
	if len(d.nodes) == 0 {
		return false
	}
	for i := range w.tests {
		t := &w.tests[i]
		if !d.anyAt(0, t.path.names, func(index int32) bool { return t.passesNode(d, index) }) {
			return false
		}
	}
	return true
}

// passesNode tests the value at the end of a path, or if that is an array, its elements.
func (t *test) passesNode(d *Document, index int32) bool {
	if index == missing {
		// Publishers differ in whether they write null or leave a member out, so only Exists tells the two apart.
		return t.passes(scalar{kind: 'n'}, false)
	}
	end := d.nodes[index].next
	if d.opener(index) != '[' || end == index+1 {
		var digits [32]byte
		return t.passes(newScalar(d.value(index), digits[:]), true)
	}
	for element := index + 1; element < end; element = d.nodes[element].next {
		if t.passesNode(d, element) {
			return true
		}
	}
	return false
}

func (t *test) passes(value scalar, exists bool) bool {
	switch {
	case t.exists != nil && *t.exists != exists:
		return false
	case t.oneOf != nil && !contains(t.oneOf, value), contains(t.noneOf, value):
		return false
	case t.least != nil && (value.kind != t.least.kind || value.compare(*t.least) < 0):
		return false
	case t.most != nil && (value.kind != t.most.kind || value.compare(*t.most) > 0):
		return false
	default:
		return t.prefix == nil || value.kind == '"' && bytes.HasPrefix(value.text, t.prefix.text)
	}
}

func contains(sorted []scalar, value scalar) bool {
	_, found := slices.BinarySearchFunc(sorted, value, scalar.compare)
	return found
}

// Paths returns the paths that the condition looks at.
func (w *Where) Paths() []Path {
	if w == nil {
		return nil
	}
	paths := make([]Path, len(w.tests))
	for i := range w.tests {
		paths[i] = w.tests[i].path
	}
	return paths
}

// String returns the condition as it was written, without white space. For nil that is {}.
func (w *Where) String() string {
	if w == nil {
		return "{}"
	}
	return string(w.text)
}

// Equal reports whether two conditions are written alike.
func (w *Where) Equal(other *Where) bool { return w == other || w.String() == other.String() }

// MarshalJSON implements json.Marshaler.
func (w *Where) MarshalJSON() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalJSON implements json.Unmarshaler, for a condition that was stored.
func (w *Where) UnmarshalJSON(text []byte) error {
	parsed, err := ParseWhere(text)
	if err != nil {
		return err
	}
	*w = *cmp.Or(parsed, &Where{text: []byte("{}")})
	return nil
}
