package api

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/spelling"
)

// ErrTooManyEvents is the error for an array longer than MaxPublishEvents.
var ErrTooManyEvents = fmt.Errorf("a publish call takes at most %d events: split the array", MaxPublishEvents)

// DecodeEvents reads the body of a publish call: one event, or an array of them.
func DecodeEvents(body []byte) (events []NewEvent, isArray bool, err error) {
	text, err := toText(body)
	if err != nil {
		return nil, false, err
	}
	err = json.Unmarshal(text, (*eventList)(&events), strict)
	return events, jsontext.Value(text).Kind() == '[', explain(err)
}

// eventList reads one event or an array. It stops at the limit, so that a body of tiny elements costs no more than a full one.
type eventList []NewEvent

func (l *eventList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return l.readEvent(dec)
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != ']' {
		if len(*l) == MaxPublishEvents {
			return ErrTooManyEvents
		}
		if err := l.readEvent(dec); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

// eventMembers has the name of each field of NewEvent, at the field's index.
var eventMembers = Members[NewEvent]()

// readEvent appends the next event. It reads the members one by one, because the
// decoder can refuse repeated names only everywhere, and inside Data they must pass.
func (l *eventList) readEvent(dec *jsontext.Decoder) error {
	*l = append(*l, NewEvent{})
	event := &(*l)[len(*l)-1]
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, event)
	}
	fields := reflect.ValueOf(event).Elem()
	var seen uint
	return eachMember(dec, func(name string) error {
		i := eventMember(name)
		if i < 0 {
			return wordedError{unknownMember(place(dec.StackPointer()), name, eventMembers)}
		}
		if seen&(1<<i) != 0 {
			return wordedError{givenTwice(place(dec.StackPointer()))}
		}
		seen |= 1 << i
		isText := dec.PeekKind() == '"'
		if err := json.UnmarshalDecode(dec, fields.Field(i).Addr().Interface()); err != nil {
			return err
		}
		if eventMembers[i] == FieldAccount && isText && event.Account == "" {
			return wordedError{fmt.Errorf("%s: %w", place(dec.StackPointer()), errEmptyAccount)}
		}
		return nil
	})
}

// eventMember returns the index of the member that a name stands for, or -1.
func eventMember(name string) int {
	if i := slices.Index(eventMembers, name); i >= 0 {
		return i
	}
	return slices.Index(foldedEventMembers, spelling.Fold(name))
}

var foldedEventMembers = folded(eventMembers)

// wordedError is an error whose text is ready for the caller and already names the place in the JSON, so explain passes it on unchanged.
type wordedError struct{ error }
