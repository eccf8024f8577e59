package console

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxIndentedBytes is the largest JSON that is indented, which can multiply its size.
	maxIndentedBytes = 128 << 10
	// maxTokens is how many pieces are coloured. The rest is plain, which costs far less.
	maxTokens = 4000

	gistMembers, gistValueRunes = 3, 60
)

// token is a piece of JSON text: a member's name, a literal value, or what is between them.
type token struct {
	Text          string
	Name, Literal bool
}

func lenientDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// isName reports whether the token just read is the name of a member.
func isName(dec *jsontext.Decoder) bool {
	kind, length := dec.StackIndex(dec.StackDepth())
	return kind == '{' && length%2 == 1
}

// highlight indents JSON and cuts it into tokens. Only white space changes.
func highlight(text string) (tokens []token) {
	value := jsontext.Value(text)
	if len(value) > maxIndentedBytes || value.Indent(jsontext.WithIndent("  ")) != nil {
		return []token{{Text: text}}
	}
	text = string(value)
	done := 0
	for dec := lenientDecoder(value); len(tokens) < maxTokens; {
		if strings.ContainsRune("{}[]", rune(dec.PeekKind())) {
			_, _ = dec.ReadToken() // Indent found it valid.
			continue
		}
		scalar, err := dec.ReadValue()
		if err != nil {
			break
		}
		end := int(dec.InputOffset())
		start, name := end-len(scalar), isName(dec)
		tokens = append(tokens, token{Text: text[done:start]}, token{Text: text[start:end], Name: name, Literal: !name && scalar.Kind() != '"'})
		done = end
	}
	return append(tokens, token{Text: text[done:]})
}

// member is a value from an event's Data, with the name nearest to it.
type member struct {
	Name, Value string
	// Found is set if it holds the text that was searched for.
	Found bool
}

// gist returns the first few values of an event's Data. The first that holds a searched text comes before them.
func gist(data jsontext.Value, search string) (members []member) {
	var name string
	for dec := lenientDecoder(data); len(members) < gistMembers || search != ""; {
		t, err := dec.ReadToken()
		switch {
		case err != nil:
			return members
		case strings.ContainsRune("{}[]n", rune(t.Kind())):
		case isName(dec):
			name = shorten(t.String())
		case search != "" && (mentions(search, t.String()) || spells(search, name, t.String())):
			members, search = append([]member{{name, shorten(t.String()), true}}, members...), ""
		case len(members) < gistMembers:
			members = append(members, member{Name: name, Value: shorten(t.String())})
		}
	}
	return members
}

// spells reports whether a search is for a member as JSON spells it, such as "OrderNumber": "10001".
func spells(search, name, value string) bool {
	before, after, found := strings.Cut(search, ":")
	return found && strings.EqualFold(strings.Trim(before, `" `), name) && strings.EqualFold(strings.Trim(after, `", `), value)
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.*s", gistValueRunes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}
