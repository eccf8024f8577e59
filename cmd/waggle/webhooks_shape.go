package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// shapeFlags are a condition and the fields that stay, for a webhook or a grant.
type shapeFlags struct {
	Where string   `nonempty:"" placeholder:"JSON" help:"A condition on the events, such as '{\"State\":[3,4],\"Seller.ShopId\":7}'."`
	Only  []string `nonempty:"" placeholder:"PATH" help:"The members to keep, such as OrderNumber,OrderItems.Quantity."`
	Omit  []string `nonempty:"" placeholder:"PATH" help:"The members to leave out."`
}

// shape converts the flags into an api.Shape. cleared names the flags whose stored value is to be removed.
func (f shapeFlags) shape(cleared ...string) (api.Shape, error) {
	shape := api.Shape{Only: f.Only, Omit: f.Omit}
	if f.Where != "" {
		shape.Where = jsontext.Value(f.Where)
		if shape.Where.Compact() != nil || shape.Where.Kind() != '{' {
			return shape, errors.New(`--where must be a JSON object, as in '{"State":[3,4]}'`)
		}
	}
	given := map[string]bool{"where": f.Where != "", "only": f.Only != nil, "omit": f.Omit != nil}
	for _, name := range cleared {
		if given[name] {
			return shape, givenAndCleared(name)
		}
		switch name {
		case "where":
			shape.Where = jsontext.Value("{}")
		case "only":
			shape.Only = api.List{}
		case "omit":
			shape.Omit = api.List{}
		}
	}
	return shape, nil
}

func givenAndCleared(flag string) error {
	return fmt.Errorf("--%s and --clear %s contradict each other: give one of them", flag, flag)
}

func shapeFields(shape api.Shape) view {
	where := string(shape.Where)
	if where == "{}" {
		where = ""
	}
	return fields("Where", where, "Only", strings.Join(shape.Only, ", "), "Omit", strings.Join(shape.Omit, ", "))
}

type webhooksPreviewCmd struct {
	Filter []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"Names, or patterns such as 'order.*'. The default is all."`
	shapeFlags
	Template string `nonempty:"" placeholder:"JSON" help:"Show the bodies of this template: JSON, @FILE, or one of slack, teams and discord."`
	Holder   string `nonempty:"" placeholder:"NAME" help:"Apply this holder's grant as well."`
	Limit    int    `default:"5" help:"Print at most this many, newest first."`
	jsonFlag
}

func (cmd *webhooksPreviewCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	shape, err := cmd.shape()
	if err != nil {
		return err
	}
	req := api.PreviewRequest{Filters: cmd.Filter, Shape: shape, Holder: cmd.Holder, Limit: cmd.Limit}
	if cmd.Template != "" {
		if req.Template, err = readTemplate(cmd.Template); err != nil {
			return err
		}
	}
	preview, err := c.Preview(ctx, req)
	if err != nil {
		return err
	}
	for _, path := range preview.UnknownPaths {
		out.note("Warning: the path %q leads to nothing in the latest %s.", path, counted(preview.Examined, "event"))
	}
	switch {
	case preview.Examined == 0:
		out.note("There are no events to try this on.")
	case len(preview.Items) == 0:
		out.note("The condition holds for none of the latest %s.", counted(preview.Examined, "event"))
	}
	var views []view
	for i, event := range preview.Items {
		if preview.Bodies != nil {
			event.Data = preview.Bodies[i]
		}
		views = append(views, line("%s  %s  %s", stamp(event.CreatedAt), event.Event, event.ID), document(event.Data))
	}
	return out.show(cmd.JSON, preview, views...)
}
