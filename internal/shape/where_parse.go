package shape

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseWhere checks a condition as a user wrote it. It returns nil for one that asks
// nothing: no text, null, {}, or the [] that PHP writes for {}.
func ParseWhere(text []byte) (*Where, error) {
	compact := jsontext.Value(bytes.Clone(bytes.TrimSpace(text)))
	if len(compact) == 0 {
		return nil, nil
	}
	if err := compact.Compact(); err != nil {
		return nil, errors.New(`it is not valid JSON: write an object, such as {"State":[3,4]}`)
	}
	switch string(compact) {
	case "null", "{}", "[]":
		return nil, nil
	}
	if compact.Kind() != '{' {
		return nil, errors.New(`it must be an object of paths, such as {"State":[3,4]}`)
	}
	d := Parse(compact)
	members := d.children(0)
	if len(members) > MaxPaths {
		return nil, tooManyPaths(len(members))
	}
	w := &Where{text: compact}
	for _, member := range members {
		path, err := ParsePath(d.name(member))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(w.tests, func(t test) bool { return slices.Equal(t.path.names, path.names) }) {
			return nil, fmt.Errorf("the path %.60q is given twice: put its operators into one object", path)
		}
		t := test{path: path}
		if err := t.read(d, member); err != nil {
			return nil, fmt.Errorf("%.60s: %w", path, err)
		}
		w.tests = append(w.tests, t)
	}
	return w, nil
}

func tooManyPaths(count int) error {
	return fmt.Errorf("it has %d paths, and the limit is %d", count, MaxPaths)
}

// children returns the members of an object or the elements of an array.
func (d *Document) children(index int32) []int32 {
	var children []int32
	for child := index + 1; child < d.nodes[index].next; child = d.nodes[child].next {
		children = append(children, child)
	}
	return children
}

func (d *Document) name(member int32) string {
	n := &d.nodes[member]
	return string(unquote(d.text[n.nameStart:n.nameEnd]))
}

// read takes what a condition says of one path: a value, a list, or an object of operators.
func (t *test) read(d *Document, index int32) (err error) {
	if d.opener(index) != '{' {
		t.oneOf, err = readList(d, index)
		return err
	}
	operators := d.children(index)
	if len(operators) == 0 {
		return errors.New("the object is empty: give it Not, Min, Max, Prefix or Exists")
	}
	seen := map[string]bool{}
	for _, member := range operators {
		operator := strings.ToLower(d.name(member))
		if seen[operator] {
			return fmt.Errorf("%s is given twice: give it once", d.name(member))
		}
		seen[operator] = true
		if err := t.readOperator(d, member, operator); err != nil {
			return err
		}
	}
	return t.checkBounds()
}

//nolint:staticcheck // The errors start with the name Min.
func (t *test) checkBounds() error {
	switch {
	case t.least == nil || t.most == nil:
		return nil
	case t.least.kind != t.most.kind:
		return errors.New("Min and Max must both be numbers, or both be strings")
	case t.least.compare(*t.most) > 0:
		return errors.New("Min is above Max, so no event could meet the condition")
	}
	return nil
}

func (t *test) readOperator(d *Document, member int32, operator string) (err error) {
	switch operator {
	case "not":
		t.noneOf, err = readList(d, member)
	case "min":
		t.least, err = readOperand(d, member, `0"`, "a number or a string")
	case "max":
		t.most, err = readOperand(d, member, `0"`, "a number or a string")
	case "prefix":
		t.prefix, err = readOperand(d, member, `"`, "a string")
	case "exists":
		_, err = readOperand(d, member, "tf", "true or false")
		t.exists = new(d.opener(member) == 't')
	default:
		err = fmt.Errorf("%.60q is an unknown operator: use Not, Min, Max, Prefix or Exists, and dots in the path for a member inside", d.name(member))
	}
	return err
}

// readOperand reads the value of an operator that takes one of some kinds.
func readOperand(d *Document, member int32, kinds, wanted string) (*scalar, error) {
	value, err := readScalar(d, member)
	if strings.IndexByte(kinds, value.kind) < 0 {
		return nil, fmt.Errorf("%s must be %s", d.name(member), wanted)
	}
	return &value, err
}

// readList reads a value or an array of values, and sorts them.
func readList(d *Document, index int32) ([]scalar, error) {
	elements := []int32{index}
	if d.opener(index) == '[' {
		elements = d.children(index)
	}
	if len(elements) == 0 {
		return nil, errors.New("the list is empty: give it a value, or leave the path out")
	}
	if len(elements) > MaxValues {
		return nil, fmt.Errorf("it has %d values, and the limit is %d", len(elements), MaxValues)
	}
	list := make([]scalar, len(elements))
	for i, element := range elements {
		value, err := readScalar(d, element)
		if err != nil {
			return nil, err
		}
		list[i] = value
	}
	slices.SortFunc(list, scalar.compare)
	return list, nil
}

func readScalar(d *Document, index int32) (scalar, error) {
	value := newScalar(d.value(index), nil)
	if value.kind == '{' || value.kind == '[' {
		return value, errors.New("a value must be a string, a number, true, false or null")
	}
	if exponent := value.number.exponent; exponent > maxConditionExponent || exponent < -maxConditionExponent {
		return value, errors.New("the number's exponent is too large")
	}
	return value, nil
}
