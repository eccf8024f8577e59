package handlers

import (
	"net/http"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func listSources(c *call) error { return c.ok(c.Gateway.Sources(c.ctx, c.who, c.baseURL(c.Context))) }

func putSource(c *call) error {
	return withBody(c, func(request api.SourceRequest) error {
		return c.ok(c.Gateway.PutSource(c.ctx, c.who, c.Param("name"), request, c.baseURL(c.Context)))
	})
}

func deleteSource(c *call) error {
	return c.empty(c.Gateway.DeleteSource(c.ctx, c.who, c.Param("name")))
}

func echoHandshake(c *call) error {
	if _, err := c.Gateway.Inlet(c.ctx, c.Param("token")); err != nil {
		return err
	}
	challenge := c.query("echo")
	if challenge == "" {
		return gateway.Refuse(gateway.Invalid, "this URL answers Billbee's handshake, a GET with an echo parameter, and takes its deliveries by POST")
	}
	// The caller's text is echoed on the console's origin, so browsers must be kept from treating it as HTML or a script.
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(http.StatusOK, "text/plain; charset=utf-8", []byte(challenge))
	return nil
}

func relay(c *call) error {
	inlet, err := c.Gateway.Inlet(c.ctx, c.Param("token"))
	if err != nil {
		return err
	}
	return c.ok(inlet.Relay(c.ctx, c.Request.Header, func() ([]byte, error) { return c.body(api.MaxPublishBytes) }))
}
