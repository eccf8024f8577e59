package stencil

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/shape"
	"github.com/waggle/waggle/wire"
)

// Limit returns how large a body may be that is made from Data of this size. It does not depend
// on the template, so that a delivery's size still bounds its body after the template has changed.
func Limit(dataBytes int) int { return 2*MaxBytes + 2*dataBytes }

// Append appends the body for an event. id is that of its delivery. The only error is for a body past the Limit.
func (t *Template) Append(body []byte, id string, e wire.Event) ([]byte, error) {
	limit := Limit(len(e.Data))
	document := shape.Parse(e.Data)
	start := len(body)
	for _, part := range t.parts {
		body = append(body, part.literal...)
		if p := part.placeholder; p != nil {
			body = p.appendValues(body, p.values(id, e, document))
		}
		if len(body)-start > limit {
			return nil, fmt.Errorf("the template makes more than %d bytes of this event, which is twice its Data and 32 KiB: name large values less often", limit)
		}
	}
	return body, nil
}

// values returns the JSON text of what the placeholder stands for. A path through an array may have several.
func (p *placeholder) values(id string, e wire.Event, document *shape.Document) [][]byte {
	var text string
	switch p.name {
	case eventName:
		text = e.Name
	case moduleName:
		text = e.Module
	case timeName:
		text = e.At.UTC().Format("2006-01-02T15:04:05.000Z")
	case idName:
		text = id
	case dataName:
		return [][]byte{e.Data}
	default:
		return document.Values(p.path)
	}
	return [][]byte{appendQuoted(nil, []byte(text))}
}

func (p *placeholder) appendValues(body []byte, values [][]byte) []byte {
	switch {
	case !p.alone:
		return appendAsText(body, values)
	case len(values) == 0 || len(values[0]) == 0:
		return append(body, `""`...)
	case len(values) == 1:
		return append(body, values[0]...)
	}
	separator := byte('[')
	for _, value := range values {
		body = append(body, separator)
		body = append(body, value...)
		separator = ','
	}
	return append(body, ']')
}

// appendAsText writes values inside a JSON string, with commas between them.
func appendAsText(body []byte, values [][]byte) []byte {
	start := len(body)
	for _, value := range values {
		kind := jsontext.Value(value).Kind()
		if len(value) == 0 || kind == 'n' {
			continue
		}
		if len(body) > start {
			body = append(body, ", "...)
		}
		if kind == '"' {
			// It is escaped already.
			body = append(body, value[1:len(value)-1]...)
		} else {
			body = appendEscaped(body, value)
		}
	}
	return body
}

func appendQuoted(dst, text []byte) []byte {
	// The only error reports bytes that were replaced for not being UTF-8.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// appendEscaped writes text as it stands inside a JSON string.
func appendEscaped(dst, text []byte) []byte {
	quoted := appendQuoted(nil, text)
	return append(dst, quoted[1:len(quoted)-1]...)
}
