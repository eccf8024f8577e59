package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type sourcesCmd struct {
	List   sourcesListCmd   `cmd:"" default:"withargs" help:"List the sources, and how each is doing. This is the default."`
	Put    sourcesPutCmd    `cmd:"" help:"Set up a source, or change its secret. Prints the URL to register at Billbee."`
	Delete sourcesDeleteCmd `cmd:"" help:"Delete a source. Its URL stops working."`
	gatewayFlags
}

type sourcesListCmd struct{ jsonFlag }

func (cmd *sourcesListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	sources, err := c.Sources(ctx)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		out.note("There are no sources. Set one up with `waggle sources put NAME --secret SECRET`.")
	}
	return out.show(cmd.JSON, sources, table(sources, []string{"NAME", "URL", "LAST SUCCESS", "REFUSING"}, func(s api.Source) []string {
		reason := ""
		if s.Refusing {
			reason = shorten(s.LastRefusal, 80)
		}
		return []string{s.Name, s.URL, stampIfSet(s.LastSuccessAt), reason}
	}))
}

type sourcesPutCmd struct {
	Name   string `arg:"" help:"The source's name, which becomes the Module of its events."`
	Secret string `required:"" placeholder:"TEXT" help:"The secret of the webhook at Billbee. Prefer the variable, since other users can see flags."`
	jsonFlag
}

func (cmd *sourcesPutCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	source, err := c.PutSource(ctx, cmd.Name, api.SourceRequest{Secret: cmd.Secret})
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, source, fields("Name", source.Name, "URL", source.URL))
}

type sourcesDeleteCmd struct {
	Name string `arg:"" help:"The source's name."`
}

func (cmd *sourcesDeleteCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.DeleteSource(ctx, cmd.Name), "Deleted the source %s.", cmd.Name)
}
