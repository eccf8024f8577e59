package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type alertsCmd struct {
	List alertsListCmd `cmd:"" default:"withargs" help:"List what the administrators were told. This is the default."`
	Test alertsTestCmd `cmd:"" help:"Send a test alert through each channel. It needs the scope admin."`
	gatewayFlags
}

type alertsListCmd struct {
	listFlags
}

func (cmd *alertsListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return showList(out, cmd.listFlags, c.Alerts(ctx), "There are no alerts.", func(alerts []api.Alert) view {
		return table(alerts, []string{"CREATED", "KIND", "ACCOUNT", "COUNT", "SENT", "MESSAGE"}, func(a api.Alert) []string {
			return []string{stamp(a.CreatedAt), string(a.Kind), a.Account, strconv.FormatInt(a.Count, 10), sending(a), a.Message}
		})
	})
}

// sending says when the alert was sent, or which channels did not take it and why.
func sending(alert api.Alert) string {
	if len(alert.Failures) == 0 {
		return stampIfSet(alert.SentAt)
	}
	var reasons []string
	for _, failure := range alert.Failures {
		reasons = append(reasons, "not by "+failure.Channel+": "+failure.Error)
	}
	return strings.Join(reasons, "; ")
}

type alertsTestCmd struct {
	jsonFlag
}

func (cmd *alertsTestCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	results, err := c.TestAlerts(ctx)
	if err != nil {
		return err
	}
	err = out.show(cmd.JSON, results, table(results, []string{"CHANNEL", "RESULT"}, func(r api.ChannelResult) []string {
		return []string{r.Channel, cmp.Or(r.Error, "sent")}
	}))
	switch {
	case len(results) == 0:
		return errors.New("no alert channel is set: give `waggle serve` --alert-url, or --smtp-url with --alert-from and --alert-to")
	case slices.ContainsFunc(results, func(r api.ChannelResult) bool { return r.Error != "" }):
		return errors.New("a channel did not take the test alert")
	default:
		return err
	}
}
