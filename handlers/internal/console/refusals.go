package console

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/waggle/waggle/internal/gateway"
)

// refusalTexts are the console's wordings of one of the gateway's refusals.
// They are formats that take the refusal's arguments by number, as in %[2]q.
type refusalTexts struct {
	// English is given only where the gateway's words are meant for callers of the API.
	English string `json:"en"`
	German  string `json:"de"`
}

// refusalText returns a refusal as a sentence in the reader's language, or nothing if it has no translation.
func (r reader) refusalText(text gateway.Text) string {
	texts := r.refusals[text.Format]
	format := cmp.Or(texts.English, text.Format)
	if r.translated() {
		format = texts.German
	}
	if format == "" {
		return ""
	}
	sentence := r.printer.Sprintf(format, text.Args...)
	first, size := utf8.DecodeRuneInString(sentence)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(sentence[size:], ".") + "."
}

// inputOf returns the name of the input that stands for a field of the API.
func inputOf(field string) string {
	// The gateway calls this field "the name", since the API takes it from the path.
	if field == "the name" {
		return "Name"
	}
	return field
}

// about puts the label of an input, if it has one, before a text.
func (r reader) about(field, text string) string {
	if label := r.label(field); label != "" {
		return label + ": " + text
	}
	return text
}

// label returns what the forms call an input.
func (r reader) label(field string) string {
	return map[string]string{
		"WebHookUri": "URL", "Description": r.T("Description"), "Format": r.T("Format"), "Filters": r.T("Events"),
		"Patterns": r.T("More patterns"), "Secret": r.T("Secret"), "Headers": r.T("Headers"), "Properties": r.T("Properties"),
		"MaxConcurrency": r.T("Requests at a time"), "MaxPerSecond": r.T("Requests a second"), "Ordered": r.T("Strict order"),
		"MaxBatchSize": r.T("Events in a batch"), "BatchWindowMs": r.T("Wait for a fuller batch (ms)"),
		"Since": r.T("From"), "Until": r.T("To"), "EventIds": r.T("Event IDs"), "Search": r.T("Contains"), "Event": r.T("Event type"),
		"State": r.T("State"), "Label": r.T("Label"), "Name": r.T("Name"), "Display": r.T("Display name"), "Module": r.T("Module"),
		"Where": r.T("Condition"), "Only": r.T("Send only"), "Omit": r.T("Leave out"),
		"MaxWebhooks": r.T("Webhooks at most"), "AlertTo": r.T("Mail alerts to"),
		"Template": r.T("Template"), "Example": r.T("Example"), "Value": r.T("Value"), "Username": r.T("Username"), "Holder": r.T("Holder"), "Scopes": r.T("Scopes"),
		"ExpiresAt": r.T("Expires"), "Action": r.T("Action"), "Account": r.T("Account"),
	}[field]
}
