package console

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

func erasing() bulk {
	form := func(r *request) error { return r.render("erase", nil) }
	return bulk{inputs: []string{"Where"}, form: form, count: countErasure, do: eraseEvents}
}

func (r *request) erase(dryRun bool) (int64, error) {
	erased, err := r.gateway.EraseEvents(r.ctx, r.who, api.EraseRequest{Where: jsontext.Value(r.lines("Where")), DryRun: dryRun})
	return erased.Count, err
}

func countErasure(r *request, _ api.Period) (preview, error) {
	count, err := r.erase(true)
	page := preview{
		Title: r.T("Erase the content of these events?"), Facts: []fact{{r.T("Condition"), r.lines("Where")}}, FormPath: "/events/erase", Timeless: true,
		Count: count, Result: r.N(count, "%d event would be erased", "%d events would be erased"), Button: r.T("Erase for good"), Destroys: true,
	}
	if count == 0 {
		page.Effects = []string{r.T("Check the path, and whether the value is a number or text in quotes.")}
		return page, err
	}
	page.Effects = []string{
		r.T("This cannot be undone. Webhooks that still wait for these events will not get them."),
		r.T("What receivers have got already, direct sends and backups are not erased."),
	}
	return page, err
}

func eraseEvents(r *request, _ api.Period) error {
	count, err := r.erase(false)
	return r.done(err, "/events", r.N(count, "%d event was erased.", "%d events were erased."))
}
