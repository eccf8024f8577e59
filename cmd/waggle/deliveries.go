package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type deliveriesCmd struct {
	List   deliveriesListCmd   `cmd:"" default:"withargs" help:"List deliveries. This is the default."`
	Show   deliveriesShowCmd   `cmd:"" help:"Show a delivery with its body and its attempts."`
	Retry  deliveriesRetryCmd  `cmd:"" help:"Make one more attempt now: at one delivery, or at all that match."`
	Cancel deliveriesCancelCmd `cmd:"" help:"Give up all pending and failed deliveries that match."`
	Erase  deliveriesEraseCmd  `cmd:"" help:"Erase a direct send's payload, and the answers to it."`
	gatewayFlags
}

const deliveryFilterNames = "--webhook, --state, --label, --since or --until"

type deliveryFilterFlags struct {
	Webhook string `nonempty:"" placeholder:"ID" help:"Only those to this webhook."`
	State   string `nonempty:"" placeholder:"STATE" help:"Only those that are pending, delivered, failed or cancelled."`
	Label   string `nonempty:"" placeholder:"TEXT" help:"Only those with this label."`
	periodFlags
}

func (f deliveryFilterFlags) filter() api.DeliveryFilter {
	return api.DeliveryFilter{
		Period: f.period(), WebhookID: f.Webhook, State: api.DeliveryState(strings.ToLower(f.State)), Label: f.Label,
	}
}

func (f deliveryFilterFlags) given() bool {
	return f != deliveryFilterFlags{}
}

type deliveriesListCmd struct {
	deliveryFilterFlags
	allFlags
	listFlags
}

func (cmd *deliveriesListCmd) Validate() error { return cmd.check() }

func (cmd *deliveriesListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	if cmd.All {
		found := c.AllDeliveries(ctx, cmd.widen(cmd.filter()))
		return showList(out, cmd.listFlags, found, "No delivery matches, in any account.", allDeliveriesTable)
	}
	return showList(out, cmd.listFlags, c.Deliveries(ctx, cmd.filter()), "No delivery matches. For an admin, --all looks in all accounts.", deliveryTable)
}

func deliveryTable(deliveries []api.Delivery) view {
	header := []string{"DELIVERY", "CREATED", "STATE", "EVENTS", "ATTEMPTS", "LABEL", "URL"}
	return table(deliveries, header, func(d api.Delivery) []string {
		return []string{
			d.ID, stamp(d.CreatedAt), stateOf(d), strconv.Itoa(d.EventCount), strconv.Itoa(d.AttemptCount), d.Label, d.URL,
		}
	})
}

func stateOf(d api.Delivery) string {
	if d.Closed != "" {
		return fmt.Sprintf("%s (%s)", d.State, d.Closed)
	}
	return string(d.State)
}

type deliveriesShowCmd struct {
	ID string `arg:"" help:"The delivery's id, as its receiver saw it."`
	jsonFlag
}

func (cmd *deliveriesShowCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	d, err := c.Delivery(ctx, cmd.ID)
	if err != nil {
		return err
	}
	events := strings.Join(d.EventIDs, ", ")
	if len(d.EventIDs) > 3 {
		events = fmt.Sprintf("%d, from %s to %s", len(d.EventIDs), d.EventIDs[0], d.EventIDs[len(d.EventIDs)-1])
	}
	return out.show(cmd.JSON, d,
		fields("Id", d.ID, "State", stateOf(d.Delivery), "URL", d.URL, "Webhook", d.WebhookID, "Label", d.Label,
			"Events", events, "Erased events", strings.Join(d.ErasedEventIDs, ", "), "Withheld events", strings.Join(d.WithheldEventIDs, ", "),
			"Created", stamp(d.CreatedAt), "Next attempt", stampIfSet(d.NextAttemptAt)),
		document([]byte(d.Body)), attemptTable(d.Attempts))
}

func attemptTable(attempts []api.Attempt) view {
	return table(attempts, []string{"ATTEMPT", "AT", "STATUS", "TOOK", "ERROR", "RESPONSE"}, func(a api.Attempt) []string {
		if a.ResponseWithheld {
			a.Response = "(withheld)"
		}
		return []string{strconv.Itoa(a.Number), stamp(a.At), statusOf(a), tookOf(a), a.Error, shorten(a.Response, 80)}
	})
}

func statusOf(a api.Attempt) string {
	if a.Status == 0 {
		return "no answer"
	}
	return strconv.Itoa(a.Status)
}

func tookOf(a api.Attempt) string {
	return fmt.Sprintf("%d ms", a.DurationMs)
}

type deliveriesRetryCmd struct {
	ID    string `arg:"" optional:"" help:"One delivery's id. Without it, the flags pick the deliveries."`
	Split bool   `help:"Have two halves with new ids take the batch's place, to find an event that the receiver rejects. If the receiver has processed the batch, it gets the events twice."`
	deliveryFilterFlags
	allFlags
	jsonFlag
}

func (cmd *deliveriesRetryCmd) Validate() error {
	filtered := cmd.given() || cmd.narrowed()
	switch {
	case cmd.All && (cmd.ID != "" || !filtered):
		return errors.New("with --all, give no id, and at least one of --origin, --holder, " + deliveryFilterNames)
	case (cmd.ID != "") == filtered:
		return errors.New("give either a delivery's id, or at least one of " + deliveryFilterNames)
	case cmd.Split && cmd.ID == "":
		return errors.New("--split takes one delivery's id")
	default:
		return cmd.check()
	}
}

func (cmd *deliveriesRetryCmd) Run(ctx context.Context, out *output, c *client.Client) (err error) {
	if cmd.Split {
		if err := c.SplitDelivery(ctx, cmd.ID); err != nil {
			return err
		}
		return out.show(cmd.JSON, api.Count{Count: 2}, line("Split into two deliveries with new ids."))
	}
	var count int64
	switch {
	case cmd.ID != "":
		count, err = c.RetryDelivery(ctx, cmd.ID)
	case cmd.All:
		count, err = c.RetryAllDeliveries(ctx, cmd.widen(cmd.filter()))
	default:
		count, err = c.RetryDeliveries(ctx, cmd.filter())
	}
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, api.Count{Count: count}, line("Retrying %s.", counted(count, "delivery")))
}

type deliveriesCancelCmd struct {
	deliveryFilterFlags
	jsonFlag
}

func (cmd *deliveriesCancelCmd) Validate() error {
	if !cmd.given() {
		return errors.New("give at least one of " + deliveryFilterNames)
	}
	return nil
}

func (cmd *deliveriesCancelCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	count, err := c.CancelDeliveries(ctx, cmd.filter())
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, api.Count{Count: count}, line("Cancelled %s.", counted(count, "delivery")))
}

type deliveriesEraseCmd struct {
	ID string `arg:"" help:"The direct send's id."`
}

func (cmd *deliveriesEraseCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.EraseDelivery(ctx, cmd.ID), "Erased %s.", cmd.ID)
}
