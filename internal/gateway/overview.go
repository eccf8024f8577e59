package gateway

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
)

const (
	// overviewRows is the length of each of the overview's lists.
	overviewRows = 10
	// busyWithin is how far back the busiest accounts are judged.
	busyWithin = 5 * time.Minute
)

// Overview tells an admin how the whole gateway is doing. The number of its queries does not depend on the number of accounts.
func (g *Gateway) Overview(ctx context.Context, p auth.Principal) (api.Overview, error) {
	if err := Require(p, auth.Admin); err != nil {
		return api.Overview{}, err
	}
	var overview api.Overview
	var webhooks []models.WebhookSummary
	var open map[models.LaneID]models.OpenCounts

	var reads errgroup.Group
	reads.Go(func() (err error) {
		webhooks, err = g.store.WebhookSummaries(ctx, models.SummaryQuery{})
		return err
	})
	reads.Go(func() (err error) {
		open, err = g.store.AllOpenCounts(ctx)
		return err
	})
	if err := reads.Wait(); err != nil {
		return overview, err
	}
	addTotals(&overview, webhooks, open)

	reads.Go(func() error { return g.addFailingReceivers(ctx, &overview, webhooks, open) })
	reads.Go(func() error { return g.addBacklogs(ctx, &overview, webhooks) })
	reads.Go(func() error { return g.addAccounts(ctx, &overview) })
	reads.Go(func() error { return g.addRefusingSources(ctx, &overview) })
	reads.Go(func() error { return g.addNodes(ctx, &overview) })
	err := reads.Wait()
	return overview, err
}

func addTotals(overview *api.Overview, webhooks []models.WebhookSummary, open map[models.LaneID]models.OpenCounts) {
	overview.Webhooks = len(webhooks)
	for _, w := range webhooks {
		switch w.State() {
		case api.WebhookFailing:
			overview.FailingWebhooks++
		case api.WebhookPaused:
			overview.PausedWebhooks++
		}
	}
	for _, counts := range open {
		overview.Pending += counts.Pending
		overview.Failed += counts.Failed
	}
}

// addBacklogs adds the largest backlogs to the overview. To save work, it counts only the webhooks that are furthest behind in their logs.
// That distance includes events that a webhook does not want, so an idle one can seem behind. The candidates are therefore chosen for each
// state separately, so that idle webhooks cannot crowd out paused or failing ones.
func (g *Gateway) addBacklogs(ctx context.Context, overview *api.Overview, webhooks []models.WebhookSummary) error {
	behind := slices.DeleteFunc(slices.Clone(webhooks), func(w models.WebhookSummary) bool { return w.Behind == 0 })
	slices.SortFunc(behind, func(a, b models.WebhookSummary) int { return cmp.Compare(b.Behind, a.Behind) })
	var candidates []models.LaneID
	for _, group := range groupBy(behind, models.WebhookSummary.State).members {
		candidates = append(candidates, lanesOf(firstRows(group))...)
	}
	states, err := g.store.LaneStatesOf(ctx, candidates)
	if err != nil {
		return err
	}
	byAccount := groupBy(states, func(s models.LaneState) int64 { return s.ID.Account() })
	names, err := g.store.AccountNames(ctx, byAccount.keys)
	if err != nil {
		return err
	}
	var largest []api.Backlog
	for _, account := range byAccount.keys {
		own := byAccount.members[account]
		backlogs, err := g.store.Backlogs(ctx, account, own)
		if err != nil {
			return err
		}
		for i, state := range own {
			status := presentStatus(state, backlogs[i], models.OpenCounts{})
			if status.Waiting > 0 {
				largest = append(largest, api.Backlog{
					Account: names[account], WebhookID: state.Webhook.ID, Holder: state.Webhook.Holder, Origin: egress.Origin(state.Webhook.URI),
					State: status.State, Waiting: status.Waiting, OldestWaitingAt: status.OldestWaitingAt,
				})
			}
		}
	}
	slices.SortStableFunc(largest, func(a, b api.Backlog) int { return cmp.Compare(b.Waiting, a.Waiting) })
	overview.Backlogs = firstRows(largest)
	return nil
}

func firstRows[T any](rows []T) []T { return rows[:min(len(rows), overviewRows)] }

func (g *Gateway) addAccounts(ctx context.Context, overview *api.Overview) error {
	count, err := g.store.CountAccounts(ctx)
	if err != nil {
		return err
	}
	overview.Accounts = int(count)
	busiest, err := g.store.BusiestAccounts(ctx, models.Now().Add(-busyWithin), overviewRows)
	if err != nil {
		return err
	}
	accounts := make([]int64, len(busiest))
	for i, stat := range busiest {
		accounts[i] = stat.AccountID
	}
	names, err := g.store.AccountNames(ctx, accounts)
	for _, stat := range busiest {
		if name, exists := names[stat.AccountID]; exists {
			overview.Busiest = append(overview.Busiest, api.BusyAccount{Account: name, Events: stat.Events, Delivered: stat.Delivered, Failed: stat.Failed})
		}
	}
	return err
}

func (g *Gateway) addRefusingSources(ctx context.Context, overview *api.Overview) error {
	sources, err := g.store.RefusingSources(ctx, overviewRows)
	if err != nil {
		return err
	}
	accounts := groupBy(sources, func(s models.Source) int64 { return s.AccountID }).keys
	names, err := g.store.AccountNames(ctx, accounts)
	for _, source := range sources {
		overview.Sources = append(overview.Sources, api.RefusingSource{Account: names[source.AccountID], Name: source.Name, LastRefusal: source.LastRefusal})
	}
	return err
}

func (g *Gateway) addNodes(ctx context.Context, overview *api.Overview) error {
	if !g.store.Shared() {
		host, _ := os.Hostname() // A node without a name is still listed.
		overview.Nodes = []api.Node{{Host: host, Since: g.startedAt.Time(), Shards: models.Shards}}
		return nil
	}
	nodes, err := g.store.Nodes(ctx)
	for _, node := range nodes {
		overview.Nodes = append(overview.Nodes, api.Node{Host: node.Host, Since: node.ID.CreatedAt().Time(), Shards: node.Shards})
	}
	return err
}
