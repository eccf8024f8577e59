package shape_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/internal/shape"
)

// The reference works on a tree, compares whole dotted paths as text, and does its sums with math/big.

// tree is a JSON value. text is a plain value as it is spelt, or the bracket that opens the value.
type tree struct {
	name, text string
	children   []tree
}

var (
	spelledNames = []string{`"a"`, `"A"`, `"\u0061"`, `"b"`, `"ä"`, `"\u00c4"`, `"a.b"`, `"B.A"`, `"k"`, `"\u212a"`, `"ab"`, `""`}
	pathNames    = []string{"a", "a", "B", "Ä", "k"}
	numbers      = []string{"0", "-0.0", "0e5", "3", "3.0", "30e-1", "0.03E+2", "-3", "-2.5", "10", "0.001", "12345678901234567890", "12345678901234567891"}
	texts        = []string{`""`, `"3"`, `"ab"`, `"\u0061b"`, `"a"`, `"A"`, `"ü\"},"`, `"\u00fc\"},"`, `"\ud800"`}
	plainValues  = slices.Concat(numbers, texts, []string{"true", "false", "null"})
)

func drawTree(t *rapid.T, depth int, text string) tree {
	value := tree{text: text}
	if text != "{" && text != "[" {
		return value
	}
	for range rapid.IntRange(0, 4).Draw(t, "children") {
		childText := rapid.SampledFrom([]string{"", "", "{", "["}).Draw(t, "kind")
		if childText == "" || depth == 0 {
			childText = rapid.SampledFrom(plainValues).Draw(t, "value")
		}
		child := drawTree(t, depth-1, childText)
		if text == "{" {
			child.name = rapid.SampledFrom(spelledNames).Draw(t, "name")
		}
		value.children = append(value.children, child)
	}
	return value
}

var paths = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pathNames), 1, 3), func(names []string) string { return strings.Join(names, ".") })

func (v tree) String() string {
	parts := make([]string, len(v.children))
	for i, child := range v.children {
		parts[i] = strings.TrimPrefix(child.name+":"+child.String(), ":")
	}
	return v.text + strings.Join(parts, ",") + map[string]string{"{": "}", "[": "]"}[v.text]
}

func decoded(quoted string) (text string) {
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		panic(err)
	}
	return text
}

// place is a path in lower case with a dot after each name, so that a prefix of the text is a prefix of the path.
func place(path string) string { return strings.ToLower(path) + "." }

func (v tree) placeOf(child tree, at string) string {
	if v.text == "[" {
		return at
	}
	return at + place(decoded(child.name))
}

func (v tree) kept(at string, only, omit []string) tree {
	result := tree{name: v.name, text: v.text}
	for _, child := range v.children {
		childAt := v.placeOf(child, at)
		covers := func(path string) bool { return strings.HasPrefix(childAt, place(path)) }
		goesOn := func(path string) bool { return strings.HasPrefix(place(path), childAt) }
		isContainer := child.text == "{" || child.text == "["
		wanted := len(only) == 0 || slices.ContainsFunc(only, covers) || isContainer && slices.ContainsFunc(only, goesOn)
		if wanted && !slices.ContainsFunc(omit, covers) {
			result.children = append(result.children, child.kept(childAt, only, omit))
		}
	}
	return result
}

// reached returns the values at a path, and an empty tree wherever the path breaks off.
func (v tree) reached(at, path string) (values []tree) {
	if at == place(path) {
		return []tree{v}
	}
	for _, child := range v.children {
		if childAt := v.placeOf(child, at); strings.HasPrefix(place(path), childAt) {
			values = append(values, child.reached(childAt, path)...)
		}
	}
	if values == nil {
		return []tree{{}}
	}
	return values
}

func flattened(values []tree) (flat []string) {
	for _, v := range values {
		if v.text == "[" && len(v.children) > 0 {
			flat = append(flat, flattened(v.children)...)
		} else {
			flat = append(flat, v.text)
		}
	}
	return flat
}

func compareValues(a, b string) (order int, sameKind bool) {
	x, aIsNumber := new(big.Rat).SetString(a)
	y, bIsNumber := new(big.Rat).SetString(b)
	switch {
	case aIsNumber && bIsNumber:
		return x.Cmp(y), true
	case strings.HasPrefix(a, `"`) && strings.HasPrefix(b, `"`):
		return strings.Compare(decoded(a), decoded(b)), true
	default:
		return 0, a == b || a == "" && b == "null"
	}
}

