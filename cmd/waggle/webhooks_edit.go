package main

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// paceFlags say how fast a webhook is sent to.
type paceFlags struct {
	Ordered        *bool    `help:"Keep strict order: a failed delivery holds back later ones. --ordered=false ends that."`
	MaxBatchSize   *int     `placeholder:"N" help:"Events in one billbee delivery. A new webhook has 100."`
	BatchWindowMs  *int     `placeholder:"N" help:"Milliseconds to wait for a fuller batch."`
	MaxConcurrency *int     `placeholder:"N" help:"Requests in flight. A new webhook has 1 for billbee and template, else 16."`
	MaxPerSecond   *float64 `placeholder:"N" help:"Requests a second. A new webhook has 0, for no limit."`
}

// webhooksEditCmd does not read WAGGLE_SECRET or WAGGLE_NAME. Where those are set for
// another command, every edit would replace the webhook's secret or name.
type webhooksEditCmd struct {
	webhookArg
	Target      *string  `arg:"" optional:"" name:"url" help:"A new URL, which must pass the handshake."`
	Name        *string  `env:"-" placeholder:"NAME" help:"A name that is unique for its holder."`
	Description *string  `placeholder:"TEXT" help:"What it is for."`
	Filter      []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"The events it gets: names, or patterns such as 'order.*'."`
	Secret      string   `nonempty:"" env:"WAGGLE_NEW_SECRET" placeholder:"TEXT" help:"A new signing secret."`
	Header      []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more. They replace all that it has."`
	Properties  string   `nonempty:"" placeholder:"JSON" help:"An object that each billbee delivery hands back."`
	Template    string   `nonempty:"" placeholder:"JSON" help:"The body that a webhook of the format template sends: JSON, @FILE, or one of slack, teams and discord."`
	paceFlags
	shapeFlags
	Clear []string `nonempty:"" enum:"where,only,omit,header,properties" placeholder:"FLAG" help:"Remove where, only, omit, header or properties."`
	jsonFlag
}

func (cmd *webhooksEditCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	patch, err := cmd.patch()
	if err != nil {
		return err
	}
	if reflect.ValueOf(patch).IsZero() {
		return errors.New("nothing to change: give a new URL, or one of the flags that --help lists")
	}
	w, err := c.PatchWebhook(ctx, cmd.ID, patch)
	if err != nil {
		return err
	}
	noteWarnings(out, w)
	return out.show(cmd.JSON, w, webhookFields(w))
}

func (cmd *webhooksEditCmd) patch() (api.WebhookPatch, error) {
	flags := requestFlags{Header: cmd.Header, Properties: cmd.Properties, Template: cmd.Template}
	request, err := flags.request()
	if err != nil {
		return api.WebhookPatch{}, err
	}
	patch := api.WebhookPatch{
		URI: cmd.Target, Name: cmd.Name, Description: cmd.Description, Filters: cmd.Filter, Secret: cmd.Secret, Template: request.Template,
		Ordered: cmd.Ordered, MaxBatchSize: cmd.MaxBatchSize, BatchWindowMs: cmd.BatchWindowMs,
		MaxConcurrency: cmd.MaxConcurrency, MaxPerSecond: cmd.MaxPerSecond,
	}
	switch given, cleared := cmd.Header != nil, slices.Contains(cmd.Clear, "header"); {
	case given && cleared:
		return patch, givenAndCleared("header")
	case given || cleared:
		patch.Headers = &request.Headers
	}
	switch given, cleared := cmd.Properties != "", slices.Contains(cmd.Clear, "properties"); {
	case given && cleared:
		return patch, givenAndCleared("properties")
	case given:
		patch.Properties = &request.Properties
	case cleared:
		patch.Properties = new(jsontext.Value("{}"))
	}
	patch.Shape, err = cmd.shape(cmd.Clear...)
	return patch, err
}

func noteWarnings(out *output, w api.Webhook) {
	for _, warning := range w.Warnings {
		out.note("Warning: %s", warning)
	}
}
