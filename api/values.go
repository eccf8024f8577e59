package api

import (
	"errors"
	"strings"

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
		if _, repeated := (*h)[name]; repeated {
			return errors.New("the header is given twice: join its values with a comma")
		}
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

// eachMember reads an object and calls value with the name of each member. The callback must read that member's value from dec.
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
