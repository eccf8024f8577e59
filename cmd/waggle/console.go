package main

import (
	"context"
	"net/http"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/client"
)

type consoleCmd struct {
	Scopes []string `nonempty:"" placeholder:"SCOPE" help:"Sign in with only these of the key's scopes."`
	jsonFlag
	gatewayFlags
}

func (cmd *consoleCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	token, err := cmd.token(ctx, c)
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, token, line("%s", token.ConsoleURL))
}

// token creates the token for the sign-in link. Without --scopes and --account it should have all of the key's scopes. The gateway grants
// admin only to a request that names it, so that is tried first, and the default scopes are used if it is forbidden.
func (cmd *consoleCmd) token(ctx context.Context, c *client.Client) (api.Token, error) {
	if len(cmd.Scopes) == 0 && cmd.Account == "" {
		token, err := c.CreateToken(ctx, api.TokenRequest{Scopes: auth.All.Names()})
		if client.Status(err) != http.StatusForbidden {
			return token, err
		}
	}
	return c.CreateToken(ctx, api.TokenRequest{Scopes: cmd.Scopes})
}
