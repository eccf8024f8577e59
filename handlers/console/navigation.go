package console

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
)

// tab is a link among others, of which one is current.
type tab struct {
	Text, URL, Icon string
	Count           int
	Current         bool
}

type menuGroup struct {
	Heading string
	Links   []tab
}

// menu returns the sections whose pages the caller's scopes allow.
func (r *request) menu() []menuGroup {
	allowed := map[string]bool{}
	for _, route := range Routes() {
		allowed[route.Method+route.Path] = r.who.Scopes.Allow(route.Scopes)
	}
	// The start page is open to all, but is an overview only for these.
	allowed["GET"+Path+"/"] = r.who.Scopes.Allow(auth.Webhooks)
	current, _, _ := strings.Cut(strings.TrimPrefix(r.route.Path, Path+"/"), "/")

	var menu []menuGroup
	add := func(heading string, sections ...[2]string) {
		group := menuGroup{Heading: heading}
		for _, section := range sections {
			if name, path := section[0], Path+"/"+section[0]; allowed["GET"+path] {
				group.Links = append(group.Links, tab{Text: section[1], URL: path, Icon: cmp.Or(name, "overview"), Current: name == current && r.route.Path != ""})
			}
		}
		if group.Links != nil {
			menu = append(menu, group)
		}
	}
	add("", [2]string{"", r.T("Overview")}, [2]string{"webhooks", r.T("Webhooks")}, [2]string{"deliveries", r.T("Deliveries")}, [2]string{"events", r.T("Events")})
	add(r.T("Set-up"), [2]string{"event-types", r.T("Event types")}, [2]string{"sources", r.T("Relay sources")}, [2]string{"secrets", r.T("Named secrets")})
	add(r.T("Administration"), [2]string{"alerts", r.T("Alerts")}, [2]string{"accounts", r.T("Accounts")})
	return menu
}

func link(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// with returns a copy of a query in which a field has a value, or is gone if that is empty.
func with(query url.Values, field, value string) url.Values {
	changed := url.Values{}
	maps.Copy(changed, query)
	if changed.Set(field, value); value == "" {
		changed.Del(field)
	}
	return changed
}

// tab returns the link to a list with one field of its filter changed.
func (r *request) tab(path string, filter url.Values, field, value, text string) tab {
	return tab{Text: text, URL: link(Path+path, with(filter, field, value)), Current: r.text(field) == value}
}

// pager has the links from a page of a list. Each is empty where it leads nowhere.
type pager struct{ First, Next string }

func (r *request) pager(path string, filter url.Values, next api.Cursor) (p pager) {
	if r.text("After") != "" {
		p.First = link(Path+path, filter)
	}
	if next != "" {
		p.Next = link(Path+path, with(filter, "After", string(next)))
	}
	return p
}

// pageOf cuts a page from a list that the gateway returns whole. Its cursor is a row's number.
func pageOf[T any](r *request, path string, filter url.Values, rows []T) ([]T, pager) {
	after, _ := strconv.Atoi(r.text("After"))
	if after < 0 || after >= len(rows) {
		after = 0
	}
	if rows = rows[after:]; len(rows) <= api.DefaultPageSize {
		return rows, r.pager(path, filter, "")
	}
	return rows[:api.DefaultPageSize], r.pager(path, filter, api.Cursor(strconv.Itoa(after+api.DefaultPageSize)))
}

// mentions reports whether one of some texts holds what is searched for, in any letter case.
func mentions(search string, texts ...string) bool {
	return search == "" || strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(search))
}
