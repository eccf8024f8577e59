package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const (
	// summariesAtOnce is how many webhooks one step of a list across accounts looks at.
	summariesAtOnce = 1000
	// accountsAtOnce is how many accounts a retry across accounts works on at the same time.
	accountsAtOnce = 4
)

// within returns the principal with which an admin looks into an account. It has no holder there, so all header values are masked.
func within(p auth.Principal, account int64, name string) auth.Principal {
	p.AccountID = account
	p.Account = name
	p.Holder = ""
	return p
}

// checkOrigin returns an origin in the spelling that URLs are compared by. It refuses a URL with a
// path, since the call would apply to every URL of that origin, which is more than its caller meant.
func checkOrigin(given string) (string, error) {
	if given == "" {
		return "", nil
	}
	given = strings.TrimSuffix(strings.TrimSpace(given), "/")
	_, authority, _ := strings.Cut(given, "://")
	origin := egress.Origin(given)
	if origin == "" || strings.ContainsAny(authority, "/?#@") {
		return "", invalid("Origin: give a receiver's scheme and host, and its port if it has one, as in https://partner.example")
	}
	return origin, nil
}

// holderFilter trims a holder's name. A name of only white space is left as it is, so that it matches no holder instead of all of them.
func holderFilter(given string) string { return cmp.Or(strings.TrimSpace(given), given) }

// webhookPicker picks the webhooks of a list across accounts.
type webhookPicker struct {
	store  *models.Store
	state  api.WebhookState
	origin string
}

func (g *Gateway) newWebhookPicker(f api.AllWebhooksFilter) (webhookPicker, error) {
	state := api.WebhookState(filter.Normal(string(f.State)))
	if !slices.Contains([]api.WebhookState{"", api.WebhookActive, api.WebhookPaused, api.WebhookFailing, api.WebhookDamaged}, state) {
		return webhookPicker{}, invalid("State: %.40q is not one of %s", f.State, "active, paused, failing, damaged")
	}
	origin, err := checkOrigin(f.Origin)
	return webhookPicker{store: g.store, state: state, origin: origin}, err
}

// mayPick reports whether a webhook may match, judging by its summary. A summary does not show damage, so pick checks the state again.
func (w webhookPicker) mayPick(summary models.WebhookSummary) bool {
	if w.state != "" && w.state != api.WebhookDamaged && w.state != summary.State() {
		return false
	}
	return w.origin == "" || egress.Origin(w.store.URIOf(summary)) == w.origin
}

// pick returns the first webhooks that match, and one more than the limit if there are more.
func (w webhookPicker) pick(ctx context.Context, query models.SummaryQuery, limit int) ([]models.LaneState, error) {
	var picked []models.LaneState
	query.Limit = summariesAtOnce
	for {
		summaries, err := w.store.WebhookSummaries(ctx, query)
		if err != nil || len(summaries) == 0 {
			return picked, err
		}
		query.After = summaries[len(summaries)-1].Lane
		summaries = slices.DeleteFunc(summaries, func(s models.WebhookSummary) bool { return !w.mayPick(s) })
		for part := range slices.Chunk(lanesOf(summaries), max(limit+1, api.DefaultPageSize)) {
			states, err := w.store.LaneStatesOf(ctx, part)
			if err != nil {
				return nil, err
			}
			states = slices.DeleteFunc(states, func(s models.LaneState) bool { return w.state != "" && s.State() != w.state })
			picked = append(picked, states...)
			if len(picked) > limit {
				return picked[:limit+1], nil
			}
		}
	}
}

func lanesOf(summaries []models.WebhookSummary) []models.LaneID {
	lanes := make([]models.LaneID, len(summaries))
	for i, summary := range summaries {
		lanes[i] = summary.Lane
	}
	return lanes
}

// AllWebhooks returns a page of all accounts' webhooks with their status, by account and then oldest first.
func (g *Gateway) AllWebhooks(ctx context.Context, p auth.Principal, f api.AllWebhooksFilter, paging api.Paging) (page api.Page[api.AccountWebhook], err error) {
	if err := Require(p, auth.Admin); err != nil {
		return page, err
	}
	limit, err := pageSize(paging)
	if err != nil {
		return page, err
	}
	query := models.SummaryQuery{Holder: holderFilter(f.Holder)}
	if paging.After != "" {
		after, err := strconv.ParseInt(string(paging.After), 10, 64)
		if err != nil {
			return page, in("After", errCursor)
		}
		query.After = models.LaneID(after)
	}
	picker, err := g.newWebhookPicker(f)
	if err != nil {
		return page, err
	}
	states, err := picker.pick(ctx, query, limit)
	if err != nil {
		return page, err
	}
	if len(states) > limit {
		states = states[:limit]
		page.Next = api.Cursor(strconv.FormatInt(int64(states[limit-1].ID), 10))
	}
	page.Items, err = g.presentAcrossAccounts(ctx, p, states)
	return page, err
}

// presentAcrossAccounts adds their accounts and their status to webhooks.
func (g *Gateway) presentAcrossAccounts(ctx context.Context, p auth.Principal, states []models.LaneState) ([]api.AccountWebhook, error) {
	byAccount := groupBy(states, func(s models.LaneState) int64 { return s.ID.Account() })
	names, err := g.store.AccountNames(ctx, byAccount.keys)
	if err != nil {
		return nil, err
	}
	counts, err := g.store.OpenCountsIn(ctx, byAccount.keys)
	if err != nil {
		return nil, err
	}
	var webhooks []api.AccountWebhook
	for _, account := range byAccount.keys {
		own := byAccount.members[account]
		backlogs, err := g.store.Backlogs(ctx, account, own)
		if err != nil {
			return nil, err
		}
		acting := within(p, account, names[account])
		for i, state := range own {
			webhooks = append(webhooks, api.AccountWebhook{
				Account: acting.Account, Webhook: presentWebhook(acting, *state.Webhook), Status: presentStatus(state, backlogs[i], counts[state.ID]),
			})
		}
	}
	return webhooks, nil
}

