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

type webhooksAddCmd struct {
	Target         string   `arg:"" name:"url" help:"The receiver's URL."`
	Filter         []string `nonempty:"" aliases:"filters" placeholder:"EVENT" help:"The events it gets: names, or patterns such as 'order.*'. The default is all."`
	Format         string   `placeholder:"NAME" help:"billbee (the default), bpnext or standard."`
	Secret         string   `placeholder:"TEXT" help:"The signing secret. By default one is generated."`
	Description    string   `placeholder:"TEXT" help:"What it is for."`
	Header         []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more."`
	Properties     string   `placeholder:"JSON" help:"An object that each billbee delivery hands back."`
	Paused         bool     `help:"Send nothing until it is resumed."`
	Ordered        *bool    `help:"Keep strict order: a failed delivery holds back later ones."`
	MaxBatchSize   *int     `placeholder:"N" help:"Events in one billbee delivery. The default is 100."`
	BatchWindowMs  *int     `placeholder:"N" help:"Milliseconds to wait for a fuller batch."`
	MaxConcurrency *int     `placeholder:"N" help:"Requests in flight. The default is 1 for billbee, else 16."`
	MaxPerSecond   *float64 `placeholder:"N" help:"Requests a second. The default is no limit."`
	shapeFlags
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
	for _, warning := range w.Warnings {
		out.note("Warning: %s", warning)
	}
	shown := webhookFields(w)
	if cmd.Secret == "" {
		shown = append(shown, fields("Secret", w.Secret)...)
		defer out.note("Give the receiver this secret. It is not shown again.")
	}
	return out.show(cmd.JSON, w, shown)
}

func (cmd *webhooksAddCmd) request() (api.WebhookRequest, error) {
	req := api.WebhookRequest{
		URI: cmd.Target, Secret: cmd.Secret, Description: cmd.Description, IsPaused: cmd.Paused,
		Filters: cmd.Filter, Headers: api.Headers{}, Format: cmd.Format, Ordered: cmd.Ordered,
		MaxBatchSize: cmd.MaxBatchSize, BatchWindowMs: cmd.BatchWindowMs,
		MaxConcurrency: cmd.MaxConcurrency, MaxPerSecond: cmd.MaxPerSecond,
	}
	for _, header := range cmd.Header {
		// A name holds neither of the two, so the first one ends it.
		end := strings.IndexAny(header, ":=")
		if end < 1 {
			return req, errors.New("--header must be a name and a value, as in 'X-Shop: berlin'")
		}
		name := strings.TrimSpace(header[:end])
		if _, repeated := req.Headers[name]; repeated {
			return req, fmt.Errorf("--header %s is given twice: join its values with a comma", name)
		}
		req.Headers[name] = strings.TrimSpace(header[end+1:])
	}
	if cmd.Properties != "" {
		req.Properties = jsontext.Value(cmd.Properties)
		if req.Properties.Compact() != nil || req.Properties.Kind() != '{' {
			return req, errors.New(`--properties must be a JSON object, as in '{"SystemId":"Shop_01"}'`)
		}
	}
	shape, err := cmd.shape()
	req.Shape = shape
	return req, err
}
