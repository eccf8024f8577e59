package console

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// text returns a field without the white space that pasting brings along.
func (r *request) text(field string) string { return strings.TrimSpace(r.form.Get(field)) }

// lines returns the value of a text area, trimmed and with its line breaks as \n.
func (r *request) lines(field string) string { return cleanLines(r.form.Get(field)) }

// cleanLines undoes what a browser does to a text area's value, whose line breaks it sends as CRLF.
func cleanLines(text string) string {
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}

// words returns the items of a field that are separated by commas or white space.
func (r *request) words(field string) []string {
	return strings.FieldsFunc(r.form.Get(field), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// integer returns the number in a field. If the field is blank, it returns the argument named empty.
func (r *request) integer(field string, empty int) (*int, error) {
	return numberIn(r, field, empty, strconv.Atoi)
}

// decimal returns 0 for an empty field.
func (r *request) decimal(field string) (*float64, error) {
	return numberIn(r, field, 0, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func numberIn[N int | float64](r *request, field string, empty N, parse func(string) (N, error)) (*N, error) {
	if r.text(field) == "" {
		return &empty, nil
	}
	n, err := parse(r.text(field))
	if err != nil {
		return nil, objection{gateway.Invalid, field, r.T("%.40q is not a number that fits here.", r.text(field))}
	}
	return &n, nil
}

// period reads Since and Until in the reader's zone. Until includes all of the minute that it names.
func (r *request) period() (api.Period, error) {
	since, err := api.ParseSince(r.text("Since"), r.zone)
	if err != nil {
		return api.Period{}, r.notATime("Since")
	}
	until, err := api.ParseUntil(r.text("Until"), r.zone)
	if err != nil {
		return api.Period{}, r.notATime("Until")
	}
	return api.Period{Since: since, Until: until}, nil
}

func (r *request) notATime(field string) error {
	return objection{gateway.Invalid, field, r.T("%.40q is not a date and time.", r.text(field))}
}

func (r *request) paging() api.Paging { return api.Paging{After: api.Cursor(r.text("After"))} }

// filled returns those of some fields that have a value, for a link that keeps a filter.
func (r *request) filled(fields ...string) url.Values {
	query := url.Values{}
	for _, field := range fields {
		if value := r.text(field); value != "" {
			query.Set(field, value)
		}
	}
	return query
}
