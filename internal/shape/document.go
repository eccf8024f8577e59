// Package shape looks into an event's Data: it finds values by their path, decides
// whether a condition holds, and leaves members out. It works on the raw bytes, so
// what stays keeps its order and its spelling.
package shape

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asPublished reads all that a publish call accepts, which includes repeated names and lone surrogates.
var asPublished = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// AsPublished returns the options under which JSON that holds a condition is read and written.
func AsPublished() json.Options { return asPublished }

// Document is JSON text with an index of its values. Parsing costs far more than
// any question put to the result, so callers share it. It never changes.
type Document struct {
	text []byte
	// nodes has every value in the order of the text, and is empty if the text is not JSON.
	nodes []node
}

// node is one value. The values inside an object or an array follow it directly.
type node struct {
	// start and end are the value's offsets in the text.
	start, end int32
	// next is the index of the first node that is not inside this one.
	next int32
	// nameStart and nameEnd are the offsets of a member's name, with its quotes.
	nameStart, nameEnd int32
	// plainName says that the name is ASCII without escapes or dots, and can be compared as it stands.
	plainName bool
}

// parser holds the memory that one Parse needs and the next can use again.
type parser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	nodes   []node
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse indexes JSON text, and keeps it. Text that is not JSON gives a Document for
// which no condition holds and of which no field stays.
func Parse(text []byte) *Document {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	p.input = *bytes.NewBuffer(text)
	p.decoder.Reset(&p.input, asPublished)
	p.nodes = p.nodes[:0]
	if err := p.readValue(node{}); err != nil {
		return &Document{text: text}
	}
	return &Document{text: text, nodes: slices.Clone(p.nodes)}
}

// readValue adds the next value, and all inside it. n has the name, if the value is a member.
func (p *parser) readValue(n node) error {
	index := len(p.nodes)
	p.nodes = append(p.nodes, n)
	switch kind := p.decoder.PeekKind(); kind {
	case '{', '[':
		if _, err := p.decoder.ReadToken(); err != nil {
			return err
		}
		n.start = p.offset() - 1
		if err := p.readInside(kind); err != nil {
			return err
		}
	default:
		value, err := p.decoder.ReadValue()
		if err != nil {
			return err
		}
		n.start = p.offset() - int32(len(value))
	}
	n.end = p.offset()
	n.next = int32(len(p.nodes))
	p.nodes[index] = n
	return nil
}

// readInside reads the rest of an object or an array that has been opened.
func (p *parser) readInside(opened jsontext.Kind) error {
	for {
		if kind := p.decoder.PeekKind(); kind == '}' || kind == ']' {
			_, err := p.decoder.ReadToken()
			return err
		}
		var child node
		if opened == '{' {
			name, err := p.decoder.ReadValue()
			if err != nil {
				return err
			}
			child = node{nameStart: p.offset() - int32(len(name)), nameEnd: p.offset(), plainName: isPlain(name)}
		}
		if err := p.readValue(child); err != nil {
			return err
		}
	}
}

func (p *parser) offset() int32 { return int32(p.decoder.InputOffset()) }

func isPlain(name []byte) bool {
	for _, c := range name {
		if c == '\\' || c == '.' || c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// IndexBytes returns the memory that the Document takes beyond its text.
func (d *Document) IndexBytes() int {
	return int(unsafe.Sizeof(*d)) + cap(d.nodes)*int(unsafe.Sizeof(node{}))
}

// opener returns the first byte of a value, which tells its kind.
func (d *Document) opener(index int32) byte { return d.text[d.nodes[index].start] }

func (d *Document) value(index int32) []byte {
	n := &d.nodes[index]
	return d.text[n.start:n.end:n.end]
}

// unquote returns the text of a valid JSON string. It copies only one that has escapes.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	// The only possible error is a lone surrogate, which reads as U+FFFD.
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}
