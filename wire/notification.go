package wire

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// NotificationSize returns an upper bound for the bytes that an event adds to a billbee body. It scans Data without parsing it.
func NotificationSize(e Event) int {
	if e.Plain {
		return notificationSize(e, 0)
	}
	// Each member named Action grows by being renamed to DataAction. One that is spelt with an escape need not be counted, since it is already
	// longer than the new name.
	return notificationSize(e, countPlainActions(e.Data))
}

func notificationSize(e Event, renames int) int {
	if len(e.Data) == 0 {
		return 0
	}
	return len(`,"Action":,`) + stringSize(e.Name) + len(e.Data) + renames*len("Data")
}

// IsPlain reports whether data certainly has no member named Action. It is a quick scan, and may return false for data that has none.
func IsPlain(data []byte) bool { return countPlainActions(data) == 0 && !hasEscapedLetter(data) }

// appendNotification splices the event's name into its Data.
func appendNotification(dst []byte, e Event) []byte {
	dst = appendString(append(dst, `{"Action":`...), e.Name)
	if len(e.Data) > len("{}") && (e.Plain || IsPlain(e.Data)) {
		return append(append(dst, ','), e.Data[1:]...)
	}
	// A second Action would replace the first in most receivers' JSON readers. So an Action in Data is dropped if it repeats the event's name,
	// and is otherwise renamed to DataAction.
	for name, value := range members(e.Data) {
		if isAction(name) {
			if strings.EqualFold(unquote(value), e.Name) {
				continue
			}
			name = []byte(`"DataAction"`)
		}
		dst = appendMember(append(dst, ','), name, value)
	}
	return append(dst, '}')
}

// parseNotification turns a compact Notification into an event. The first Action member is its name, and the other members are its Data.
func parseNotification(notification jsontext.Value) (Event, error) {
	if notification.Kind() != '{' {
		return Event{}, errors.New("must be an object")
	}
	var action []byte
	data := append(make([]byte, 0, len(notification)), '{')
	for name, value := range members(notification) {
		if action == nil && isAction(name) {
			action = value
			continue
		}
		if len(data) > 1 {
			data = append(data, ',')
		}
		data = appendMember(data, name, value)
	}
	name := strings.ToLower(unquote(action))
	if name == "" {
		return Event{}, errors.New(`must have an Action, such as "order.updated"`)
	}
	return Event{Name: name, Data: append(data, '}')}, nil
}

func appendMember(dst, name, value []byte) []byte {
	return append(append(append(dst, name...), ':'), value...)
}

func isAction(name []byte) bool {
	return bytes.EqualFold(name, []byte(`"action"`)) ||
		bytes.IndexByte(name, '\\') >= 0 && strings.EqualFold(unquote(name), "action")
}

// countPlainActions counts "action" with its quotes, in any letter case and at any depth.
func countPlainActions(data []byte) int {
	return countActionsWith(data, 'c') + countActionsWith(data, 'C')
}

// countActionsWith counts the occurrences of "action" whose second letter is the byte c, which is
// 'c' or 'C'. Jumping from one c to the next is several times faster than looking at each byte.
func countActionsWith(data []byte, c byte) (count int) {
	const word = `"action"`
	const beforeC = len(`"a`)
	for at := beforeC; at < len(data); at++ {
		skipped := bytes.IndexByte(data[at:], c)
		if skipped < 0 {
			break
		}
		at += skipped
		candidate := data[at-beforeC:]
		if candidate[0] == '"' && len(candidate) >= len(word) && bytes.EqualFold(candidate[:len(word)], []byte(word)) {
			count++
		}
	}
	return count
}

// hasEscapedLetter reports whether data may spell an ASCII letter as an escape.
// The escapes that encoders do write, as for ü, & and <, do not count.
func hasEscapedLetter(data []byte) bool {
	for {
		i := bytes.IndexByte(data, '\\')
		if i < 0 {
			return false
		}
		data = data[i+1:]
		if len(data) > 3 && string(data[:3]) == "u00" && '4' <= data[3] && data[3] <= '7' {
			return true
		}
	}
}
