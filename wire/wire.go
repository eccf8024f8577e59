// Package wire builds, signs, verifies and reads what a receiver gets, in each
// of waggle's formats. It does no input or output.
package wire

import (
	"encoding/hex"
	"net/http"
	"time"
)

// The names of the formats.
const (
	Billbee  = "billbee"
	BpNexT   = "bpnext"
	Standard = "standard"
)

// Event is one published event.
type Event struct {
	Name, Module string
	At           time.Time
	// Data is a valid, compact JSON object. It is nil once the event is erased:
	// billbee then leaves the Notification out, and the other formats send {}.
	Data []byte
	// Plain is set if Data is known to have no member named Action, as IsPlain reports. Setting it is optional, and saves searching Data again
	// for each request that carries the event.
	Plain bool
}

// Message is one attempt of a delivery.
type Message struct {
	ID      [16]byte
	Attempt int
	// Properties is a compact JSON object, or empty.
	Properties []byte
	// Events holds one event, unless the format batches.
	Events []Event
}

// event returns the only event of a format that does not batch.
func (m Message) event() Event {
	if len(m.Events) == 0 {
		return Event{}
	}
	return m.Events[0]
}

// Format is one way of putting a delivery into a request. Get one from Lookup or Direct.
type Format struct {
	Name string
	// Batches is set if one request may carry many events.
	Batches bool
	// ShakesHands is set if its receivers expect the echo handshake.
	ShakesHands bool
	// PausesOnGone is set if the answer 410 pauses the webhook.
	PausesOnGone bool
	// Concurrency is the default of a webhook's MaxConcurrency.
	Concurrency int

	appendID    func(dst []byte, id [16]byte) []byte
	appendBody  func(dst []byte, m Message) []byte
	sign        func(r signing, set func(name, value string))
	checkSecret func(secret string) error
	verify      func(h http.Header, body []byte, secret string, now time.Time) error
	parse       func(h http.Header, body []byte) (Received, error)
}

// signing is what a format makes its headers from.
type signing struct {
	id      string
	event   Event
	body    []byte
	secrets []string
	now     time.Time
}

// Lookup returns the format of a webhook.
func Lookup(name string) (Format, bool) {
	switch name {
	case Billbee:
		return billbee(), true
	case BpNexT:
		return bpnext(), true
	case Standard:
		return standard(), true
	case Template:
		return template(), true
	default:
		return Format{}, false
	}
}

// Names lists the formats with a fixed envelope, which are all but Template. The default comes first.
func Names() []string {
	return []string{Billbee, BpNexT, Standard}
}

// SpellID returns a delivery's id as the receiver sees it.
func (f Format) SpellID(id [16]byte) string {
	return string(f.appendID(make([]byte, 0, uuidLength), id))
}

// AppendBody appends the request's body to dst.
func (f Format) AppendBody(dst []byte, m Message) []byte {
	return f.appendBody(dst, m)
}

// Sign calls set with every header of the format. The first secret is the current one. The others are earlier secrets that are still valid
// after a rotation, and only standard and template sign with them. Without a secret there is no signature.
func (f Format) Sign(m Message, body []byte, secrets []string, now time.Time, set func(name, value string)) {
	if len(secrets) > 0 && secrets[0] == "" {
		secrets = nil
	}
	id := f.SpellID(m.ID)
	set(headerContentType, "application/json")
	set(headerIdempotencyKey, id)
	f.sign(signing{id: id, event: m.event(), body: body, secrets: secrets, now: now}, set)
}

// CheckSecret says, in words fit for the user, why the format cannot sign with secret.
func (f Format) CheckSecret(secret string) error {
	return f.checkSecret(secret)
}

const uuidLength = 36

func appendHex(dst []byte, id [16]byte) []byte {
	return hex.AppendEncode(dst, id[:])
}

func appendUUID(dst []byte, id [16]byte) []byte {
	for _, group := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
