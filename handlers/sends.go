package handlers

import (
	"cmp"

	"github.com/waggle/waggle/api"
)

// maxSendBytes has room for the largest Payload, indented.
const maxSendBytes = 2 * api.MaxDataBytes

func send(c *call) error {
	key, err := c.idempotencyKey()
	if err != nil {
		return err
	}
	return withBodyUpTo(c, maxSendBytes, func(request api.SendRequest) error {
		request.IdempotencyKey = cmp.Or(request.IdempotencyKey, key)
		return c.accepted(c.Gateway.Send(c.ctx, c.who, request))
	})
}

func listSecrets(c *call) error { return c.ok(c.Gateway.Secrets(c.ctx, c.who)) }

func putSecret(c *call) error {
	return withBody(c, func(request api.SecretRequest) error {
		return c.ok(c.Gateway.PutSecret(c.ctx, c.who, c.Param("name"), request))
	})
}

func deleteSecret(c *call) error {
	return c.empty(c.Gateway.DeleteSecret(c.ctx, c.who, c.Param("name"), c.query("Module")))
}
