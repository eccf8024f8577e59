package api

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/spelling"
)

// Members returns the names of the JSON members of a request or an answer.
func Members[T any]() []string { return membersOf(reflect.TypeFor[T]()) }

func membersOf(t reflect.Type) []string {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for field := range t.Fields() {
		if field.Anonymous {
			names = append(names, membersOf(field.Type)...)
			continue
		}
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, cmp.Or(tagged, field.Name))
	}
	// A field that shadows the last field of an embedded struct has been listed twice in a row, but is one member.
	return slices.Compact(names)
}

// unknownMembers returns the names in a valid JSON object that are not among the known
// ones. A known one that stands twice is an error, since only its last value would count.
func unknownMembers(object []byte, known []string) ([]string, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), lenient)
	if len(known) == 0 || dec.PeekKind() != '{' {
		return nil, nil
	}
	foldedKnown := folded(known)
	seen := make([]bool, len(known))
	var unknown []string
	err := eachMember(dec, func(name string) error {
		switch i := slices.Index(foldedKnown, spelling.Fold(name)); {
		case i < 0:
			unknown = append(unknown, name)
		case seen[i]:
			return givenTwice(known[i])
		default:
			seen[i] = true
		}
		return dec.SkipValue()
	})
	return unknown, err
}

func folded(names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = spelling.Fold(name)
	}
	return all
}

func givenTwice(place string) error { return fmt.Errorf("%s is given twice: give it once", place) }

// unknownMember explains the member at a place, with the spelling that it probably should have.
func unknownMember(place, name string, known []string) error {
	if meant, near := spelling.Meant(name, known); near {
		return fmt.Errorf("%s is an unknown member: did you mean %s?", place, meant)
	}
	return fmt.Errorf("%s is an unknown member: the members are %s", place, strings.Join(known, ", "))
}

// refuseEmptyStrings refuses a body with a member that is "", as an unset variable in a script produces. Such a member would otherwise count
// as left out, so that a filter would match everything, or a password would silently stay unchanged.
func refuseEmptyStrings(object []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), lenient)
	if dec.PeekKind() != '{' {
		return nil
	}
	return eachMember(dec, func(name string) error {
		value, err := dec.ReadValue()
		if string(value) == `""` {
			return fmt.Errorf("%s: it is empty: give it a value, or leave the member out", name)
		}
		return err
	})
}
