// Package stencil reads and fills the Template of a webhook: JSON whose strings may have
// placeholders such as {{OrderNumber}}. The name keeps it apart from Go's own templates.
package stencil

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/internal/shape"
)

// The limits of a template.
const (
	MaxBytes        = 16 << 10
	MaxPlaceholders = 100
)

// The placeholders that are not paths.
const (
	eventName  = "$event"
	moduleName = "$module"
	timeName   = "$time"
	idName     = "$id"
	dataName   = "$data"
)

// Template is a checked template. It never changes.
type Template struct {
	text  string
	parts []part
}

// part is a piece of JSON text that goes out as it is, and the placeholder after it, if any.
type part struct {
	literal     []byte
	placeholder *placeholder
}

type placeholder struct {
	// name is one of those with a $, or empty for a path.
	name string
	path shape.Path
	// alone is set if the placeholder is the whole string. The value then replaces the string and keeps its own JSON type.
	alone bool
}

// Parse checks a template as a user wrote it.
func Parse(text []byte) (*Template, error) {
	compact := jsontext.Value(bytes.Clone(bytes.TrimSpace(text)))
	if compact.Compact() != nil || !compact.IsValid() || compact.Kind() != '{' && compact.Kind() != '[' {
		return nil, errors.New(`it must be a JSON object or array with no name twice, such as {"text":"Order {{OrderNumber}}"}`)
	}
	if len(compact) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(compact), MaxBytes)
	}
	t := &Template{text: string(compact), parts: []part{{}}}
	decoder := jsontext.NewDecoder(bytes.NewReader(compact))
	copied := 0
	for decoder.InputOffset() < int64(len(compact)) {
		if decoder.PeekKind() != '"' {
			_, _ = decoder.ReadToken() // The text is valid.
			continue
		}
		quoted, _ := decoder.ReadValue()
		content, _ := jsontext.AppendUnquote(nil, quoted)
		if !bytes.Contains(content, []byte("{{")) {
			continue
		}
		end := int(decoder.InputOffset())
		if compact[end] == ':' {
			return nil, fmt.Errorf("the member name %.60q has a placeholder: only values can have one", content)
		}
		t.addLiteral(compact[copied : end-len(quoted)])
		copied = end
		if err := t.addString(string(content)); err != nil {
			return nil, err
		}
	}
	t.addLiteral(compact[copied:])
	if count := len(t.parts) - 1; count > MaxPlaceholders {
		return nil, fmt.Errorf("it has %d placeholders, and the limit is %d", count, MaxPlaceholders)
	}
	return t, nil
}

// addString adds a string of the template that has placeholders.
func (t *Template) addString(content string) error {
	for rest := content; ; {
		before, opened, found := strings.Cut(rest, "{{")
		if !found {
			t.addLiteral(appendEscaped(nil, []byte(rest)))
			t.addLiteral([]byte(`"`))
			return nil
		}
		inside, after, closed := strings.Cut(opened, "}}")
		if !closed || strings.ContainsAny(inside, "{}") {
			return fmt.Errorf("%.60q is not a placeholder: write it with two braces on each side, as in {{OrderNumber}}", "{{"+opened)
		}
		p, err := parsePlaceholder(inside)
		if err != nil {
			return err
		}
		isFirst := len(rest) == len(content)
		p.alone = isFirst && before == "" && after == ""
		if p.alone {
			t.addPlaceholder(p)
			return nil
		}
		if isFirst {
			t.addLiteral([]byte(`"`))
		}
		t.addLiteral(appendEscaped(nil, []byte(before)))
		t.addPlaceholder(p)
		rest = after
	}
}

func parsePlaceholder(inside string) (*placeholder, error) {
	name := strings.ToLower(strings.TrimSpace(inside))
	names := []string{eventName, moduleName, timeName, idName, dataName}
	switch {
	case slices.Contains(names, name):
		return &placeholder{name: name}, nil
	case name == "" || strings.ContainsAny(name[:1], "$#/^>!&") || strings.Contains(name, "|"):
		// Other template languages write loops and filters with these characters. Read as a path, such a placeholder would silently come out
		// empty.
		return nil, fmt.Errorf("{{%.60s}} is an unknown placeholder: use a path such as Seller.ShopId, or one of %s", inside, strings.Join(names, ", "))
	}
	path, err := shape.ParsePath(inside)
	return &placeholder{path: path}, err
}

func (t *Template) addLiteral(text []byte) {
	last := &t.parts[len(t.parts)-1]
	last.literal = append(last.literal, text...)
}

func (t *Template) addPlaceholder(p *placeholder) {
	t.parts[len(t.parts)-1].placeholder = p
	t.parts = append(t.parts, part{})
}

// String returns the template as it was written, without white space between its tokens.
func (t *Template) String() string { return t.text }

// Paths returns the paths that the template's placeholders name.
func (t *Template) Paths() []shape.Path {
	var paths []shape.Path
	for _, part := range t.parts {
		if p := part.placeholder; p != nil && p.name == "" {
			paths = append(paths, p.path)
		}
	}
	return paths
}
