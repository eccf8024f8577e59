package console

import (
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// inputTime is how an input of the type datetime-local spells its value.
const inputTime = "2006-01-02T15:04"

// text returns a field without the white space that pasting brings along.
func (r *request) text(field string) string { return strings.TrimSpace(r.form.Get(field)) }

// words returns the items of a field that are separated by commas or white space.
func (r *request) words(field string) []string {
	return strings.FieldsFunc(r.form.Get(field), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// integer returns nil for an empty field.
func (r *request) integer(field string) (*int, error) { return numberIn(r, field, strconv.Atoi) }

// decimal returns nil for an empty field.
func (r *request) decimal(field string) (*float64, error) {
	return numberIn(r, field, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func numberIn[N int | float64](r *request, field string, parse func(string) (N, error)) (*N, error) {
	if r.text(field) == "" {
		return nil, nil
	}
	n, err := parse(r.text(field))
	if err != nil {
		return nil, objection{gateway.Invalid, field, r.T("%.40q is not a number that fits here.", r.text(field))}
	}
	return &n, nil
}

// moment reads a time as the browser sends it, in the reader's zone, or as the API takes it.
func (r *request) moment(field string) (time.Time, error) {
	t, err := time.ParseInLocation(inputTime, r.text(field), r.zone)
	if err != nil {
		t, err = api.ParseTime(r.text(field))
	}
	if err != nil {
		return t, objection{gateway.Invalid, field, r.T("%.40q is not a date and time.", r.text(field))}
	}
	return t, nil
}

func (r *request) period() (period api.Period, err error) {
	if period.Since, err = r.moment("Since"); err == nil {
		period.Until, err = r.moment("Until")
	}
	return period, err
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
