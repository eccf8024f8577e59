package gateway

import (
	"cmp"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

var errCursor = invalid("it is not the Next of an earlier page of this list")

func pageSize(paging api.Paging) (int, error) {
	limit := cmp.Or(paging.Limit, api.DefaultPageSize)
	return limit, in("Limit", checkRange(limit, 1, api.MaxPageSize))
}

// pageAfterID reads the paging of a list whose cursors are ids.
func pageAfterID(paging api.Paging) (after models.ID, limit int, err error) {
	if paging.After != "" {
		var ok bool
		if after, ok = models.ParseID(string(paging.After)); !ok {
			return after, 0, in("After", errCursor)
		}
	}
	limit, err = pageSize(paging)
	return after, limit, err
}

// cutPage cuts rows to the limit and returns the cursor of the next page. The caller reads one row more than the limit, which shows whether
// there is a next page.
func cutPage[T any](rows []T, limit int, id func(T) models.ID) ([]T, api.Cursor) {
	if len(rows) <= limit {
		return rows, ""
	}
	return rows[:limit], api.Cursor(id(rows[limit-1]).String())
}

// onePage converts rows into a page of the API, and passes on the error from reading them.
func onePage[T, U any](rows []T, err error, present func(T) U) (api.Page[U], error) {
	page := api.Page[U]{Items: make([]U, len(rows))}
	for i, row := range rows {
		page.Items[i] = present(row)
	}
	return page, err
}

func storedPeriod(p api.Period) (models.Period, error) {
	if !p.Since.IsZero() && !p.Until.IsZero() && p.Until.Before(p.Since) {
		return models.Period{}, invalid("Until: it is before Since")
	}
	period := models.Period{Since: models.At(p.Since), Until: models.At(p.Until)}
	if !p.Until.IsZero() {
		// 0 means an open end, so an Until at or before the start of 1970 is stored as 1.
		period.Until = max(period.Until, 1)
	}
	return period, nil
}
