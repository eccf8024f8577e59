package handlers

import (
	"net/url"
	"path"
	"strings"

	"github.com/waggle/waggle/api"
)

// holderName returns the name in the path as the caller spelled it, since routing sees only lower case. The spelling matters when a grant is
// stored before the holder's first key, because that fixes the holder's name.
func (c *call) holderName() string {
	sent, err := url.ParseRequestURI(c.Request.RequestURI)
	if err != nil || !strings.EqualFold(path.Base(sent.Path), c.Param("name")) {
		return c.Param("name")
	}
	return path.Base(sent.Path)
}

func listHolders(c *call) error { return c.ok(c.Gateway.Holders(c.ctx, c.who)) }

func showHolder(c *call) error { return c.ok(c.Gateway.Holder(c.ctx, c.who, c.holderName())) }

func putHolder(c *call) error {
	return withBody(c, func(request api.HolderRequest) error {
		return c.ok(c.Gateway.PutHolder(c.ctx, c.who, c.holderName(), request))
	})
}

func previewWebhook(c *call) error {
	return withBody(c, func(request api.PreviewRequest) error { return c.ok(c.Gateway.Preview(c.ctx, c.who, request)) })
}
