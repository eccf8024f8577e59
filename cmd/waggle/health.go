package main

import (
	"context"
	"fmt"
	"time"

	"github.com/waggle/waggle/client"
)

// healthCmd is the health check of an image that has no shell and no curl.
type healthCmd struct {
	URL string `default:"http://127.0.0.1:8080" help:"The gateway's address."`
}

func (cmd *healthCmd) Run(ctx context.Context, out *output) error {
	c, err := client.New(client.Config{URL: cmd.URL})
	if err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := c.Health(ctx); err != nil {
		return err
	}
	return out.write("healthy\n")
}