// drawTest returns what a condition says of one path, and the same as a function of a value's text.
func drawTest(t *rapid.T) (string, func(string) bool) {
	list := rapid.SliceOfN(rapid.SampledFrom(plainValues), 1, 6).Draw(t, "list")
	listed := func(value string) bool {
		return slices.ContainsFunc(list, func(item string) bool {
			order, sameKind := compareValues(value, item)
			return sameKind && order == 0
		})
	}
	bounds := rapid.SampledFrom([][]string{numbers, texts}).Draw(t, "bounds")
	least := rapid.SampledFrom(bounds).Draw(t, "least")
	most := rapid.SampledFrom(bounds).Draw(t, "most")
	if order, _ := compareValues(least, most); order > 0 {
		least, most = most, least
	}
	prefix := rapid.SampledFrom(texts).Draw(t, "prefix")
	exists := rapid.Bool().Draw(t, "exists")
	operators := []struct {
		text   string
		passes func(string) bool
	}{
		{`"Not":[` + strings.Join(list, ",") + `]`, func(value string) bool { return !listed(value) }},
		{`"Min":` + least, func(value string) bool { order, same := compareValues(value, least); return same && order >= 0 }},
		{`"Max":` + most, func(value string) bool { order, same := compareValues(value, most); return same && order <= 0 }},
		{`"Prefix":` + prefix, func(value string) bool {
			return strings.HasPrefix(value, `"`) && strings.HasPrefix(decoded(value), decoded(prefix))
		}},
		{fmt.Sprint(`"Exists":`, exists), func(value string) bool { return (value != "") == exists }},
	}
	chosen := rapid.SliceOfNDistinct(rapid.IntRange(0, len(operators)-1), 0, 2, rapid.ID).Draw(t, "operators")
	if len(chosen) == 0 {
		return "[" + strings.Join(list, ",") + "]", listed
	}
	var parts []string
	for _, i := range chosen {
		parts = append(parts, operators[i].text)
	}
	return "{" + strings.Join(parts, ",") + "}", func(value string) bool {
		return !slices.ContainsFunc(chosen, func(i int) bool { return !operators[i].passes(value) })
	}
}

func TestWhereAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := drawTree(t, 3, "{")
		document := shape.Parse([]byte(data.String()))
		for range 20 {
			var parts []string
			want := true
			for _, path := range rapid.SliceOfNDistinct(paths, 1, 2, place).Draw(t, "paths") {
				text, passes := drawTest(t)
				parts = append(parts, `"`+path+`":`+text)
				want = want && slices.ContainsFunc(flattened(data.reached("", path)), passes)
			}
			where, err := shape.ParseWhere([]byte("{" + strings.Join(parts, ",") + "}"))
			if err != nil || where.Holds(document) != want {
				t.Fatalf("%s on %s: want %t, error %v", parts, data, want, err)
			}
		}
	})
}

func TestNumbersAndStringsCompareAsInTheReference(t *testing.T) {
	t.Parallel()
	for _, value := range plainValues {
		document := shape.Parse([]byte(`{"a":` + value + `}`))
		for _, bound := range slices.Concat(numbers, texts) {
			order, sameKind := compareValues(value, bound)
			for form, want := range map[string]bool{`%s`: order == 0, `{"Min":%s}`: order >= 0, `{"Max":%s}`: order <= 0} {
				where, err := shape.ParseWhere(fmt.Appendf(nil, `{"a":`+form+`}`, bound))
				if err != nil || where.Holds(document) != (want && sameKind) {
					t.Errorf("%s on %s is wrong, error %v", where, value, err)
				}
			}
		}
	}
}

func TestFieldsAndValuesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := drawTree(t, 3, "{")
		document := shape.Parse([]byte(data.String()))
		for range 20 {
			only := rapid.SliceOfN(paths, 0, 3).Draw(t, "only")
			omit := rapid.SliceOfN(paths, 0, 3).Draw(t, "omit")
			fields := newFields(t, only, omit)
			if got, want := string(fields.Apply(document)), data.kept("", only, omit).String(); got != want {
				t.Fatalf("only %q, omit %q of %s\n got %s\nwant %s", only, omit, data, got, want)
			}
			for _, path := range fields.Only.Paths() {
				var want []string
				for _, value := range data.reached("", path.String()) {
					if value.text != "" {
						want = append(want, value.String())
					}
				}
				if got := document.Values(path); fmt.Sprintf("%s", got) != fmt.Sprintf("%s", want) {
					t.Fatalf("%s of %s: got %s, want %s", path, data, got, want)
				}
			}
		}
	})
}
