package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type consoleCmd struct {
	Scopes []string `placeholder:"SCOPE" help:"Sign in with only these of the key's scopes."`
	jsonFlag
	gatewayFlags
}

func (cmd *consoleCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	token, err := c.CreateToken(ctx, api.TokenRequest{Scopes: cmd.Scopes})
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, token, line("%s", token.ConsoleURL))
}
