package wire

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

func bpnext() Format {
	return Format{
		Name: BpNexT, Concurrency: 16,
		appendID: appendHex, appendBody: appendBpNexT, sign: signBpNexT,
		checkSecret: func(secret string) error { return checkLength(secret, maxSecretLength) },
		verify:      verifyBpNexT, parse: parseBpNexT,
	}
}

// Direct returns the format of direct sends: bpnext with no envelope and no
// event. The event's Data, which may be any JSON value, is the whole body.
func Direct() Format {
	f := bpnext()
	f.appendBody = func(dst []byte, m Message) []byte { return appendObject(dst, m.event().Data) }
	f.sign = signDirect
	return f
}

func appendBpNexT(dst []byte, m Message) []byte {
	e := m.event()
	dst = append(slices.Grow(dst, singleSize(e)), `{"id":"`...)
	dst = append(appendHex(dst, m.ID), `","module":`...)
	dst = append(appendString(dst, e.Module), `,"event":`...)
	return appendTimeAndData(appendString(dst, e.Name), e)
}

func signBpNexT(r signing, set func(name, value string)) {
	set(headerBpNexTEvent, headerText(r.event.Name))
	signDirect(r, set)
}

func signDirect(r signing, set func(name, value string)) {
	set(headerBpNexTID, r.id)
	set(headerBpNexTModule, headerText(r.event.Module))
	if len(r.secrets) > 0 {
		t := strconv.FormatInt(r.now.Unix(), 10)
		set(headerBpNexTSignature, "t="+t+",v1="+hex.EncodeToString(macBpNexT(r.secrets[0], t, r.body)))
	}
}

func macBpNexT(secret, t string, body []byte) []byte {
	return mac([]byte(secret), t+".", body)
}

func verifyBpNexT(h http.Header, body []byte, secret string, now time.Time) error {
	header := h.Get(headerBpNexTSignature)
	if header == "" {
		return ErrUnsigned
	}
	var t string
	var signatures []string
	for part := range strings.SplitSeq(header, ",") {
		switch key, value, _ := strings.Cut(strings.TrimSpace(part), "="); key {
		case "t":
			t = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	if t == "" || len(signatures) == 0 {
		return fmt.Errorf("the %s header must be t=<unix seconds>,v1=<64 hex digits>", headerBpNexTSignature)
	}
	want := macBpNexT(secret, t, body)
	if !slices.ContainsFunc(signatures, func(signature string) bool { return equalHex(signature, want) }) {
		return ErrMismatch
	}
	return checkTimestamp(t, now)
}

func parseBpNexT(h http.Header, body []byte) (Received, error) {
	if h.Get(headerBpNexTEvent) == "" {
		send := Event{Module: h.Get(headerBpNexTModule), Data: body}
		return Received{ID: h.Get(headerBpNexTID), Events: []Event{send}}, nil
	}
	var envelope struct {
		ID, Module, Event string
		Timestamp         time.Time
		Data              jsontext.Value
	}
	if err := readEnvelope(BpNexT, body, &envelope); err != nil {
		return Received{}, err
	}
	if envelope.ID == "" || envelope.Event == "" || envelope.Data.Kind() != '{' {
		return Received{}, errors.New("the delivery must have an id, an event, and an object as its data")
	}
	event := Event{Name: envelope.Event, Module: envelope.Module, At: envelope.Timestamp, Data: envelope.Data}
	return Received{ID: envelope.ID, Events: []Event{event}}, nil
}
