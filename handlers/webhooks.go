package handlers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/internal/spelling"
	"github.com/waggle/waggle/wire"
)

// maxIgnoredNames bounds how many unknown members an answer names.
const maxIgnoredNames = 20

// registration is the body of a POST or a PUT.
type registration struct {
	api.WebhookRequest
	body []byte
	// ignored has the names of the members that waggle does not know.
	ignored []string
}

func (c *call) registration() (r registration, err error) {
	r.body, err = c.body(api.MaxBodyBytes)
	if err != nil {
		return r, err
	}
	r.ignored, err = api.DecodeForeign(r.body, &r.WebhookRequest)
	if err != nil {
		return r, undecodable(err)
	}
	return r, nil
}

func warningsAbout(ignored []string) []string {
	var warnings []string
	for i, name := range ignored {
		if i == maxIgnoredNames {
			return append(warnings, fmt.Sprintf("%d more members were ignored", len(ignored)-i))
		}
		warnings = append(warnings, fmt.Sprintf("the member %.60q was ignored: a registration cannot set it", name))
	}
	return warnings
}

// warningsAboutBatches names the settings for batches that a webhook has although its format sends none.
func warningsAboutBatches(w api.Webhook) []string {
	if format, _ := wire.Lookup(w.Format); format.Batches {
		return nil
	}
	const noEffect = "%s has no effect: the format %s sends each event at once, in a request of its own"
	var warnings []string
	if w.MaxBatchSize != api.DefaultBatchSize && w.MaxBatchSize != 1 {
		warnings = append(warnings, fmt.Sprintf(noEffect, "MaxBatchSize", w.Format))
	}
	if w.BatchWindowMs != 0 {
		warnings = append(warnings, fmt.Sprintf(noEffect, "BatchWindowMs", w.Format))
	}
	return warnings
}

func createWebhook(c *call) error {
	request, err := c.registration()
	if err != nil {
		return err
	}
	// A registration with a name may update a webhook, and then changes only the members that it gives.
	var given api.WebhookPatch
	if request.Name != "" {
		if _, err := api.DecodeForeign(request.body, &given); err != nil {
			return undecodable(err)
		}
	}
	webhook, err := c.Gateway.RegisterWebhook(c.ctx, c.who, request.WebhookRequest, given)
	if err != nil {
		return err
	}
	ignored := request.ignored
	if request.ID != "" {
		ignored = append(ignored, "Id")
	}
	webhook.Warnings = slices.Concat(webhook.Warnings, warningsAbout(ignored), warningsAboutBatches(webhook))
	c.Header("Location", c.baseURL(c.Context)+api.Prefix+"/webhooks/"+webhook.ID)
	return c.ok(webhook, nil)
}

// updateWebhook answers with no body, as Billbee's clients expect. If the request had unknown members, which those clients never send, it
// answers with the webhook instead, so that the caller sees the Warnings.
func updateWebhook(c *call) error {
	request, err := c.registration()
	if err != nil {
		return err
	}
	webhook, err := c.Gateway.UpdateWebhook(c.ctx, c.who, c.Param("id"), request.WebhookRequest)
	ignored := slices.DeleteFunc(request.ignored, isInAnswer)
	if len(ignored) == 0 {
		return c.empty(err)
	}
	webhook.Warnings = append(webhook.Warnings, warningsAbout(ignored)...)
	return c.ok(webhook, err)
}

// isInAnswer reports whether a member is part of a GET's answer. A PUT may send such a member back without getting a warning.
func isInAnswer(member string) bool {
	return slices.ContainsFunc(api.Members[api.Webhook](), func(name string) bool { return spelling.Fold(name) == spelling.Fold(member) })
}

func patchWebhook(c *call) error {
	return withBody(c, func(patch api.WebhookPatch) error {
		webhook, err := c.Gateway.PatchWebhook(c.ctx, c.who, c.Param("id"), patch)
		webhook.Warnings = append(webhook.Warnings, warningsAboutBatches(webhook)...)
		return c.ok(webhook, err)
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
