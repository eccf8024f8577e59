package client

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
)

func (r request) page(p api.Paging) request {
	if p.Limit != 0 {
		r = r.where("Limit", strconv.Itoa(p.Limit))
	}
	return r.where("After", string(p.After))
}

func (r request) during(p api.Period) request {
	return r.where("Since", timeParam(p.Since)).where("Until", timeParam(p.Until))
}

func timeParam(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// items returns a list that the gateway answers in a single page.
func items[T any](ctx context.Context, c *Client, r request) ([]T, error) {
	page, err := call[api.Page[T]](ctx, c, r)
	return page.Items, err
}

// walk yields the items of one page after another. An error is the last thing
// yielded. Pages grow, so that taking a few is cheap and taking all is quick.
func walk[T any](fetch func(api.Paging) (api.Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		paging := api.Paging{Limit: api.DefaultPageSize}
		for {
			page, err := fetch(paging)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			// Only an empty Next marks the end. A search can return an empty page and still have more results.
			if page.Next == "" {
				return
			}
			paging = api.Paging{After: page.Next, Limit: min(2*paging.Limit, api.MaxPageSize)}
		}
	}
}
