package main

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type auditCmd struct {
	Of     string `nonempty:"" placeholder:"NAME" help:"Only the changes to the accounts with this name, deleted ones too."`
	Action string `nonempty:"" help:"Only this action, such as key.create, or those of one kind, such as key."`
	Object string `nonempty:"" placeholder:"ID" help:"Only the changes to what has this id or name."`
	Holder string `nonempty:"" placeholder:"NAME" help:"Only the changes by this holder."`
	KeyID  string `nonempty:"" name:"key-id" placeholder:"ID" help:"Only the changes made with this key or its tokens."`
	periodFlags
	listFlags
	gatewayFlags
}

func (cmd *auditCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	filter := api.AuditFilter{Period: cmd.period(), Account: cmd.Of, Action: cmd.Action, Object: cmd.Object, Holder: cmd.Holder, KeyID: cmd.KeyID}
	return showList(out, cmd.listFlags, c.Audit(ctx, filter), "No recorded change matches.", func(entries []api.AuditEntry) view {
		return table(entries, []string{"TIME", "ACCOUNT", "ACTION", "OBJECT", "BY", "VIA", "ADDRESS", "DETAIL"}, func(e api.AuditEntry) []string {
			return []string{stamp(e.CreatedAt), e.Account, string(e.Action), e.Object, actor(e), string(e.Via), e.Address, e.Detail}
		})
	})
}

func actor(e api.AuditEntry) string {
	if e.KeyAccount == e.Account {
		return e.Holder
	}
	if e.KeyAccount == "" {
		return ""
	}
	return e.Holder + " of " + e.KeyAccount
}
