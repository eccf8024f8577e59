package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/waggle/waggle/api"
)

// jsonFlag is embedded in each command that prints data.
type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// output is where commands print: results go to stdout, and everything else to stderr. Control characters in the text are escaped, so that
// data cannot manipulate the terminal.
type output struct {
	stdout, stderr io.Writer
	// mu keeps the results of concurrent callers whole.
	mu sync.Mutex
}

// view is text for a person: rows whose cells are printed as aligned columns.
type view [][]string

// line is a view of one sentence.
func line(format string, args ...any) view {
	return view{{fmt.Sprintf(format, args...)}}
}

// table is a view with a header, and a row for each item. With no items it is empty.
func table[T any](items []T, header []string, row func(T) []string) view {
	if len(items) == 0 {
		return nil
	}
	rows := view{header}
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			if cell == "" {
				cells[i] = "-"
			}
		}
		rows = append(rows, cells)
	}
	return rows
}

// fields is a view of names and values in turn. It leaves out the empty values.
func fields(pairs ...string) view {
	var rows view
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i] + ":", pairs[i+1]})
		}
	}
	return rows
}

// document is a view of JSON, indented and otherwise as it is.
func document(text []byte) view {
	value := jsontext.Value(text).Clone()
	if value.Indent(jsontext.WithIndent("  ")) != nil {
		value = text
	}
	var rows view
	for row := range strings.Lines(string(value)) {
		rows = append(rows, []string{strings.TrimSuffix(row, "\n")})
	}
	return rows
}

// show prints a result: value as JSON, or else the views with empty lines between them.
func (o *output) show(asJSON bool, value any, views ...view) error {
	if asJSON {
		return o.json(value, jsontext.WithIndent("  "))
	}
	var text strings.Builder
	for _, rows := range views {
		if len(rows) > 0 && text.Len() > 0 {
			text.WriteByte('\n')
		}
		rows.align(&text)
	}
	return o.write(text.String())
}

// confirm says that something is done, unless err says that it is not.
func (o *output) confirm(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return o.show(false, nil, line(format, args...))
}

func (v view) align(text *strings.Builder) {
	columns := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, row := range v {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = harmless(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // Writing to a strings.Builder cannot fail.
}

// json prints a value, on one line unless opts say otherwise. Users' JSON keeps its spelling.
func (o *output) json(value any, opts ...json.Options) error {
	text, err := json.Marshal(value, append(opts, api.Verbatim())...)
	if err != nil {
		return err
	}
	return o.write(harmlessLines(string(text)))
}

func (o *output) write(text string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err := io.WriteString(o.stdout, text)
	return err
}

// note tells the person something that is not a result, on one line.
func (o *output) note(format string, args ...any) {
	fmt.Fprintln(o.stderr, harmless(fmt.Sprintf(format, args...)))
}

// fail prints the error that ends a command, with a hint where there is one.
func (o *output) fail(err error) {
	fmt.Fprint(o.stderr, harmlessLines("waggle: "+err.Error()))
	if hint := hintFor(err); hint != "" {
		o.note("%s", hint)
	}
}

// harmless spells out what could move the cursor, recolour or reorder a
// terminal's text. It uses JSON's escapes, so JSON stays valid and means the same.
func harmless(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func harmlessLines(text string) string {
	var safe strings.Builder
	for row := range strings.SplitSeq(text, "\n") {
		safe.WriteString(harmless(row) + "\n")
	}
	return safe.String()
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// stamp spells a time so that --since and --until take it. The zero time is empty.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func stampIfSet(t *time.Time) string {
	if t == nil {
		return ""
	}
	return stamp(*t)
}
