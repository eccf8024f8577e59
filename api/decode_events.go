package api

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/spelling"
)

// ErrTooManyEvents is the error for an array longer than MaxPublishEvents.
var ErrTooManyEvents = fmt.Errorf("a publish call takes at most %d events: split the array", MaxPublishEvents)

// textBuffers have room for the usual body of a publish call. The events get copies of what they keep.
var textBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 256<<10)) }}

// DecodeEvents reads the body of a publish call: one event, or an array of them.
func DecodeEvents(body []byte) (events []NewEvent, isArray bool, err error) {
	buffer, _ := textBuffers.Get().(*[]byte)
	defer textBuffers.Put(buffer)
	text, err := toText(*buffer, body)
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

// readEvent appends the next event.
func (l *eventList) readEvent(dec *jsontext.Decoder) error {
	*l = append(*l, NewEvent{})
	return (*l)[len(*l)-1].UnmarshalJSONFrom(dec)
}

// eventMembers has the name of each field of NewEvent, at the field's index.
var (
	eventMembers       = Members[NewEvent]()
	foldedEventMembers = folded(eventMembers)
)

// errEmptyAccount refuses an Account that is given and empty. A variable that was
// not set gives one, and the event would then go to the publisher's own account.
var errEmptyAccount = errors.New("its Account is empty: name an account, or leave the member out")

// UnmarshalJSONFrom reads an event, and refuses an Account that is given and empty. It reads the members one by one, because the decoder
// can refuse repeated names only everywhere, and inside Data they must pass.
func (e *NewEvent) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		type withoutMethods NewEvent
		return json.UnmarshalDecode(dec, (*withoutMethods)(e))
	}
	fields := reflect.ValueOf(e).Elem()
	var seen uint
	return eachMember(dec, func(name string) error {
		i := eventMember(name)
		if i < 0 {
			return skipUnknown(dec, name)
		}
		if seen&(1<<i) != 0 {
			return wordedError{givenTwice(place(dec.StackPointer()))}
		}
		seen |= 1 << i
		isText := dec.PeekKind() == '"'
		if err := json.UnmarshalDecode(dec, fields.Field(i).Addr().Interface()); err != nil {
			return err
		}
		if eventMembers[i] == FieldAccount && isText && e.Account == "" {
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

// skipUnknown passes over the value of a member that an event does not have, unless the decoder's options refuse such members.
func skipUnknown(dec *jsontext.Decoder, name string) error {
	if refuses, _ := json.GetOption(dec.Options(), json.RejectUnknownMembers); refuses {
		return wordedError{unknownMember(place(dec.StackPointer()), name, eventMembers)}
	}
	return dec.SkipValue()
}

// wordedError is an error whose text is ready for the caller and already names the place in the JSON, so explain passes it on unchanged.
type wordedError struct{ error }
