package wire

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// verbatim lets through what is valid JSON and must arrive unchanged: repeated
// names and lone surrogate escapes.
var verbatim = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func appendString(dst []byte, text string) []byte {
	// The only error reports bytes that were replaced for not being UTF-8.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// stringSize bounds what appendString adds.
func stringSize(text string) int {
	size := len(`""`) + len(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			size += len(`\u0000`) - 1
		}
	}
	return size
}

// unquote returns the text of a JSON string, and "" for any other value.
func unquote(value []byte) string {
	if jsontext.Value(value).Kind() != '"' {
		return ""
	}
	// The only error for a valid string reports a lone surrogate that was replaced.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), value)
	return string(text)
}

func appendObject(dst, object []byte) []byte {
	if len(object) == 0 {
		return append(dst, "{}"...)
	}
	return append(dst, object...)
}

// appendTimeAndData ends the envelope of a format that carries one event.
func appendTimeAndData(dst []byte, e Event) []byte {
	dst = append(dst, `,"timestamp":"`...)
	dst = e.At.UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z")
	dst = append(dst, `","data":`...)
	return append(appendObject(dst, e.Data), '}')
}

// singleSize bounds the body of a format that carries one event.
func singleSize(e Event) int {
	const envelope = 128
	return envelope + stringSize(e.Module) + stringSize(e.Name) + len(e.Data)
}

// members yields the name and the value of each top-level member of a valid,
// compact object, both as they are written there.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		dec := jsontext.NewDecoder(bytes.NewBuffer(object), verbatim)
		next := func() []byte {
			value, _ := dec.ReadValue()
			end := int(dec.InputOffset())
			return object[end-len(value) : end]
		}
		if _, err := dec.ReadToken(); err != nil {
			return
		}
		for dec.PeekKind() == '"' {
			if !yield(next(), next()) {
				return
			}
		}
	}
}

// readEnvelope reads a body's outer members, named in any letter case.
func readEnvelope[T any](format string, body []byte, envelope *T) error {
	if jsontext.Value(body).Kind() != '{' {
		return fmt.Errorf("the body is not a %s delivery: it must be a JSON object", format)
	}
	if err := json.Unmarshal(body, envelope, verbatim, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("the body is not a %s delivery: %w", format, err)
	}
	return nil
}
