package wire

import (
	"cmp"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Tolerance is how far a signed timestamp may be from the receiver's clock.
const Tolerance = 5 * time.Minute

// The errors of Verify that a receiver may want to tell apart.
var (
	ErrUnsigned = errors.New("the request is not signed: it has no " +
		headerBillbeeSignature + ", " + headerBpNexTSignature + " or " + headerStandardSignature + " header")
	ErrMismatch = errors.New("the signature does not match: the secret is another, or the body was changed on its way")
	ErrStale    = errors.New("the signature's timestamp is more than 5 minutes from now: a clock is wrong, or the request is a replay")
)

// Received is a delivery as its receiver reads it.
type Received struct {
	Format string
	// ID is the same on every attempt. The signature covers it, except in a direct send.
	ID string
	// Attempt and Properties come only with billbee.
	Attempt    int
	Properties []byte
	// Events has, for a direct send or a template, one event with no Name and the body as Data.
	Events []Event
}

// formatOf picks a request's format. Verify and Parse must agree on it, or a
// body could be verified as one format and read as another.
func formatOf(h http.Header) (Format, bool) {
	switch {
	case h.Get(headerBillbeeSignature) != "":
		return billbee(), true
	case h.Get(headerBpNexTSignature) != "":
		return bpnext(), true
	case h.Get(headerStandardSignature) != "":
		return standard(), true
	default:
		return bpnext(), h.Get(headerBpNexTID) != ""
	}
}

// Verify checks a request's signature against the body as it arrived. It returns
// the format that the headers show, even when the check fails.
func Verify(h http.Header, body []byte, secret string, now time.Time) (format string, err error) {
	f, ok := formatOf(h)
	switch {
	case !ok:
		return "", ErrUnsigned
	case secret == "":
		return f.Name, errors.New("there is no secret to verify the signature with")
	default:
		return f.Name, f.verify(h, body, secret, now)
	}
}

// Parse reads a delivery, and does not verify it. The JSON it returns is compact
// and otherwise unchanged, and shares no memory with body.
func Parse(h http.Header, body []byte) (Received, error) {
	f, ok := formatOf(h)
	if !ok {
		return Received{}, ErrUnsigned
	}
	text, err := compactText(body)
	if err != nil {
		return Received{}, err
	}
	received, err := f.parse(h, text)
	received.Format = cmp.Or(received.Format, f.Name)
	return received, err
}

// compactText returns a copy of a body as compact JSON in UTF-8.
func compactText(body []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("the body is not UTF-8 text")
	}
	if err := (*jsontext.Value)(&text).Compact(); err != nil {
		return nil, fmt.Errorf("the body is not JSON: %w", err)
	}
	return text, nil
}

// equalHex compares in constant time, and takes hex digits in either case.
func equalHex(signature string, want []byte) bool {
	got, err := hex.DecodeString(signature)
	return err == nil && hmac.Equal(got, want)
}

func checkTimestamp(text string, now time.Time) error {
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errors.New("the signature's timestamp must be a number of Unix seconds")
	}
	if seconds < now.Add(-Tolerance).Unix() || seconds > now.Add(Tolerance).Unix() {
		return ErrStale
	}
	return nil
}
