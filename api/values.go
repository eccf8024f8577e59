package api

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// List is an array of strings. It also reads the object that PHP writes for an
// array with gaps in its keys, such as {"1":"order.created"}.
type List []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (l *List) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, (*[]string)(l))
	}
	*l = List{}
	return eachMember(dec, func(string) error {
		*l = append(*l, "")
		return json.UnmarshalDecode(dec, &(*l)[len(*l)-1])
	})
}

// Headers are a webhook's own request headers. It also reads the [] that PHP
// writes for an empty object, and numbers and booleans as their text.
type Headers map[string]string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (h *Headers) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*h = Headers{}
	if dec.PeekKind() != '{' {
		value, err := dec.ReadValue()
		if err == nil && !IsEmpty(value) {
			err = errors.New(`it must be an object, such as {"X-Shop":"berlin"}`)
		}
		return err
	}
	return eachMember(dec, func(name string) error {
		value, err := dec.ReadToken()
		switch value.Kind() {
		case '{', '[':
			return errors.New("a header's value must be a string")
		case '"', '0', 't', 'f':
			(*h)[name] = value.String()
		}
		return err
	})
}

// eachMember reads an object, and has value read what follows each name.
func eachMember(dec *jsontext.Decoder, value func(name string) error) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := value(name.String()); err != nil {
			return err
		}
	}
}

// IsEmpty reports whether v is one of the ways clients leave an object out:
// nothing, null, or PHP's [].
func IsEmpty(v jsontext.Value) bool {
	switch v.Kind() {
	case jsontext.KindInvalid, 'n':
		return true
	case '[':
		return strings.Trim(string(v), "[] \t\r\n") == "" && strings.Count(string(v), "[") == 1
	default:
		return false
	}
}

// ParseTime reads RFC 3339 and the other spellings that cannot be mistaken: a
// date alone, a space for the T, no seconds, no zone (UTC), and day.month.year.
// The empty string is the zero time.
func ParseTime(text string) (time.Time, error) {
	spelt := strings.ToUpper(strings.TrimSpace(text))
	if spelt == "" {
		return time.Time{}, nil
	}
	if t, ok := parseAnyLayout(spelt); ok {
		return t, nil
	}
	// A + that was not escaped in a query arrives as a space.
	if i := strings.LastIndexByte(spelt, ' '); i > 0 && strings.Contains(spelt[:i], ":") {
		if t, ok := parseAnyLayout(spelt[:i] + "+" + spelt[i+1:]); ok {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time: write it as 2027-01-31T09:30:00Z or 2027-01-31", text)
}

func parseAnyLayout(text string) (time.Time, bool) {
	for _, date := range []string{"2006-01-02", "2.1.2006"} {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", ""} {
			for _, zone := range []string{"Z07:00", "Z0700", ""} {
				if t, err := time.Parse(date+clock+zone, text); err == nil {
					return t.UTC(), true
				}
			}
		}
	}
	return time.Time{}, false
}
