package upload

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/spelling"
)

// records finds the records of an input: its outermost objects, or those at a path inside
// them. It steps through the arrays and objects on the way, so that none is ever held whole.
type records struct {
	source  *source
	decoder *jsontext.Decoder
	// path has the names of the members that lead to the records.
	path []string
	// entered counts the objects that are open. Each is searched for one name of the path.
	entered int
	// found is set once the whole path has been found in the outermost open object.
	found bool
}

// splitPath reads the value of --each. A dot alone is the empty path.
func splitPath(each string) []string {
	each = strings.TrimSuffix(strings.TrimSpace(each), "[]") // In jq's syntax the same path is .Data[].
	return strings.FieldsFunc(each, func(c rune) bool { return c == '.' })
}

// next returns the next record, or io.EOF after the last.
func (r *records) next() (jsontext.Value, error) {
	for {
		container, tokens := r.decoder.StackIndex(r.decoder.StackDepth())
		var err error
		switch kind := r.decoder.PeekKind(); {
		case kind == '}':
			err = r.leaveObject()
		case container == '{' && tokens%2 == 0:
			err = r.readName()
		case kind == ']', kind == '[' && container != '[':
			_, err = r.decoder.ReadToken()
		case kind == '{' && r.entered < len(r.path):
			r.entered++
			_, err = r.decoder.ReadToken()
		default:
			return r.decoder.ReadValue()
		}
		if err != nil {
			return nil, err
		}
		r.source.advance(r.decoder.InputOffset())
	}
}

// readName reads a member's name, and skips its value unless the path leads there.
func (r *records) readName() error {
	name, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	if !strings.EqualFold(name.String(), r.path[r.entered-1]) {
		return r.decoder.SkipValue()
	}
	if r.entered == len(r.path) {
		r.found = true
	}
	return nil
}

func (r *records) leaveObject() error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	r.entered--
	if r.entered > 0 {
		return nil
	}
	if !r.found {
		return missingPathError(strings.Join(r.path, "."))
	}
	r.found = false
	return nil
}

type missingPathError string

func (e missingPathError) Error() string {
	return fmt.Sprintf("the object that ends here has no member %q, which --each names", string(e))
}

var (
	// aboutThePage matches the folded names of members that APIs put around a list of records.
	aboutThePage = regexp.MustCompile(`^(meta(data)?|links|object|url|success|ok|status|offset|limit|size|cursor|hasmore|` +
		`(total)?(count|items|results|records|rows)?|(next|prev|previous|current|per|total|last)?(page|pagi\w+|pages|cursor|link|token)?(size|token|info|number)?|error\w*|@odata\..*)$`)
	// paging matches the names of members that only a page would have, and never a record.
	paging = regexp.MustCompile(`^(paging|pagination|pageinfo)$`)
)

// pageOf reports whether an object looks like a page of an API's list, and returns the member that holds the records. Beside its array, a page
// has only members that describe the page, which tells it from a record such as an order with its items.
func pageOf(object jsontext.Value) (member string, isPage bool) {
	var members map[string]jsontext.Value
	if json.Unmarshal(object, &members, api.Verbatim()) != nil {
		return "", false
	}
	hasPaging, hasFields := false, false
	for _, name := range slices.Sorted(maps.Keys(members)) {
		folded := spelling.Fold(name)
		switch {
		case holdsRecords(members[name]) && folded != "links" && folded != "errors" && member == "":
			member = name
		case paging.MatchString(folded):
			hasPaging = true
		case !aboutThePage.MatchString(folded):
			hasFields = true
		}
	}
	if member == "" || api.IsEmpty(members[member]) {
		return member, member != "" && hasPaging
	}
	return member, hasPaging || !hasFields
}

// holdsRecords reports whether a value is an array that is empty or starts with an object.
func holdsRecords(value jsontext.Value) bool {
	return value.Kind() == '[' && (api.IsEmpty(value) || value[1:].Kind() == '{')
}
