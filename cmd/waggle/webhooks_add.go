package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type webhooksAddCmd struct {
	Target      string   `arg:"" name:"url" help:"The receiver's URL."`
	Name        string   `nonempty:"" env:"-" placeholder:"NAME" help:"With a name this can run twice: the holder's webhook of that name is updated, and keeps its secret and all that is not given."`
	Filter      []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"The events it gets: names, or patterns such as 'order.*'. The default is all."`
	Secret      string   `placeholder:"TEXT" help:"The signing secret. By default one is generated."`
	Description *string  `placeholder:"TEXT" help:"What it is for."`
	Paused      bool     `help:"Send nothing until it is resumed."`
	paceFlags
	shapeFlags
	requestFlags
	jsonFlag
}

func (cmd *webhooksAddCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	req, err := cmd.request()
	if err != nil {
		return err
	}
	w, err := c.CreateWebhook(ctx, req)
	if err != nil {
		return err
	}
	// A registration cannot carry an empty description, so the webhook of that name has kept its own.
	if cmd.Description != nil && *cmd.Description == "" && w.Description != "" {
		if _, err := c.PatchWebhook(ctx, w.ID, api.WebhookPatch{Description: cmd.Description}); err != nil {
			return err
		}
		w.Description = ""
	}
	noteWarnings(out, w)
	shown := webhookFields(w)
	if w.Secret == api.MaskedSecret {
		out.note("Updated the webhook with this name. It keeps its secret, and all that was not given.")
	} else if cmd.Secret == "" {
		shown = append(shown, fields("Secret", w.Secret)...)
		defer out.note("Give the receiver this secret. It is not shown again.")
	}
	return out.show(cmd.JSON, w, shown)
}

func (cmd *webhooksAddCmd) request() (api.WebhookRequest, error) {
	req, err := cmd.requestFlags.request()
	if err != nil {
		return req, err
	}
	req.Name = cmd.Name
	req.URI = cmd.Target
	req.Secret = cmd.Secret
	if cmd.Description != nil {
		req.Description = *cmd.Description
	}
	req.IsPaused = cmd.Paused
	req.Filters = cmd.Filter
	req.Ordered = cmd.Ordered
	req.MaxBatchSize = cmd.MaxBatchSize
	req.BatchWindowMs = cmd.BatchWindowMs
	req.MaxConcurrency = cmd.MaxConcurrency
	req.MaxPerSecond = cmd.MaxPerSecond
	req.Shape, err = cmd.shape()
	return req, err
}
