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
		allowed[route.Method+route.Path] = route.require(r.who) == nil
	}
	// Anyone may open the start page, but it shows the overview only to callers who can read webhooks.
	allowed["GET"+Path+"/"] = r.who.Scopes.AllowReading(auth.Webhooks)
	current, _, _ := strings.Cut(strings.TrimPrefix(r.route.Path, Path+"/"), "/")

	var menu []menuGroup
	type section struct{ name, text string }
	add := func(heading string, sections ...section) {
		group := menuGroup{Heading: heading}
		for _, s := range sections {
			if allowed["GET"+Path+"/"+s.name] {
				group.Links = append(group.Links, tab{Text: s.text, URL: r.url("/" + s.name), Icon: cmp.Or(s.name, "overview"), Current: s.name == current && r.route.Path != ""})
			}
		}
		if group.Links != nil {
			menu = append(menu, group)
		}
	}
	add("", section{"", r.T("Overview")}, section{"webhooks", r.T("Webhooks")}, section{"deliveries", r.T("Deliveries")}, section{"events", r.T("Events")},
		section{"feed", r.T("Feed")})
	partners := section{"partners", r.T("Your grant")}
	if r.who.Scopes.Allow(auth.Read) {
		partners.text = r.T("Partners")
	}
	add(r.T("Set-up"), partners, section{"event-types", r.T("Event types")}, section{"sources", r.T("Relay sources")}, section{"secrets", r.T("Named secrets")})
	add(r.T("Administration"), section{"all", r.T("Across accounts")},
		section{"alerts", r.T("Alerts")}, section{"accounts", r.T("Accounts")}, section{"audit", r.T("Audit trail")})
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
	if value == "" {
		changed.Del(field)
	} else {
		changed.Set(field, value)
	}
	return changed
}

// tab returns the link to a list with one field of its filter changed.
func (r *request) tab(path string, filter url.Values, field, value, text string) tab {
	return tab{Text: text, URL: link(r.url(path), with(filter, field, value)), Current: r.text(field) == value}
}

// pager has the links from a page of a list. Each is empty where it leads nowhere.
type pager struct{ First, Next string }

func (r *request) pager(path string, filter url.Values, next api.Cursor) (p pager) {
	if r.text("After") != "" {
		p.First = link(r.url(path), filter)
	}
	if next != "" {
		p.Next = link(r.url(path), with(filter, "After", string(next)))
	}
	return p
}

// pageOf cuts a page from a list that the gateway returns whole. Its cursor is a row's number.
func pageOf[T any](r *request, path string, filter url.Values, rows []T) ([]T, pager) {
	after, _ := strconv.Atoi(r.text("After"))
	if after < 0 || after >= len(rows) {
		after = 0
	}
	rows = rows[after:]
	if len(rows) <= api.DefaultPageSize {
		return rows, r.pager(path, filter, "")
	}
	return rows[:api.DefaultPageSize], r.pager(path, filter, api.Cursor(strconv.Itoa(after+api.DefaultPageSize)))
}

// cutShort leaves a list at most so many rows, and returns how many it has taken away.
func cutShort[T any](rows *[]T, most int) int {
	cut := max(len(*rows)-most, 0)
	*rows = (*rows)[:len(*rows)-cut]
	return cut
}

// mentions reports whether one of some texts holds what is searched for, in any letter case.
func mentions(search string, texts ...string) bool {
	return search == "" || strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(search))
}
