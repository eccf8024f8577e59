package console

import (
	"strconv"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

type eventsPage struct {
	Search   string
	Patterns []string
	Rows     []api.Event
	Pager    pager
	// Delivery is set if the searched text is the id of a delivery.
	Delivery *api.Delivery
	// Onward is the URL that continues a search which ran out of time before it had filled the page.
	Onward string
	// Continued is set on every answer to a search but the first. NoneFound is set while none of its answers has had a row.
	Filtered, Continued, NoneFound bool
}

func listEvents(r *request) error {
	groups, err := r.typeGroups()
	if err != nil {
		return err
	}
	filter := r.filled("Search", "Event", "Since", "Until")
	page := eventsPage{Search: r.text("Search"), Patterns: choices(groups), Filtered: len(filter) > 0, Continued: r.text("After") != ""}
	if r.problem != nil {
		return r.render("events", page)
	}
	period, err := r.period()
	if err != nil {
		return err
	}
	// Found counts the rows that earlier answers of this search have put on the page.
	earlier, uncounted := strconv.Atoi(r.text("Found"))
	paging := r.paging()
	paging.Limit = api.DefaultPageSize - earlier
	found, err := r.gateway.Events(r.ctx, r.who, api.EventFilter{Period: period, Event: r.text("Event"), Search: page.Search}, paging)

	page.Rows, page.Pager = found.Items, r.pager("/events", filter, found.Next)
	page.NoneFound = uncounted == nil && earlier+len(found.Items) == 0
	if page.Search != "" && found.Next != "" && len(found.Items) < paging.Limit {
		page.Onward = r.pager("/events", with(filter, "Found", strconv.Itoa(earlier+len(found.Items))), found.Next).Next
	}
	if page.Search != "" && !page.Continued {
		// The search may be any text, so an error only says that it is no delivery's id.
		if detail, err := r.gateway.Delivery(r.ctx, r.who, gateway.TrimCopiedID(page.Search)); err == nil {
			page.Delivery = &detail.Delivery
		}
	}
	return r.show(err, "events", page)
}
