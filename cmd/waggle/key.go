package main

import (
	"context"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

type keyCmd struct {
	storageFlags

	Create keyCreateCmd `cmd:"" help:"Give an account one more key. For the same holder, that is a rotation."`
	List   keyListCmd   `cmd:"" help:"List an account's keys."`
	Revoke keyRevokeCmd `cmd:"" help:"End a key. If it is its holder's last, the holder's webhooks are paused."`
}

type keyCreateCmd struct {
	Name   string `arg:"" help:"The account's username."`
	Holder string `required:"" placeholder:"NAME" help:"Who gets the key, such as a partner. Webhooks belong to their holder."`
	newKeyFlags
	ExpiresAt comingMoment `placeholder:"TIME" help:"When the key and its tokens stop working: a time in UTC (2027-01-31), or how long from now (90d)."`
	jsonFlag
}

func (cmd *keyCreateCmd) Run(ctx context.Context, parent *keyCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		request := api.KeyRequest{Holder: cmd.Holder, APIKey: cmd.APIKey, Scopes: cmd.Scopes, ExpiresAt: time.Time(cmd.ExpiresAt)}
		key, err := directory.CreateKey(ctx, auth.Operator(), cmd.Name, request)
		if err != nil {
			return err
		}
		shown := fields("Id", key.ID, "Holder", key.Holder, "Scopes", strings.Join(key.Scopes, ","), "Expires", expiry(key), "API key", key.APIKey)
		return out.show(cmd.JSON, key, shown, line(shownOnce))
	})
}

type keyListCmd struct {
	Name string `arg:"" help:"The account's username."`
	jsonFlag
}

func (cmd *keyListCmd) Run(ctx context.Context, parent *keyCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		page, err := directory.Keys(ctx, cmd.Name)
		if err != nil {
			return err
		}
		return out.show(cmd.JSON, page.Items, table(page.Items, []string{"ID", "HOLDER", "SCOPES", "CREATED", "LAST USED", "EXPIRES"}, func(k api.Key) []string {
			return []string{k.ID, k.Holder, strings.Join(k.Scopes, ","), stamp(k.CreatedAt), stampIfSet(k.LastUsedAt), expiry(k)}
		}))
	})
}

func expiry(key api.Key) string {
	switch {
	case key.ExpiresAt == nil:
		return "never"
	case key.Expired():
		return stamp(*key.ExpiresAt) + " (expired)"
	default:
		return stamp(*key.ExpiresAt)
	}
}

type keyRevokeCmd struct {
	Name string `arg:"" help:"The account's username."`
	ID   string `arg:"" help:"The key's id, from 'key list'."`
}

func (cmd *keyRevokeCmd) Run(ctx context.Context, parent *keyCmd, out *output) error {
	return parent.withDirectory(ctx, func(directory gateway.Directory) error {
		return out.confirm(directory.RevokeKey(ctx, auth.Operator(), cmd.Name, cmd.ID), "Revoked the key %s.", cmd.ID)
	})
}
