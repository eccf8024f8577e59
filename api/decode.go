package api

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/spelling"
)

// lenient reads JSON as real clients write it. Repeated names and lone
// surrogate escapes are valid JSON and must pass through Data; bytes that are
// not UTF-8 are refused before parsing.
var lenient = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
)

// strict refuses unknown members too, so that a misspelt one cannot go unnoticed.
var strict = json.JoinOptions(lenient, json.RejectUnknownMembers(true))

// anyTime reads a member named Until as ParseUntil does, and other times as ParseTime does.
var anyTime = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, t *time.Time) error {
	var text *string
	if err := json.UnmarshalDecode(dec, &text); err != nil || text == nil {
		return err
	}
	// An empty string usually comes from an unset variable in a script. Read as "no bound", it would widen a retry or a replay to everything.
	if strings.TrimSpace(*text) == "" {
		return errors.New("it is empty: give a time, or leave the member out")
	}
	named, err := parsePeriod(*text, time.UTC)
	*t = named.Since
	if strings.EqualFold(dec.StackPointer().LastToken(), "Until") {
		*t = named.Until
	}
	if err == nil && t.IsZero() {
		return errUnsetTime
	}
	return err
}))

// Decode reads a request body into v. An empty body is {}. The error is fit to
// show to the caller.
func Decode[T any](body []byte, v *T) error {
	_, err := decode(body, v, json.JoinOptions(strict, anyTime))
	return err
}

// DecodeForeign is Decode for requests from Billbee's clients. It ignores unknown members and returns their names, but refuses a name that
// looks like a misspelling of a known one.
func DecodeForeign[T any](body []byte, v *T) (ignored []string, err error) {
	ignored, err = decode(body, v, lenient)
	known := Members[T]()
	for _, name := range ignored {
		if _, near := spelling.Meant(name, known); near {
			return nil, unknownMember(name, name, known)
		}
	}
	return ignored, err
}

// DecodeEdited is Decode for the body of a PUT, which may be an Answer that the caller has read and edited. The members that only an
// Answer has cannot be set. They are returned, so that the caller can check which object the body describes.
func DecodeEdited[Answer, T any](body []byte, v *T) (sentBack Answer, err error) {
	others, err := decode(body, v, json.JoinOptions(lenient, anyTime))
	if err != nil || len(others) == 0 {
		return sentBack, err
	}
	reported := folded(Members[Answer]())
	for _, name := range others {
		if !slices.Contains(reported, spelling.Fold(name)) {
			return sentBack, unknownMember(fmt.Sprintf("%.60s", name), name, Members[T]())
		}
	}
	_, err = decode(body, &sentBack, json.JoinOptions(lenient, anyTime))
	return sentBack, err
}

func decode[T any](body []byte, v *T, opts json.Options) (unknown []string, err error) {
	text, err := toText(nil, body)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, v, opts); err != nil {
		return nil, explain(err)
	}
	switch any(v).(type) {
	case *DeliveryFilter, *AllDeliveriesFilter, *AccountSettings:
		if err := refuseEmptyStrings(text); err != nil {
			return nil, err
		}
	}
	return unknownMembers(text, Members[T]())
}

// explain rewords a decoding error for someone who sees the JSON and not the Go types.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrTooManyEvents) {
		return ErrTooManyEvents
	}
	if worded, ok := errors.AsType[wordedError](err); ok {
		return worded.error
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d, in %s: %w", syntax.ByteOffset, place(syntax.JSONPointer), syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return fmt.Errorf("invalid JSON: %w", err)
	case errors.Is(semantic.Err, json.ErrUnknownName):
		return unknownMember(place(semantic.JSONPointer), semantic.JSONPointer.LastToken(), membersOf(semantic.GoType))
	case semantic.Err == nil, errors.Is(semantic.Err, strconv.ErrSyntax), errors.Is(semantic.Err, strconv.ErrRange):
		return fmt.Errorf("%s must be %s", place(semantic.JSONPointer), kindOf(semantic.GoType))
	default:
		return fmt.Errorf("%s: %w", place(semantic.JSONPointer), semantic.Err)
	}
}

// place spells the pointer /3/Data as [3].Data.
func place(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if path.Len() > 100 {
			path.WriteString("…")
			break
		}
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			fmt.Fprintf(&path, ".%.60s", token)
		}
	}
	if path.Len() == 0 {
		return "the body"
	}
	return strings.TrimPrefix(path.String(), ".")
}

func kindOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
