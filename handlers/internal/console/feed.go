package console

import "github.com/waggle/waggle/api"

// feedPage tells how to read the feed, and shows what it has for whoever is signed in.
type feedPage struct {
	// Gateway is the address of the gateway as its users reach it.
	Gateway  string
	Patterns []string
	Rows     []api.Event
	// Onward is the address of the rows that come after these.
	Onward string
}

func showFeed(r *request) error {
	groups, err := r.typeGroups()
	if err != nil {
		return err
	}
	page := feedPage{Gateway: r.call.BaseURL(), Patterns: choices(groups)}
	if r.problem != nil {
		return r.render("feed", page)
	}
	period, err := r.period()
	if err != nil {
		return err
	}
	query := api.FeedQuery{After: r.paging().After, Since: period.Since, Filters: r.words("Filters")}
	// The call does not wait, so it never has to check the session again and needs no recheck function.
	found, err := r.gateway.Feed(r.ctx, r.who, query, nil)
	page.Rows = found.Items
	page.Onward = r.pager("/feed", r.filled("Filters"), found.Next).Next
	return r.show(err, "feed", page)
}
