package console

import (
	"html/template"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// reader puts texts, numbers and times into one person's language and time zone.
type reader struct {
	language language.Tag
	zone     *time.Location
	// texts has the translation of each English text. It is nil for English.
	texts    map[string]string
	refusals map[string]refusalTexts
	printer  *message.Printer
}

func (r reader) translated() bool { return r.texts != nil }

// translation returns English text as it is where no translation is known.
func (r reader) translation(english string) string {
	if text, found := r.texts[english]; found {
		return text
	}
	return english
}

// T translates a text and fills it in. Give it a literal: that is how the test finds the texts.
func (r reader) T(english string, args ...any) string {
	return r.printer.Sprintf(r.translation(english), args...)
}

// N is T for a text with a count. English and German have the same two forms.
func (r reader) N(count int64, one, other string) string {
	if count == 1 {
		return r.T(one, count)
	}
	return r.T(other, count)
}

// format writes a time by a layout of package time. Layouts are translated like any text.
func (r reader) format(t time.Time, layout string) string { return t.In(r.zone).Format(layout) }

func (r reader) fullTime(t time.Time) string { return r.format(t, r.T("2 Jan 2006, 15:04:05 MST")) }

// timeElement shows the year only where it is not this one, and the zone only where it is not the browser's.
func (r reader) timeElement(t time.Time) template.HTML {
	switch {
	case r.zone == time.UTC:
		return r.element(t, r.fullTime(t))
	case t.In(r.zone).Year() != time.Now().In(r.zone).Year():
		return r.element(t, r.format(t, r.T("2 Jan 2006, 15:04:05")))
	default:
		return r.element(t, r.format(t, r.T("2 Jan, 15:04:05")))
	}
}

func (r reader) relativeElement(t time.Time) template.HTML {
	const day = 24 * time.Hour
	var span string
	switch gap := time.Since(t).Abs(); {
	case gap < 2*time.Second:
		return r.element(t, r.T("now"))
	case gap < time.Minute:
		span = r.T("%d s", int(gap/time.Second))
	case gap < 2*time.Hour:
		span = r.T("%d min", int(gap/time.Minute))
	case gap < 2*day:
		span = r.T("%d h", int(gap/time.Hour))
	case gap > 1000*day:
		return r.element(t, r.format(t, r.T("2 Jan 2006, 15:04:05")))
	default:
		span = r.T("%d days", int(gap/day))
	}
	if t.After(time.Now()) {
		return r.element(t, r.T("in %s", span))
	}
	return r.element(t, r.T("%s ago", span))
}

func (r reader) element(t time.Time, text string) template.HTML {
	escape := template.HTMLEscapeString
	//nolint:gosec // Each part is escaped.
	return template.HTML(`<time datetime="` + t.UTC().Format(time.RFC3339) + `" title="` + escape(r.fullTime(t)) + `">` + escape(text) + `</time>`)
}
