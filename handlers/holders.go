package handlers

import "github.com/waggle/waggle/api"

func listHolders(c *call) error { return c.ok(c.Gateway.Holders(c.ctx, c.who)) }

func showHolder(c *call) error { return c.ok(c.Gateway.Holder(c.ctx, c.who, c.nameAsTyped())) }

func putHolder(c *call) error {
	nameOf := func(holder api.Holder) string { return holder.Name }
	return withEdited(c, nameOf, func(request api.HolderRequest) error {
		return c.ok(c.Gateway.PutHolder(c.ctx, c.who, c.nameAsTyped(), request))
	})
}

func previewWebhook(c *call) error {
	return withBody(c, func(request api.PreviewRequest) error { return c.ok(c.Gateway.Preview(c.ctx, c.who, request)) })
}
