package console

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// bulk is an action on many events or deliveries. Its form leads to a preview that has nothing left to edit,
// and only the preview's button does the action.
type bulk struct {
	// inputs are those of the form, apart from Since and Until.
	inputs []string
	form   handler
	// count returns a preview of what do would affect, and changes nothing.
	count func(*request, api.Period) (preview, error)
	do    func(*request, api.Period) error
}

// preview is the page that shows what a bulk action will affect.
type preview struct {
	Title string
	Facts []fact
	Count int64
	// Result states the count as a sentence, and Effects lists further consequences.
	Result  string
	Effects []string
	Button  string
	// Destroys is set for an action that keeps events from arriving.
	Destroys bool
	// Timeless is set for an action that has no period.
	Timeless bool
	// FormPath is the path of the page with the form.
	FormPath string

	// Period is the period that was asked for. AsOf is the time of the preview: the action leaves out anything newer.
	Period api.Period
	AsOf   time.Time
	// Action and Fields make the form that does the action. Change leads back to the form, filled in.
	Action, Change string
	Fields         url.Values
}

type fact struct{ Label, Value string }

// inputTime is how an input of the type datetime-local spells its value.
const inputTime = "2006-01-02T15:04"

// ask shows the form, or the preview once the form has been sent.
func (b bulk) ask(r *request) error {
	if len(r.form) == 0 || r.form.Has("Change") {
		return b.form(r)
	}
	return b.show(r)
}

// show shows the preview, or the form if something in it is refused.
func (b bulk) show(r *request) error {
	page, err := b.preview(r)
	if err != nil {
		r.report(err)
		return b.form(r)
	}
	return r.render("preview", page)
}

// start does the action that the preview showed. It may affect fewer items by now, but it is refused if more match than were shown.
func (b bulk) start(r *request) error {
	page, err := b.preview(r)
	if err != nil {
		return err
	}
	shown, err := strconv.ParseInt(r.text("Counted"), 10, 64)
	if err != nil {
		return r.render("preview", page)
	}
	if page.Count > shown {
		return objection{gateway.Conflict, "", r.T("More match now than were shown, so nothing was done. Check the new count.")}
	}
	return b.do(r, page.hit())
}

func (b bulk) preview(r *request) (preview, error) {
	period, err := r.period()
	if err != nil {
		return preview{}, err
	}
	asOf, err := time.Parse(time.RFC3339Nano, r.text("AsOf"))
	if err != nil {
		asOf = time.Now().Truncate(time.Millisecond)
	}
	page, err := b.count(r, preview{Period: period, AsOf: asOf}.hit())
	if err != nil {
		return preview{}, err
	}
	page.Period = period
	page.AsOf = asOf
	page.Action, _, _ = strings.Cut(r.address(), "?")

	page.Fields = r.filled(b.inputs...)
	page.Fields.Set("AsOf", asOf.UTC().Format(time.RFC3339Nano))
	page.Fields.Set("Counted", strconv.FormatInt(page.Count, 10))
	typed := with(r.filled(b.inputs...), "Change", "1")
	for field, end := range map[string]time.Time{"Since": period.Since, "Until": period.Until} {
		if !end.IsZero() {
			// The action gets times with an explicit zone, in case the user's zone changes before the button is pressed.
			page.Fields.Set(field, end.Format(time.RFC3339Nano))
			typed.Set(field, r.format(end, inputTime))
		}
	}
	page.Change = link(r.url(page.FormPath), typed)
	return page, nil
}

// hit returns the period that the action covers: Period, cut off at the time of the preview.
func (p preview) hit() api.Period {
	period := p.Period
	reachesFurther := period.Until.IsZero() || period.Until.After(p.AsOf)
	if reachesFurther && !period.Since.After(p.AsOf) {
		period.Until = p.AsOf
	}
	return period
}
