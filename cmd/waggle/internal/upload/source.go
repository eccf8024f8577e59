package upload

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/waggle/waggle/api"
)

// maxValueBytes leaves room for the white space around the largest Data.
const maxValueBytes = api.MaxPublishBytes

var errTooLarge = fmt.Errorf("the event is too large: its Data may have %d MiB. If it is an object around many records, name their member with --each",
	api.MaxDataBytes>>20)

// counter counts the bytes read from the input, before they are converted to UTF-8.
type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// source is the text that the decoder reads. It keeps what was read since the last event, in order to turn offsets into line numbers and to
// stop at a value that is too large.
type source struct {
	text io.Reader
	// pending is the text read since the last event. It starts at offset, which is on the given line.
	pending bytes.Buffer
	offset  int64
	line    int
	// notText is set if the start of the input is not text, and says what it is instead.
	notText error
}

func (s *source) Read(p []byte) (int, error) {
	if s.pending.Len() > maxValueBytes {
		return 0, errTooLarge
	}
	n, err := s.text.Read(p)
	if s.offset == 0 && s.pending.Len() == 0 && bytes.IndexByte(p[:n], 0) >= 0 {
		s.notText = api.CheckText(p[:n])
	}
	s.pending.Write(p[:n])
	return n, err
}

// advance forgets the text before offset, and returns the line there.
func (s *source) advance(offset int64) int {
	passed := s.pending.Next(int(max(offset-s.offset, 0)))
	s.offset += int64(len(passed))
	s.line += bytes.Count(passed, []byte("\n"))
	return s.line
}

// skipSeparators advances to where the next value starts.
func (s *source) skipSeparators(nested bool) int {
	const space = " \t\r\n"
	rest := bytes.TrimLeft(s.pending.Bytes(), space)
	if nested {
		rest = bytes.TrimLeft(rest, ",:"+space)
	}
	return s.advance(s.offset + int64(s.pending.Len()-len(rest)))
}

// LineError is a fault of one event.
type LineError struct {
	// Line is where the event starts, and Number its place among the events. Both count from 1.
	Line, Number int
	Err          error
}

func (e *LineError) Error() string {
	if e.Line == e.Number {
		return fmt.Sprintf("line %d: %s", e.Line, e.Err)
	}
	return fmt.Sprintf("line %d (event %d): %s", e.Line, e.Number, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// ErrChanged is the error for resuming with other events than the run began with.
var ErrChanged = errors.New("the input differs from what the earlier run published")
