package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// allFlags widen a command to all accounts. They have no environment variables, which would silently widen every later command too.
type allFlags struct {
	All    bool   `env:"-" help:"In all accounts. It needs the scope admin."`
	Origin string `nonempty:"" env:"-" placeholder:"URL" help:"With --all: only this receiver, as in https://partner.example."`
	Holder string `nonempty:"" env:"-" placeholder:"NAME" help:"With --all: only this holder's webhooks."`
}

func (f allFlags) narrowed() bool { return f.Origin != "" || f.Holder != "" }

func (f allFlags) check() error {
	if f.narrowed() && !f.All {
		return errors.New("--origin and --holder go with --all")
	}
	return nil
}

func (f allFlags) widen(filter api.DeliveryFilter) api.AllDeliveriesFilter {
	return api.AllDeliveriesFilter{DeliveryFilter: filter, Origin: f.Origin, Holder: f.Holder}
}

// withAccounts puts the column ACCOUNT before a table of some items.
func withAccounts[T any](rows view, items []T, account func(T) string) view {
	for i := range rows {
		cell := "ACCOUNT"
		if i > 0 {
			cell = account(items[i-1])
		}
		rows[i] = append([]string{cell}, rows[i]...)
	}
	return rows
}

func allWebhooksTable(webhooks []api.AccountWebhook) view {
	listed := make([]listedWebhook, len(webhooks))
	for i, w := range webhooks {
		listed[i] = listedWebhook{Webhook: w.Webhook, Status: w.Status}
	}
	return withAccounts(webhookTable(listed), webhooks, func(w api.AccountWebhook) string { return w.Account })
}

func allDeliveriesTable(deliveries []api.AccountDelivery) view {
	plain := make([]api.Delivery, len(deliveries))
	for i, d := range deliveries {
		plain[i] = d.Delivery
	}
	return withAccounts(deliveryTable(plain), deliveries, func(d api.AccountDelivery) string { return d.Account })
}

type findCmd struct {
	ID string `arg:"" help:"The id of a webhook, a delivery, an event, a key or an alert."`
	jsonFlag
	gatewayFlags
}

func (cmd *findCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	found, err := c.Find(ctx, cmd.ID)
	if err != nil {
		return err
	}
	kind := string(found.Kind)
	if found.Deleted {
		kind += " (deleted)"
	}
	return out.show(cmd.JSON, found,
		fields("Kind", kind, "Id", found.ID, "Account", found.Account, "Holder", found.Holder, "Webhook", found.WebhookID, "Created", stamp(found.CreatedAt)))
}

type overviewCmd struct {
	jsonFlag
	gatewayFlags
}

func (cmd *overviewCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	o, err := c.Overview(ctx)
	if err != nil {
		return err
	}
	count := func(n int) string { return humanize.Comma(int64(n)) }
	totals := fields(
		"Accounts", count(o.Accounts),
		"Webhooks", count(o.Webhooks)+", of which "+count(o.FailingWebhooks)+" failing and "+count(o.PausedWebhooks)+" paused",
		"Deliveries", humanize.Comma(o.Pending)+" pending, "+humanize.Comma(o.Failed)+" failed",
		"Receivers in trouble", count(o.ReceiverCount),
	)
	receivers := table(o.Receivers, []string{"RECEIVER", "ACCOUNTS", "PENDING", "FAILED", "FAILING SINCE", "LAST ERROR"}, func(r api.FailingReceiver) []string {
		return []string{r.Origin, count(r.Accounts), humanize.Comma(r.Pending), humanize.Comma(r.Failed), stampIfSet(r.FailingSince), shorten(r.LastError, 60)}
	})
	sources := table(o.Sources, []string{"REFUSING SOURCE", "ACCOUNT", "REASON"}, func(s api.RefusingSource) []string {
		return []string{s.Name, s.Account, shorten(s.LastRefusal, 60)}
	})
	backlogs := table(o.Backlogs, []string{"BACKLOG OF", "ACCOUNT", "STATE", "WAITING", "OLDEST", "RECEIVER"}, func(b api.Backlog) []string {
		return []string{b.WebhookID, b.Account, string(b.State), humanize.Comma(b.Waiting), stampIfSet(b.OldestWaitingAt), b.Origin}
	})
	busiest := table(o.Busiest, []string{"BUSIEST IN 5 MINUTES", "EVENTS DELIVERED", "FAILED ATTEMPTS"}, func(b api.BusyAccount) []string {
		return []string{b.Account, humanize.Comma(b.Events), humanize.Comma(b.Failed)}
	})
	nodes := table(o.Nodes, []string{"NODE", "SINCE", "SHARDS"}, func(n api.Node) []string {
		return []string{n.Host, stamp(n.Since), strconv.Itoa(n.Shards)}
	})
	return out.show(cmd.JSON, o, totals, receivers, sources, backlogs, busiest, nodes)
}
