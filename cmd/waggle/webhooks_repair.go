package main

import (
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type webhooksTestCmd struct {
	webhookArg
	Event string `placeholder:"NAME" help:"Send this event type's example, in place of webhook.test."`
	jsonFlag
}

func (cmd *webhooksTestCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	result, err := c.TestWebhook(ctx, cmd.ID, api.TestRequest{Event: cmd.Event})
	if err != nil {
		return err
	}
	err = out.show(cmd.JSON, result, fields("Delivery", result.DeliveryID, "Status", statusOf(result.Attempt),
		"Took", tookOf(result.Attempt), "Response", shorten(result.Response, 400)))
	if result.Error != "" {
		return errors.New("the test failed: " + result.Error)
	}
	return err
}

type webhooksReplayCmd struct {
	webhookArg
	periodFlags
	EventID []string `name:"event-id" placeholder:"ID" help:"These events, in place of a period."`
	DryRun  bool     `help:"Only count the events."`
	jsonFlag
}

func (cmd *webhooksReplayCmd) Validate() error {
	if time.Time(cmd.Since).IsZero() == (len(cmd.EventID) == 0) {
		return errors.New("give either --since or --event-id")
	}
	return nil
}

func (cmd *webhooksReplayCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	count, err := c.Replay(ctx, cmd.ID, api.ReplayRequest{Period: cmd.period(), EventIDs: cmd.EventID, DryRun: cmd.DryRun})
	if err != nil {
		return err
	}
	verb := "Replaying"
	if cmd.DryRun {
		verb = "Would replay"
	}
	return out.show(cmd.JSON, api.Count{Count: count}, line("%s %s.", verb, counted(count, "event")))
}

type webhooksSkipCmd struct {
	webhookArg
	Until lastMoment `placeholder:"TIME" help:"Only up to this time in UTC (2027-01-31T09:30), or this long ago (90m, 7d)."`
	jsonFlag
}

func (cmd *webhooksSkipCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	skipped, err := c.Skip(ctx, cmd.ID, api.SkipRequest{Until: time.Time(cmd.Until)})
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, skipped, line("Skipped %s and cancelled %s.",
		counted(skipped.Skipped, "waiting event"), counted(skipped.Cancelled, "delivery")))
}

type webhooksSecretCmd struct {
	webhookArg
	jsonFlag
}

func (cmd *webhooksSecretCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	secret, err := c.RotateSecret(ctx, cmd.ID)
	if err != nil {
		return err
	}
	defer out.note("Deliveries are signed with this secret from now on. It is not shown again.")
	return out.show(cmd.JSON, api.NewSecret{Secret: secret}, line("%s", secret))
}
