package upload

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

// item is an event and its place in the input.
type item struct {
	event api.NewEvent
	// key is the idempotency key that the run gives an event without one.
	key    string
	number int
	line   int
	// bytesRead is how much of the input had been read by then.
	bytesRead int64
	// digest covers this event and all before it, whatever their layout.
	digest [sha256.Size]byte
}

func (it item) fault(err error) *LineError {
	return &LineError{Line: it.line, Number: it.number, Err: err}
}

// scanner reads events from a sequence of JSON objects and of arrays of them.
type scanner struct {
	raw     *counter
	source  *source
	decoder *jsontext.Decoder
	records *records
	// name and each are a Job's Event and Each.
	name, each string
	last       item
}

func newScanner(r io.Reader, name, each string) *scanner {
	raw := &counter{Reader: r}
	src := &source{text: api.Text(raw), line: 1}
	decoder := jsontext.NewDecoder(src, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &scanner{
		raw: raw, source: src, decoder: decoder, name: name, each: each,
		records: &records{source: src, decoder: decoder, path: splitPath(each)},
	}
}

// next returns the next event, or io.EOF after the last.
func (s *scanner) next() (item, error) {
	value, err := s.records.next()
	if errors.Is(err, io.EOF) {
		return item{}, io.EOF
	}
	it := item{number: s.last.number + 1, line: s.source.skipSeparators(s.decoder.StackDepth() > 0), bytesRead: s.raw.bytes}
	if err != nil {
		return item{}, s.explain(it, err)
	}
	s.source.advance(s.decoder.InputOffset())
	if it.event, err = s.decode(value); err != nil {
		return item{}, it.fault(err)
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%s%q%q%q", s.last.digest, it.event.Event, it.event.Module, it.event.IdempotencyKey)
	hash.Write([]byte(it.event.Account))
	hash.Write(it.event.Data)
	hash.Sum(it.digest[:0])
	s.last = it
	return it, nil
}

func (s *scanner) decode(value jsontext.Value) (api.NewEvent, error) {
	if value.Kind() != '{' {
		return api.NewEvent{}, fmt.Errorf("an event must be a JSON object, not %.30s", value)
	}
	if err := api.CheckText(value); err != nil {
		return api.NewEvent{}, err
	}
	if s.last.number == 0 && s.each == "" {
		if err := s.checkShape(value); err != nil {
			return api.NewEvent{}, err
		}
	}
	event, err := s.unwrap(value)
	if err != nil {
		return event, err
	}
	if len(event.Data) == 0 {
		return event, errors.New("the event has no Data: give it an object, if only {}")
	}
	if err := event.Data.Compact(); err != nil {
		return event, err
	}
	if len(event.Data) > api.MaxDataBytes {
		return event, errTooLarge
	}
	return event, nil
}

// checkShape refuses an input whose first object is most likely not what the flags say that it is.
func (s *scanner) checkShape(first jsontext.Value) error {
	if member, isPage := pageOf(first); isPage {
		return fmt.Errorf("this looks like a page of records: give --each %.60q to publish each of them, or --each . to publish the page as one event", member)
	}
	event, err := wholeEvent(first)
	if s.name != "" && err == nil && event.Event != "" && event.Data.Kind() == '{' {
		return errors.New("this is a whole event, and not bare Data: leave out --event")
	}
	return nil
}

func (s *scanner) unwrap(value jsontext.Value) (api.NewEvent, error) {
	if s.name == "" {
		return wholeEvent(value)
	}
	return api.NewEvent{Event: s.name, Data: value.Clone()}, nil
}

func wholeEvent(value jsontext.Value) (api.NewEvent, error) {
	var event api.NewEvent
	err := api.Decode(value, &event)
	if err != nil && event.Event == "" {
		err = fmt.Errorf(`%w. An event is {"Event":"…","Data":{…}}; for bare Data objects, give --event NAME`, err)
	}
	return event, err
}

// explain turns a read error into a LineError at the line where the event starts. If the error was noticed on a later line, the message names
// that line too.
func (s *scanner) explain(it item, err error) error {
	if errors.Is(err, errTooLarge) {
		return it.fault(errTooLarge)
	}
	if _, missing := errors.AsType[missingPathError](err); missing {
		it.line = s.source.advance(s.decoder.InputOffset())
		return it.fault(err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return it.fault(errors.New("the input ends in the middle of its JSON"))
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	if s.last.number == 0 && s.source.notText != nil {
		return fmt.Errorf("the input cannot be read: %w", s.source.notText)
	}
	if line := s.source.advance(syntax.ByteOffset); line != it.line {
		return it.fault(fmt.Errorf("invalid JSON, noticed on line %d: %w", line, syntax.Err))
	}
	return it.fault(fmt.Errorf("invalid JSON: %w", syntax.Err))
}