// groups has values by their keys, and the keys in the order in which they first came.
type groups[K comparable, V any] struct {
	keys    []K
	members map[K][]V
}

func groupBy[K comparable, V any](values []V, keyOf func(V) K) groups[K, V] {
	grouped := groups[K, V]{members: map[K][]V{}}
	for _, value := range values {
		key := keyOf(value)
		if grouped.members[key] == nil {
			grouped.keys = append(grouped.keys, key)
		}
		grouped.members[key] = append(grouped.members[key], value)
	}
	return grouped
}

func (g *Gateway) allDeliveriesQuery(ctx context.Context, p auth.Principal, f api.AllDeliveriesFilter) (query models.AllDeliveriesQuery, err error) {
	if err := Require(p, auth.Admin); err != nil {
		return query, err
	}
	query.DeliveryQuery, err = checkDeliveryFilter(f.DeliveryFilter)
	if err != nil {
		return query, err
	}
	picker, err := g.newWebhookPicker(api.AllWebhooksFilter{Origin: f.Origin})
	if err != nil || f.Holder == "" && f.WebhookID == "" && f.Origin == "" {
		return query, err
	}
	webhooks := models.SummaryQuery{Holder: holderFilter(f.Holder), ID: strings.ToLower(f.WebhookID), Deleted: true}
	if webhooks.Holder == "" && webhooks.ID == "" {
		query.DirectOrigin = picker.origin
	}
	summaries, err := g.store.WebhookSummaries(ctx, webhooks)
	if err != nil {
		return query, err
	}
	if len(summaries) == 0 && webhooks.ID != "" && webhooks.Holder == "" {
		return query, notFound(models.ErrNotFound, "webhook", f.WebhookID)
	}
	query.Lanes = lanesOf(slices.DeleteFunc(summaries, func(s models.WebhookSummary) bool { return !picker.mayPick(s) }))
	return query, nil
}

// AllDeliveries returns a page of all accounts' deliveries, newest first.
func (g *Gateway) AllDeliveries(ctx context.Context, p auth.Principal, f api.AllDeliveriesFilter, paging api.Paging) (page api.Page[api.AccountDelivery], err error) {
	before, limit, err := pageAfterID(paging)
	if err != nil {
		return page, err
	}
	query, err := g.allDeliveriesQuery(ctx, p, f)
	if err != nil {
		return page, err
	}
	query.Before = before
	query.Limit = limit + 1
	deliveries, err := g.store.AllDeliveries(ctx, query)
	if err != nil {
		return page, err
	}
	deliveries, page.Next = cutPage(deliveries, limit, func(d models.Delivery) models.ID { return d.ID })

	byAccount := groupBy(deliveries, func(d models.Delivery) int64 { return d.LaneID.Account() })
	names, err := g.store.AccountNames(ctx, byAccount.keys)
	if err != nil {
		return page, err
	}
	presented := map[int64][]api.Delivery{}
	for account, own := range byAccount.members {
		presented[account], err = g.presentDeliveries(ctx, within(p, account, names[account]), own)
		if err != nil {
			return page, err
		}
	}
	for _, d := range deliveries {
		account := d.LaneID.Account()
		page.Items = append(page.Items, api.AccountDelivery{Account: names[account], Delivery: presented[account][0]})
		presented[account] = presented[account][1:]
	}
	return page, nil
}

// RetryEverywhere is RetryAll in all accounts. After an error, some of them may be done.
func (g *Gateway) RetryEverywhere(ctx context.Context, p auth.Principal, f api.AllDeliveriesFilter) (api.Count, error) {
	return g.bulkEverywhere(ctx, p, f, g.store.ChangeAll)
}

// CountRetryEverywhere returns what RetryEverywhere would, and changes nothing.
func (g *Gateway) CountRetryEverywhere(ctx context.Context, p auth.Principal, f api.AllDeliveriesFilter) (api.Count, error) {
	return g.bulkEverywhere(ctx, p, f, g.store.CountAll)
}

func (g *Gateway) bulkEverywhere(ctx context.Context, p auth.Principal, f api.AllDeliveriesFilter, run bulkRun) (api.Count, error) {
	if f == (api.AllDeliveriesFilter{}) {
		return api.Count{}, invalid("give at least one of Origin, Holder, WebhookId, State, Label, Since and Until")
	}
	query, err := g.allDeliveriesQuery(ctx, p, f)
	if err != nil {
		return api.Count{}, err
	}
	query.Open = query.State == nil
	query.NoTests = true
	queries, err := g.store.QueriesByAccount(ctx, query)
	if err != nil {
		return api.Count{}, err
	}
	origin, _ := checkOrigin(f.Origin) // allDeliveriesQuery has already checked it.
	ctx = auditedBulk(ctx, p, f.DeliveryFilter, models.BulkRetry, detail("Holder", f.Holder), detail("Origin", origin))
	var total atomic.Int64
	accounts, ctx := errgroup.WithContext(ctx)
	accounts.SetLimit(accountsAtOnce)
	for _, own := range queries {
		accounts.Go(func() error {
			// Each account's part takes that account's turn at the database, as if it had made the call itself.
			count, err := run(models.ForAccount(ctx, own.Account), own, models.BulkRetry)
			total.Add(count)
			if errors.Is(err, models.ErrNotFound) {
				return nil // The account was deleted just now.
			}
			return err
		})
	}
	err = accounts.Wait()
	return api.Count{Count: total.Load()}, err
}
