package handlers

import "github.com/waggle/waggle/api"

// maxSendBytes has room for the largest Payload, indented.
const maxSendBytes = 2 * api.MaxDataBytes

func send(c *call) error {
	return withDecoded(c, maxSendBytes, api.Decode, func(request api.SendRequest) error { return c.accepted(c.Gateway.Send(c.ctx, c.who, request)) })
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
