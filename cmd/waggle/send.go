package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

type sendCmd struct {
	Target         string `arg:"" name:"url" help:"Where to send it."`
	Payload        string `arg:"" help:"The whole body: a JSON file, - for stdin, or a JSON object itself."`
	SecretName     string `placeholder:"NAME" help:"Sign with this named secret. By default the request is not signed."`
	Label          string `placeholder:"TEXT" help:"A label to find the delivery by."`
	Module         string `placeholder:"NAME" help:"The sending module, for its header and its secrets."`
	IdempotencyKey string `placeholder:"KEY" help:"With the same key, running this again sends nothing twice."`
	jsonFlag
	retryFlags
}

func (cmd *sendCmd) Run(ctx context.Context, out *output) error {
	c, err := cmd.connectPatiently(out.note)
	if err != nil {
		return err
	}
	payload, err := cmd.readPayload(ctx, out)
	if err != nil {
		return err
	}
	if err := reach(ctx, c); err != nil {
		return err
	}
	id, err := c.Send(ctx, api.SendRequest{
		URL: cmd.Target, Payload: payload, SigningSecretName: cmd.SecretName,
		Label: cmd.Label, Module: cmd.Module, IdempotencyKey: cmd.IdempotencyKey,
	})
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, api.Sent{ID: id}, line("Queued. Follow it with: waggle deliveries show %s", id))
}

func (cmd *sendCmd) readPayload(ctx context.Context, out *output) (jsontext.Value, error) {
	text := []byte(cmd.Payload)
	if !strings.HasPrefix(strings.TrimSpace(cmd.Payload), "{") {
		in, err := openInput(out, cmd.Payload)
		if err != nil {
			return nil, err
		}
		defer in.Close()
		if text, err = readAll(ctx, io.LimitReader(api.Text(in), api.MaxPublishBytes+1)); err != nil {
			return nil, err
		}
	}
	switch {
	case len(text) > api.MaxPublishBytes:
		return nil, fmt.Errorf("the payload is larger than %d MiB", api.MaxDataBytes>>20)
	case strings.TrimSpace(string(text)) == "":
		return nil, fmt.Errorf("the payload from %s is empty", cmd.Payload)
	}
	var payload jsontext.Value
	if err := api.Decode(text, &payload); err != nil {
		return nil, fmt.Errorf("the payload: %w", err)
	}
	return payload, nil
}

// readAll gives up when ctx ends, although a read from stdin cannot be cancelled.
func readAll(ctx context.Context, r io.Reader) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(r)
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
