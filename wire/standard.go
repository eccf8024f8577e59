package wire

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

var errStandardSecret = errors.New("the Secret of a standard webhook must be " + secretPrefix +
	" followed by base64: change it, or leave it out to have one generated")

func standard() Format {
	return Format{
		Name: Standard, PausesOnGone: true, Concurrency: 16,
		appendID: appendHex, appendBody: appendStandard, sign: signStandard,
		checkSecret: checkStandardSecret, verify: verifyStandard, parse: parseStandard,
	}
}

func standardKey(secret string) ([]byte, bool) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
	return key, err == nil && len(key) > 0
}

func checkStandardSecret(secret string) error {
	// Go's base64 skips line breaks, which a receiver's library may not.
	if _, ok := standardKey(secret); !ok || !strings.HasPrefix(secret, secretPrefix) || strings.ContainsAny(secret, "\r\n") {
		return errStandardSecret
	}
	return checkLength(secret, maxSecretLength)
}

func appendStandard(dst []byte, m Message) []byte {
	e := m.event()
	dst = append(slices.Grow(dst, singleSize(e)), `{"type":`...)
	return appendTimeAndData(appendString(dst, e.Name), e)
}

func signStandard(r signing, set func(name, value string)) {
	t := strconv.FormatInt(r.now.Unix(), 10)
	set(headerStandardID, r.id)
	set(headerStandardTimestamp, t)
	signatures := make([]byte, 0, 128)
	for _, secret := range r.secrets {
		if key, ok := standardKey(secret); ok {
			signatures = appendStandardSignature(append(signatures, ' '), key, r.id, t, r.body)
		}
	}
	if len(signatures) > 0 {
		set(headerStandardSignature, string(signatures[1:]))
	}
}

func appendStandardSignature(dst, key []byte, id, t string, body []byte) []byte {
	return base64.StdEncoding.AppendEncode(append(dst, "v1,"...), mac(key, id+"."+t+".", body))
}

func verifyStandard(h http.Header, body []byte, secret string, now time.Time) error {
	id, t := h.Get(headerStandardID), h.Get(headerStandardTimestamp)
	if id == "" || t == "" {
		return fmt.Errorf("the %s header needs %s and %s beside it", headerStandardSignature, headerStandardID, headerStandardTimestamp)
	}
	key, ok := standardKey(secret)
	if !ok {
		return fmt.Errorf("the secret cannot verify a standard delivery: it must be %s followed by base64", secretPrefix)
	}
	want := appendStandardSignature(nil, key, id, t, body)
	for signature := range strings.FieldsSeq(h.Get(headerStandardSignature)) {
		if hmac.Equal([]byte(signature), want) {
			return checkTimestamp(t, now)
		}
	}
	return ErrMismatch
}

func parseStandard(h http.Header, body []byte) (Received, error) {
	var envelope struct {
		Type      string
		Timestamp time.Time
		Data      jsontext.Value
	}
	id := h.Get(headerStandardID)
	if id == "" {
		return Received{}, fmt.Errorf("the delivery must have a %s header", headerStandardID)
	}
	isEnvelope := readEnvelope(Standard, body, &envelope) == nil && envelope.Type != "" && envelope.Data.Kind() == '{'
	if !isEnvelope {
		// The template format sends the same headers as standard, but its body can be any JSON.
		return Received{Format: Template, ID: id, Events: []Event{{Data: body}}}, nil
	}
	return Received{ID: id, Events: []Event{{Name: envelope.Type, At: envelope.Timestamp, Data: envelope.Data}}}, nil
}
