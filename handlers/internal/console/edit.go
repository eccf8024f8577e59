package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/waggle/waggle/internal/gateway"
)

// A form that edits something may have been open for long, and must not undo what others have changed since.
// So it carries, in the hidden field Opened, a digest of each value that it was opened with.
const openedField = "Opened"

// setting names the inputs of a form that together hold one value, such
// as Filters and Patterns. The first input's name is also the setting's.
type setting []string

// text returns a setting's values in a normal form that stays the same when a browser submits them unchanged.
func (s setting) text(form url.Values) string {
	var values []string
	for _, input := range s {
		for _, value := range form[input] {
			value = cleanLines(value)
			if value != "" {
				values = append(values, value)
			}
		}
	}
	slices.Sort(values)
	return strings.Join(values, ", ")
}

func (s setting) digest(form url.Values) string {
	sum := sha256.Sum256([]byte(s.text(form)))
	return hex.EncodeToString(sum[:8])
}

func digests(settings []setting, form url.Values) url.Values {
	all := url.Values{}
	for _, s := range settings {
		all.Set(s[0], s.digest(form))
	}
	return all
}

// open fills the form in with what is stored.
func (r *request) open(settings []setting, stored url.Values) {
	r.form = with(stored, openedField, digests(settings, stored).Encode())
}

// merge combines the submitted form with what is stored now. It returns the names of the settings that the user changed, and puts the stored
// value of every other setting into the form. It refuses if someone else has changed one of the same settings. Saving the form again then
// overwrites their change.
func (r *request) merge(settings []setting, stored url.Values) (changed []string, err error) {
	present := digests(settings, stored)
	opened := present
	if sent, parseErr := url.ParseQuery(r.form.Get(openedField)); parseErr == nil && len(sent) > 0 {
		opened = sent
	}
	var conflicts []string
	var blamed string
	for _, s := range settings {
		name := s[0]
		if typed := s.digest(r.form); typed == opened.Get(name) || typed == present.Get(name) {
			r.takeStored(s, stored)
			continue
		}
		changed = append(changed, name)
		if present.Get(name) != opened.Get(name) {
			blamed = cmp.Or(blamed, name)
			conflicts = append(conflicts, r.T("“%s” is now %.300q.", r.label(name), s.text(stored)))
		}
	}
	r.form.Set(openedField, present.Encode())
	if conflicts == nil {
		return changed, nil
	}
	return nil, objection{
		gateway.Conflict, blamed,
		r.T("Someone else has changed this since you opened the form, so nothing was saved. %s Save again to put your values in their place.", strings.Join(conflicts, " ")),
	}
}

func (r *request) takeStored(s setting, stored url.Values) {
	for _, input := range s {
		r.form.Del(input)
		if stored.Has(input) {
			r.form[input] = stored[input]
		}
	}
}
