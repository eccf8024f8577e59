// Package demo plays a shop and its partners against a gateway, through the
// public API alone. The gateway must be allowed to call 127.0.0.1.
package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/wire"
)

// Demo runs the receivers of the demo, and calls the gateway through a client with the scope admin.
type Demo struct {
	client *client.Client
	url    string
	routes *http.ServeMux
	server *http.Server
}

// Start starts the receivers' server on a free loopback port. The caller must close it.
func Start(ctx context.Context, c *client.Client) (*Demo, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a receiver: %w", err)
	}
	routes := http.NewServeMux()
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // A failure shows as a refused handshake or delivery.
	return &Demo{client: c, url: "http://" + listener.Addr().String(), routes: routes, server: server}, nil
}

// Close stops the receivers.
func (d *Demo) Close() error { return d.server.Close() }

// mount serves a receiver with a new secret, and returns its URL and that secret.
func (d *Demo) mount(path string, receiver client.Receiver) (url, secret string) {
	receiver.Secret = wire.NewSecret()
	d.routes.Handle(path, receiver)
	return d.url + path, receiver.Secret
}

func (d *Demo) register(ctx context.Context, path string, req api.WebhookRequest, receiver client.Receiver) (api.Webhook, error) {
	req.URI, req.Secret = d.mount(path, receiver)
	webhook, err := d.client.CreateWebhook(ctx, req)
	if err != nil {
		return webhook, fmt.Errorf("register %s: %w", req.URI, err)
	}
	return webhook, nil
}
