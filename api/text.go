package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads r as UTF-8, or as the encoding that its byte order mark names.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// CheckText returns nil for UTF-8 text, and otherwise says what the bytes are instead.
func CheckText(text []byte) error {
	// JSON starts with ASCII, which has zero bytes beside it in UTF-16 and UTF-32.
	wide := bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0
	if utf8.Valid(text) && !wide {
		return nil
	}
	switch kind := http.DetectContentType(text); {
	case kind == "application/x-gzip":
		return errors.New("it is compressed with gzip: unpack it first (the API unpacks a body once, if it has the header Content-Encoding: gzip)")
	case !strings.HasPrefix(kind, "text/") && kind != "application/octet-stream":
		return fmt.Errorf("it is %s, and not JSON text", kind)
	case wide:
		return errors.New("it is UTF-32, or UTF-16 without a byte order mark: convert it to UTF-8")
	case kind == "application/octet-stream":
		return errors.New("it is binary data, and not JSON text")
	}
	valid := 0
	for {
		character, size := utf8.DecodeRune(text[valid:])
		if character == utf8.RuneError && size == 1 {
			break
		}
		valid += size
	}
	return fmt.Errorf("it is not UTF-8 text: byte %d is 0x%X, as in Windows-1252 or Latin-1: convert it to UTF-8", valid, text[valid])
}

// toText returns a request's body as UTF-8, in buffer if that has room. An empty body is {}.
func toText(buffer, body []byte) ([]byte, error) {
	text, _, err := transform.Append(unicode.BOMOverride(transform.Nop), slices.Grow(buffer[:0], len(body)), body)
	if err == nil {
		err = CheckText(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the JSON cannot be read: %w", err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return []byte("{}"), nil
	}
	return text, nil
}
