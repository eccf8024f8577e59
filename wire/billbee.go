package wire

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxBatchBytes bounds a billbee body with more than one Notification.
const MaxBatchBytes = 64 << 10

const billbeeScheme = "sha256="

func billbee() Format {
	return Format{
		Name: Billbee, Batches: true, ShakesHands: true, PausesOnGone: true, Concurrency: 1,
		appendID: appendUUID, appendBody: appendBillbee, sign: signBillbee,
		checkSecret: func(secret string) error { return checkLength(secret, maxBillbeeSecretLength) },
		verify:      verifyBillbee, parse: parseBillbee,
	}
}

// EnvelopeSize returns an upper bound for a billbee body without its events, given an Attempt
// of up to seven digits. Add the NotificationSize of each event to bound the whole body.
func EnvelopeSize(properties []byte) int {
	return len(`{"Id":"","Attempt":1234567,"Properties":,"Notifications":[]}`) + uuidLength + max(len(properties), len("{}"))
}

func appendBillbee(dst []byte, m Message) []byte {
	size := EnvelopeSize(m.Properties)
	for _, e := range m.Events {
		size += notificationSize(e, 1)
	}
	dst = append(slices.Grow(dst, size), `{"Id":"`...)
	dst = append(appendUUID(dst, m.ID), `","Attempt":`...)
	dst = append(strconv.AppendInt(dst, int64(m.Attempt), 10), `,"Properties":`...)
	dst = append(appendObject(dst, m.Properties), `,"Notifications":[`...)
	first := len(dst)
	for _, e := range m.Events {
		if len(e.Data) == 0 {
			continue
		}
		if len(dst) > first {
			dst = append(dst, ',')
		}
		dst = appendNotification(dst, e)
	}
	return append(dst, "]}"...)
}

func signBillbee(r signing, set func(name, value string)) {
	if len(r.secrets) > 0 {
		set(headerBillbeeSignature, fmt.Sprintf(billbeeScheme+"%X", mac([]byte(r.secrets[0]), "", r.body)))
	}
}

func verifyBillbee(h http.Header, body []byte, secret string, _ time.Time) error {
	value := strings.ToLower(strings.TrimSpace(h.Get(headerBillbeeSignature)))
	signature, ok := strings.CutPrefix(value, billbeeScheme)
	if !ok {
		// Billbee's own sample delivery writes "sha256-" instead of "sha256=", so both are accepted.
		signature, ok = strings.CutPrefix(value, "sha256-")
	}
	if !ok {
		return fmt.Errorf("the %s header must be %s and 64 hex digits", headerBillbeeSignature, billbeeScheme)
	}
	if !equalHex(signature, mac([]byte(secret), "", body)) {
		return ErrMismatch
	}
	return nil
}

// Notification is one element of a billbee delivery. It holds an event, or in Err the reason why the element is not a valid event.
type Notification struct {
	Event
	Err error
}

// ParseNotifications reads a billbee delivery as Parse does, but reports an error for each faulty Notification instead of failing as a whole.
func ParseNotifications(body []byte) (id string, notifications []Notification, err error) {
	text, err := compactText(body)
	if err != nil {
		return "", nil, err
	}
	envelope, err := readBillbeeEnvelope(text)
	if err != nil {
		return "", nil, err
	}
	notifications = make([]Notification, len(envelope.Notifications))
	for i, value := range envelope.Notifications {
		notifications[i].Event, notifications[i].Err = parseNotification(value)
	}
	return envelope.ID, notifications, nil
}

type billbeeEnvelope struct {
	ID            string
	Attempt       int
	Properties    jsontext.Value
	Notifications []jsontext.Value
}

func readBillbeeEnvelope(body []byte) (envelope billbeeEnvelope, err error) {
	if err := readEnvelope(Billbee, body, &envelope); err != nil {
		return envelope, err
	}
	if envelope.ID == "" {
		return envelope, errors.New("the delivery has no Id")
	}
	return envelope, nil
}

func parseBillbee(_ http.Header, body []byte) (Received, error) {
	envelope, err := readBillbeeEnvelope(body)
	if err != nil {
		return Received{}, err
	}
	received := Received{ID: envelope.ID, Attempt: envelope.Attempt, Events: make([]Event, len(envelope.Notifications))}
	if envelope.Properties.Kind() == '{' {
		received.Properties = envelope.Properties
	}
	for i, notification := range envelope.Notifications {
		if received.Events[i], err = parseNotification(notification); err != nil {
			return Received{}, fmt.Errorf("the delivery's Notifications[%d] %w", i, err)
		}
	}
	return received, nil
}
