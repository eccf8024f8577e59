package models

import (
	"fmt"

	"github.com/waggle/waggle/internal/filter"
)

// routes is the writer's own memory of each account's filters.
type routes map[int64]*route

// route is an account's filters as of one Log.Routing.
type route struct {
	routing int64
	filters []filter.Set
	counts  map[string]int
}

// maxRouteNames bounds a route's memory, since a relay may bring any name.
const maxRouteNames = 1000

func (r routes) of(t *txn, log *Log) (*route, error) {
	if known := r[log.AccountID]; known != nil && known.routing == log.Routing && len(known.counts) < maxRouteNames {
		return known, nil
	}
	var webhooks []Webhook
	if err := liveWebhooks(t.db, log.AccountID).Select("spans").Find(&webhooks).Error; err != nil {
		return nil, fmt.Errorf("read the filters: %w", err)
	}
	fresh := &route{routing: log.Routing, counts: map[string]int{}}
	for _, webhook := range webhooks {
		fresh.filters = append(fresh.filters, webhook.Spans.Latest())
	}
	r[log.AccountID] = fresh
	return fresh, nil
}

func (r *route) matching(name string) int {
	count, known := r.counts[name]
	if !known {
		for _, filters := range r.filters {
			if filters.Match(name) {
				count++
			}
		}
		r.counts[name] = count
	}
	return count
}
