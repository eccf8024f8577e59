package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/models"
)

type accountCmd struct {
	storageFlags

	Create accountCreateCmd `cmd:"" help:"Create an account with its first key."`
	List   accountListCmd   `cmd:"" help:"List the accounts."`
	Passwd accountPasswdCmd `cmd:"" help:"Give an account a new password, which ends its tokens."`
	Delete accountDeleteCmd `cmd:"" help:"Delete an account with its webhooks, events and deliveries."`
}

// newKeyFlags describe a key to make. As with a new password, the variable is
// not WAGGLE_API_KEY: with admin.env loaded, that would hand out the admin's own.
type newKeyFlags struct {
	APIKey string   `name:"api-key" env:"WAGGLE_NEW_API_KEY" placeholder:"KEY" help:"The key (default: generated)."`
	Scopes []string `placeholder:"SCOPE" help:"webhooks (the default), publish, publish-any, admin."`
}

type newPasswordFlag struct {
	Password string `env:"WAGGLE_NEW_PASSWORD" placeholder:"TEXT" help:"The password (default: generated)."`
}

type accountCreateCmd struct {
	Name string `arg:"" help:"The username."`
	newPasswordFlag
	newKeyFlags
	jsonFlag
}

func (cmd *accountCreateCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	// In the wrong folder, a new database would take the account, and no gateway would ever know it.
	open := parent.storage().OpenExisting
	if parent.Data != "" || parent.Database != "" {
		open = parent.storage().Open
	}
	return withStore(ctx, open, func(store *models.Store) error {
		request := api.AccountRequest{Username: cmd.Name, Password: cmd.Password, APIKey: cmd.APIKey, Scopes: cmd.Scopes}
		c, err := gateway.NewDirectory(store).CreateAccount(ctx, auth.Operator(), request)
		if err != nil {
			return err
		}
		return out.show(cmd.JSON, c, fields("Username", c.Username, "Password", c.Password, "API key", c.APIKey), line(shownOnce))
	})
}

const shownOnce = "This is shown only now."

type accountListCmd struct{ jsonFlag }

func (cmd *accountListCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		page, err := directory.Accounts(ctx)
		if err != nil {
			return err
		}
		return out.show(cmd.JSON, page.Items, table(page.Items, []string{"USERNAME", "CREATED"}, func(a api.Account) []string {
			return []string{a.Username, stamp(a.CreatedAt)}
		}))
	})
}

type accountPasswdCmd struct {
	Name string `arg:"" help:"The username."`
	newPasswordFlag
	jsonFlag
}

func (cmd *accountPasswdCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		password, err := directory.SetPassword(ctx, auth.Operator(), cmd.Name, cmd.Password)
		if err != nil {
			return err
		}
		changed := struct{ Username, Password string }{cmd.Name, password}
		return out.show(cmd.JSON, changed, fields("Username", cmd.Name, "Password", password), line(shownOnce))
	})
}

type accountDeleteCmd struct {
	Name string `arg:"" help:"The username."`
}

func (cmd *accountDeleteCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		return out.confirm(directory.DeleteAccount(ctx, auth.Operator(), cmd.Name), "Deleted the account %s.", cmd.Name)
	})
}
