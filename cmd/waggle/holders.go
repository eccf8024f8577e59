package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type holdersCmd struct {
	List holdersListCmd `cmd:"" default:"withargs" help:"List the holders. This is the default."`
	Show holdersShowCmd `cmd:"" help:"Show a holder's grant."`
	Set  holdersSetCmd  `cmd:"" help:"Change what a holder may have. What is not given stays as it is."`
	gatewayFlags
}

type holderArg struct {
	Name string `arg:"" help:"The holder, as its keys name it."`
}

type holdersListCmd struct {
	jsonFlag
}

func (cmd *holdersListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	holders, err := c.Holders(ctx)
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, holders, table(holders, []string{"HOLDER", "GRANT", "KEYS", "WEBHOOKS", "FILTERS", "SINCE"}, func(h api.Holder) []string {
		return []string{h.Name, grantKind(h), strconv.Itoa(h.Keys), webhooksUsed(h), shorten(strings.Join(h.Filters, ","), 40), stampIfSet(h.Since)}
	}))
}

func grantKind(h api.Holder) string {
	if h.Withholds {
		return "limited"
	}
	return "full"
}

func webhooksUsed(h api.Holder) string { return fmt.Sprintf("%d of %d", h.Webhooks, h.MaxWebhooks) }

type holdersShowCmd struct {
	holderArg
	jsonFlag
}

func (cmd *holdersShowCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	holder, err := c.Holder(ctx, cmd.Name)
	if err != nil {
		return err
	}
	return showHolder(out, cmd.JSON, holder)
}

func showHolder(out *output, asJSON bool, h api.Holder) error {
	for _, warning := range h.Warnings {
		out.note("Warning: %s", warning)
	}
	return out.show(asJSON, h, slices.Concat(
		fields("Holder", h.Name, "Grant", grantKind(h), "Filters", strings.Join(h.Filters, ", ")),
		shapeFields(h.Shape),
		fields("Since", stampIfSet(h.Since), "Keys", strconv.Itoa(h.Keys), "Webhooks", webhooksUsed(h), "Alerts to", strings.Join(h.AlertTo, ", ")),
	))
}

type holdersSetCmd struct {
	holderArg
	Filter []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"The events it may have: names, or patterns such as 'order.*'."`
	shapeFlags
	Since       moment `placeholder:"TIME" help:"The oldest events it may have, in UTC. The default is the time of its first key."`
	MaxWebhooks *int   `placeholder:"N" help:"How many webhooks it may register. A new holder has 100."`
	// AlertTo does not read WAGGLE_ALERT_TO, which holds the administrators' addresses and not a partner's.
	AlertTo []string `nonempty:"" env:"-" placeholder:"ADDRESS" help:"Who gets the mails about its webhooks."`
	Clear   []string `nonempty:"" enum:"filter,where,only,omit,alert-to" placeholder:"FLAG" help:"Remove filter, where, only, omit or alert-to."`
	jsonFlag
}

func (cmd *holdersSetCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	req, err := cmd.request()
	if err != nil {
		return err
	}
	holder, err := c.PutHolder(ctx, cmd.Name, req)
	if err != nil {
		return err
	}
	return showHolder(out, cmd.JSON, holder)
}

func (cmd *holdersSetCmd) request() (req api.HolderRequest, err error) {
	req = api.HolderRequest{Filters: cmd.Filter, Since: time.Time(cmd.Since), MaxWebhooks: cmd.MaxWebhooks, AlertTo: cmd.AlertTo}
	if slices.Contains(cmd.Clear, "filter") {
		if cmd.Filter != nil {
			return req, givenAndCleared("filter")
		}
		req.Filters = api.List{}
	}
	if slices.Contains(cmd.Clear, "alert-to") {
		if cmd.AlertTo != nil {
			return req, givenAndCleared("alert-to")
		}
		req.AlertTo = api.Addresses{}
	}
	req.Shape, err = cmd.shape(cmd.Clear...)
	return req, err
}
