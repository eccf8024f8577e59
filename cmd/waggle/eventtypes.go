package main

import (
	"context"
	"fmt"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type eventTypesCmd struct {
	List   eventTypesListCmd   `cmd:"" default:"withargs" help:"List the event types. This is the default."`
	Put    eventTypesPutCmd    `cmd:"" help:"Declare an event type, or replace it. It needs the scope admin."`
	Delete eventTypesDeleteCmd `cmd:"" help:"Delete an event type that no filter names. It needs the scope admin."`
	gatewayFlags
}

type eventTypesListCmd struct{ jsonFlag }

func (cmd *eventTypesListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	types, err := c.EventTypes(ctx)
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, types, table(types, []string{"NAME", "MODULE", "DISPLAY", "DESCRIPTION"}, func(t api.EventType) []string {
		return []string{t.Name, t.Module, t.Display, shorten(t.Description, 60)}
	}))
}

type eventTypesPutCmd struct {
	Name        string `arg:"" help:"Its name, such as invoice.paid."`
	Display     string `placeholder:"TEXT" help:"What people call it."`
	Description string `placeholder:"TEXT" help:"When it happens."`
	Module      string `placeholder:"NAME" help:"The module that publishes it."`
	Example     string `nonempty:"" placeholder:"JSON" help:"The Data that a test of this type carries."`
	jsonFlag
}

func (cmd *eventTypesPutCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	request := api.EventTypeRequest{Display: cmd.Display, Description: cmd.Description, Module: cmd.Module}
	if cmd.Example != "" {
		if err := api.Decode([]byte(cmd.Example), &request.Example); err != nil {
			return fmt.Errorf("--example: %w", err)
		}
	}
	declared, err := c.PutEventType(ctx, cmd.Name, request)
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, declared, line("Declared the event type %s.", declared.Name))
}

type eventTypesDeleteCmd struct {
	Name string `arg:"" help:"The event type's name."`
}

func (cmd *eventTypesDeleteCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.DeleteEventType(ctx, cmd.Name), "Deleted the event type %s.", cmd.Name)
}
