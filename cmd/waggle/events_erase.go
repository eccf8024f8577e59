package main

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type eventsEraseCmd struct {
	ID     string `arg:"" optional:"" help:"The id of one event, in place of --where."`
	Where  string `env:"-" placeholder:"JSON" help:"The condition, such as '{\"Customer.Id\":4711}'."`
	DryRun bool   `help:"Only count the events."`
	jsonFlag
}

func (cmd *eventsEraseCmd) Validate() error {
	if (cmd.ID == "") == (cmd.Where == "") || cmd.ID != "" && cmd.DryRun {
		return errors.New("give either an event's id, or --where with an optional --dry-run")
	}
	return nil
}

func (cmd *eventsEraseCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	if cmd.ID != "" {
		if err := c.EraseEvent(ctx, cmd.ID); err != nil {
			return err
		}
		return out.show(cmd.JSON, api.Count{Count: 1}, line("The event is erased."))
	}
	where := jsontext.Value(cmd.Where)
	if !where.IsValid() {
		return errors.New(`--where must be a JSON object, as in '{"Customer.Id":4711}'`)
	}
	count, err := c.EraseEvents(ctx, api.EraseRequest{Where: where, DryRun: cmd.DryRun})
	if err != nil {
		return err
	}
	if count == 0 {
		out.note(`No event matches. Check the path, and whether the value is a number (4711) or a string ("4711").`)
	}
	outcome := "Erased %s."
	if cmd.DryRun {
		outcome = "Would erase %s."
	}
	return out.show(cmd.JSON, api.Count{Count: count}, line(outcome, counted(count, "event")))
}
