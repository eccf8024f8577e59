package main

import (
	"context"
	"strconv"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/models"
)

type accountCmd struct {
	storageFlags

	Create accountCreateCmd `cmd:"" help:"Create an account with its first key."`
	Put    accountPutCmd    `cmd:"" help:"Create an account, or change the settings that are given. It can run twice."`
	List   accountListCmd   `cmd:"" help:"List the accounts."`
	Passwd accountPasswdCmd `cmd:"" help:"Give an account a new password, which ends its tokens."`
	Delete accountDeleteCmd `cmd:"" help:"Delete an account with its webhooks, events and deliveries."`
}

// newKeyFlags describe a key to create. The variable is WAGGLE_NEW_API_KEY and not WAGGLE_API_KEY, because with admin.env loaded the new key
// would be a copy of the admin's. The variable for a new password differs for the same reason.
type newKeyFlags struct {
	APIKey string   `nonempty:"" name:"api-key" env:"WAGGLE_NEW_API_KEY" placeholder:"KEY" help:"The key (default: generated)."`
	Scopes []string `nonempty:"" placeholder:"SCOPE" help:"webhooks (the default), publish, read, publish-any, admin."`
}

type newPasswordFlag struct {
	Password string `nonempty:"" env:"WAGGLE_NEW_PASSWORD" placeholder:"TEXT" help:"The password (default: generated)."`
}

type accountCreateCmd struct {
	Name string `arg:"" help:"The username."`
	newPasswordFlag
	newKeyFlags
	jsonFlag
}

// withAnyDirectory is withDirectory, except that it creates a missing database if --data or --database is given. Without that condition, a run
// in the wrong folder would put the account into a new database that no gateway uses.
func (parent *accountCmd) withAnyDirectory(ctx context.Context, work func(gateway.Directory) error) error {
	if parent.Data == "" && parent.Database == "" {
		return parent.withDirectory(ctx, work)
	}
	return withStore(ctx, parent.storage().Open, func(store *models.Store) error { return work(gateway.NewDirectory(store)) })
}

func (cmd *accountCreateCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withAnyDirectory(ctx, func(directory gateway.Directory) error {
		request := api.AccountRequest{Username: cmd.Name, Password: cmd.Password, APIKey: cmd.APIKey, Scopes: cmd.Scopes}
		c, err := directory.CreateAccount(ctx, auth.Operator(), request)
		if err != nil {
			return err
		}
		return out.show(cmd.JSON, c, fields("Username", c.Username, "Password", c.Password, "API key", c.APIKey), line(shownOnce))
	})
}

const shownOnce = "This is shown only now."

type accountPutCmd struct {
	Name               string `arg:"" help:"The username."`
	MaxEventsPerSecond *int   `placeholder:"N" help:"How many events each node takes from the account. 0 is no limit."`
	newPasswordFlag
	newKeyFlags
	jsonFlag
}

func (cmd *accountPutCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withAnyDirectory(ctx, func(directory gateway.Directory) error {
		settings := api.AccountSettings{Password: cmd.Password, MaxEventsPerSecond: cmd.MaxEventsPerSecond, APIKey: cmd.APIKey, Scopes: cmd.Scopes}
		account, err := directory.PutAccount(ctx, auth.Operator(), cmd.Name, settings)
		if err != nil {
			return err
		}
		shown := fields("Username", account.Username, "Events a second", limitOf(account.Account), "Password", account.Password, "API key", account.APIKey)
		if account.Created {
			return out.show(cmd.JSON, account, shown, line(shownOnce))
		}
		return out.show(cmd.JSON, account, shown)
	})
}

func limitOf(account api.Account) string {
	if account.MaxEventsPerSecond == 0 {
		return "no limit"
	}
	return strconv.Itoa(account.MaxEventsPerSecond)
}

type accountListCmd struct{ jsonFlag }

func (cmd *accountListCmd) Run(ctx context.Context, parent *accountCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		page, err := directory.Accounts(ctx)
		if err != nil {
			return err
		}
		return out.show(cmd.JSON, page.Items, table(page.Items, []string{"USERNAME", "CREATED", "EVENTS A SECOND"}, func(a api.Account) []string {
			return []string{a.Username, stamp(a.CreatedAt), limitOf(a)}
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
