package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type secretsCmd struct {
	List   secretsListCmd   `cmd:"" default:"withargs" help:"List the named secrets, without their values. This is the default."`
	Put    secretsPutCmd    `cmd:"" help:"Store a named secret, or replace it."`
	Delete secretsDeleteCmd `cmd:"" help:"Delete a named secret. Sends that name it fail until it is back."`
	gatewayFlags
}

type secretsListCmd struct{ jsonFlag }

func (cmd *secretsListCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	secrets, err := c.Secrets(ctx)
	if err != nil {
		return err
	}
	if len(secrets) == 0 {
		out.note("There are no named secrets. Store one with `waggle secrets put NAME --secret SECRET`.")
	}
	return out.show(cmd.JSON, secrets, table(secrets, []string{"NAME", "MODULE", "UPDATED"}, func(s api.Secret) []string {
		return []string{s.Name, s.Module, stamp(s.UpdatedAt)}
	}))
}

type secretArgs struct {
	Name   string `arg:"" help:"The secret's name."`
	Module string `nonempty:"" placeholder:"NAME" help:"The module whose sends it signs. Without one, it is for all."`
}

type secretsPutCmd struct {
	secretArgs
	Secret string `required:"" placeholder:"TEXT" help:"Its value. Prefer the variable, since other users can see flags."`
	jsonFlag
}

func (cmd *secretsPutCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	secret, err := c.PutSecret(ctx, cmd.Name, api.SecretRequest{Value: cmd.Secret, Module: cmd.Module})
	if err != nil {
		return err
	}
	return out.show(cmd.JSON, secret, line("Stored the secret %s.", secret.Name))
}

type secretsDeleteCmd struct{ secretArgs }

func (cmd *secretsDeleteCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	return out.confirm(c.DeleteSecret(ctx, cmd.Name, cmd.Module), "Deleted the secret %s.", cmd.Name)
}
