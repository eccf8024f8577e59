package models

import (
	"database/sql"
	"sync"

	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// routes keeps each account's route from one commit to the next.
type routes struct{ byAccount sync.Map }

func (r *routes) of(account int64) *route {
	found, _ := r.byAccount.Load(account)
	known, _ := found.(*route)
	return known
}

// route has the filters of an account's webhooks as of one Log.Routing, to count how many get an event. Only the commit that is writing to
// the account may use it.
type route struct {
	routing int64
	filters []filter.Set
	// counts caches the results of matching, by event name.
	counts map[string]int
}

// maxRouteNames bounds a route's memory, since a relay may bring any name.
const maxRouteNames = 1000

// routeQueries returns the queries for the routes that a group needs and that are
// out of date. Its caller calls keep once the queries have succeeded.
func (t *txn) routeQueries(g *group) (queries []sqlbatch.Query, keep func()) {
	routes := &t.store.writer.routes
	fresh := map[int64]*route{}
	for _, j := range g.jobs {
		if !j.route || fresh[j.account] != nil {
			continue
		}
		log, err := t.log(j.account)
		if err != nil {
			continue
		}
		if known := routes.of(j.account); known != nil && known.routing == log.Routing {
			continue
		}
		fresh[j.account] = &route{routing: log.Routing, counts: map[string]int{}}
		query := sqlbatch.Query{
			Statement: sqlbatch.ForKeys("SELECT spans FROM webhooks WHERE deleted_at = 0 AND lane_id > ? AND lane_id < …", int64(FirstLane(j.account))),
			Row:       fresh[j.account].addWebhook,
		}
		query.Add(int64(FirstLane(j.account + 1)))
		queries = append(queries, query)
	}
	return queries, func() {
		for account, read := range fresh {
			routes.byAccount.Store(account, read)
		}
	}
}

// addWebhook adds a webhook's filters to the route. Damaged filters match nothing, so that they do not stop the account's publishing. The
// webhook's lane reports the damage, and the events stay in the log.
func (r *route) addWebhook(rows *sql.Rows) error {
	var spans filter.Spans
	err := rows.Scan(&spans)
	r.filters = append(r.filters, spans.Latest())
	return err
}

// matching returns how many webhooks get an event with this name.
func (r *route) matching(name string) int {
	if count, known := r.counts[name]; known {
		return count
	}
	count := 0
	for _, filters := range r.filters {
		if filters.Match(name) {
			count++
		}
	}
	if len(r.counts) == maxRouteNames {
		clear(r.counts)
	}
	r.counts[name] = count
	return count
}
