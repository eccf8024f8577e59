package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type webhooksCmd struct {
	List    webhooksListCmd    `cmd:"" default:"withargs" help:"List the webhooks, and how each is doing. This is the default."`
	Add     webhooksAddCmd     `cmd:"" help:"Register a webhook."`
	Edit    webhooksEditCmd    `cmd:"" aliases:"set" help:"Change a webhook. What is not given stays as it is."`
	Preview webhooksPreviewCmd `cmd:"" help:"Try a condition and fields on the latest events."`
	Status  webhooksStatusCmd  `cmd:"" aliases:"show" help:"Show whether a webhook keeps up."`
	Test    webhooksTestCmd    `cmd:"" help:"Send a test event now, and show the answer."`
	Pause   webhooksPauseCmd   `cmd:"" help:"Send nothing for now. Events wait."`
	Resume  webhooksResumeCmd  `cmd:"" help:"Send all that waited, and go on."`
	Replay  webhooksReplayCmd  `cmd:"" help:"Send past events again, as new deliveries."`
	Skip    webhooksSkipCmd    `cmd:"" help:"Drop the events that the webhook has not got yet."`
	Secret  webhooksSecretCmd  `cmd:"" help:"Replace the secret, and print the new one."`
	Delete  webhooksDeleteCmd  `cmd:"" help:"Delete a webhook, with what waits for it."`
	gatewayFlags
}

type webhookArg struct {
	ID string `arg:"" help:"The webhook's id."`
}

type webhooksListCmd struct {
	allFlags
	State string `nonempty:"" env:"-" placeholder:"STATE" help:"With --all: only those that are active, paused, failing or damaged."`
	jsonFlag
}

func (cmd *webhooksListCmd) Validate() error {
	if cmd.State != "" && !cmd.All {
		return errors.New("--state goes with --all")
	}
	return cmd.check()
}

// listedWebhook is a webhook as the API gives it, and its status.
type listedWebhook struct {
	api.Webhook
	Status api.WebhookStatus
}

func (cmd *webhooksListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	if cmd.All {
		found := c.AllWebhooks(ctx, api.AllWebhooksFilter{State: api.WebhookState(cmd.State), Holder: cmd.Holder, Origin: cmd.Origin})
		return showList(out, listFlags{jsonFlag: cmd.jsonFlag}, found, "No webhook matches, in any account.", allWebhooksTable)
	}
	webhooks, err := listWebhooks(ctx, c)
	if err != nil {
		return err
	}
	if len(webhooks) == 0 {
		out.note("This key sees no webhooks in this account. Register one with `waggle webhooks add URL`. For an admin, --all lists those of all accounts.")
	}
	return out.show(cmd.JSON, webhooks, webhookTable(webhooks))
}

func webhookTable(webhooks []listedWebhook) view {
	header := []string{"ID", "STATE", "WAITING", "FORMAT", "FILTERS", "URL", "DESCRIPTION OR NAME"}
	return table(webhooks, header, func(w listedWebhook) []string {
		waiting := strconv.FormatInt(w.Status.Waiting, 10)
		if w.Status.Waiting > 0 && w.Selective {
			waiting = "up to " + waiting
		}
		return []string{
			w.ID, string(w.Status.State), waiting, w.Format,
			shorten(strings.Join(w.Filters, ","), 40), w.URI, shorten(cmp.Or(w.Description, w.Name), 40),
		}
	})
}

func listWebhooks(ctx context.Context, c *client.Client) ([]listedWebhook, error) {
	webhooks, err := c.Webhooks(ctx)
	if err != nil {
		return nil, err
	}
	listed := make([]listedWebhook, len(webhooks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, webhook := range webhooks {
		group.Go(func() error {
			status, err := c.WebhookStatus(ctx, webhook.ID)
			if client.Status(err) == http.StatusNotFound {
				return nil // It was deleted just now, and is left out.
			}
			listed[i] = listedWebhook{Webhook: webhook, Status: status}
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(listed, func(w listedWebhook) bool { return w.ID == "" }), err
}

type webhooksStatusCmd struct {
	webhookArg
	jsonFlag
}

func (cmd *webhooksStatusCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	w, err := c.Webhook(ctx, cmd.ID)
	if err != nil {
		return err
	}
	s, err := c.WebhookStatus(ctx, cmd.ID)
	if err != nil {
		return err
	}
	state := string(s.State)
	switch s.PauseReason {
	case api.PausedByReceiver:
		state += " (the receiver answered 410)"
	case api.PausedByRevocation:
		state += " (its holder's last key was revoked)"
	}
	if s.Outage {
		state += " (an outage: new events wait until a probe succeeds)"
	}
	waiting := counted(s.Waiting, "event")
	if s.Waiting > 0 && w.Selective {
		waiting = "up to " + waiting
	}
	return out.show(cmd.JSON, s, append(webhookFields(w), fields(
		"State", state,
		"Waiting", waiting,
		"Oldest waiting", stampIfSet(s.OldestWaitingAt),
		"Pending", counted(s.Pending, "delivery"),
		"Failed", counted(s.Failed, "delivery"),
		"Held until", stampIfSet(s.HeldUntil),
		"Last success", stampIfSet(s.LastSuccessAt),
		"Failing since", stampIfSet(s.FailingSince),
		"Last error", s.LastError,
	)...))
}

func webhookFields(w api.Webhook) view {
	settings := fields("Id", w.ID, "Name", w.Name, "URL", w.URI, "Description", w.Description, "Format", w.Format, "Template", string(w.Template), "Filters", strings.Join(w.Filters, ", "))
	return append(settings, shapeFields(w.Shape)...)
}

type webhooksPauseCmd struct {
	webhookArg
}

func (cmd *webhooksPauseCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.PauseWebhook(ctx, cmd.ID), "Paused %s. Its events wait until `waggle webhooks resume`.", cmd.ID)
}

type webhooksResumeCmd struct {
	webhookArg
}

func (cmd *webhooksResumeCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.ResumeWebhook(ctx, cmd.ID), "Resumed %s.", cmd.ID)
}

type webhooksDeleteCmd struct {
	webhookArg
}

func (cmd *webhooksDeleteCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.DeleteWebhook(ctx, cmd.ID), "Deleted %s.", cmd.ID)
}
