package handlers

import (
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func createWebhook(c *call) error {
	return withDecoded(c, api.MaxBodyBytes, api.DecodeForeign, func(request api.WebhookRequest) error {
		webhook, err := c.Gateway.CreateWebhook(c.ctx, c.who, request)
		if err == nil {
			c.Header("Location", c.baseURL(c.Context)+api.Prefix+"/webhooks/"+webhook.ID)
		}
		return c.ok(webhook, err)
	})
}

func updateWebhook(c *call) error {
	return withDecoded(c, api.MaxBodyBytes, api.DecodeForeign, func(request api.WebhookRequest) error {
		_, err := c.Gateway.UpdateWebhook(c.ctx, c.who, c.Param("id"), request)
		return c.empty(err)
	})
}

func patchWebhook(c *call) error {
	return withBody(c, func(patch api.WebhookPatch) error {
		return c.ok(c.Gateway.PatchWebhook(c.ctx, c.who, c.Param("id"), patch))
	})
}

func listWebhooks(c *call) error { return c.ok(c.Gateway.Webhooks(c.ctx, c.who)) }

func listFilters(c *call) error { return c.ok(c.Gateway.Filters(c.ctx)) }

func showWebhook(c *call) error { return c.ok(c.Gateway.Webhook(c.ctx, c.who, c.Param("id"))) }

func deleteWebhook(c *call) error {
	return c.empty(c.Gateway.DeleteWebhook(c.ctx, c.who, c.Param("id")))
}

func deleteWebhooks(c *call) error {
	if sent, _, _ := strings.Cut(c.Request.RequestURI, "?"); !strings.HasSuffix(strings.ToLower(sent), "/webhooks") {
		return gateway.Refuse(gateway.Invalid, "the path ends in a slash, as it does when the id is empty: give an id, or leave the slash out to delete all webhooks")
	}
	if c.query("Id") != "" || c.query("WebhookId") != "" {
		return gateway.Refuse(gateway.Invalid, "this call deletes all webhooks: to delete one, put its id into the path, as in %s/webhooks/{id}", api.Prefix)
	}
	return c.empty(c.Gateway.DeleteWebhooks(c.ctx, c.who))
}

func showStatus(c *call) error { return c.ok(c.Gateway.Status(c.ctx, c.who, c.Param("id"))) }

func newSecret(c *call) error { return c.ok(c.Gateway.NewSecret(c.ctx, c.who, c.Param("id"))) }

func testWebhook(c *call) error {
	return withBody(c, func(request api.TestRequest) error { return c.ok(c.Gateway.Test(c.ctx, c.who, c.Param("id"), request)) })
}

func replay(c *call) error {
	return withBody(c, func(request api.ReplayRequest) error {
		return c.accepted(c.Gateway.Replay(c.ctx, c.who, c.Param("id"), request))
	})
}

func skip(c *call) error {
	return withBody(c, func(request api.SkipRequest) error { return c.ok(c.Gateway.Skip(c.ctx, c.who, c.Param("id"), request)) })
}
