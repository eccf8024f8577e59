package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/wire"
)

const (
	chatSecretName = "team-chat"
	// openingOrders arrive at once, so that no page of the console starts empty.
	openingOrders = 12
	ordersPerSend = 10
)

// partner is a webhook, and how its receiver behaves.
type partner struct {
	path    string
	webhook api.WebhookRequest
	// latency is its mean time to answer.
	latency time.Duration
	// failures is the share of requests that are answered with the error in reply.
	failures float64
	reply    client.ReplyError
}

func partners() []partner {
	return []partner{{
		path: "/erp", latency: 40 * time.Millisecond,
		webhook: api.WebhookRequest{Description: "ERP", Format: wire.BpNexT, Filters: api.List{"article.*", "stockarticle.*", "customer.*"}},
	}, {
		path: "/warehouse", latency: 120 * time.Millisecond,
		webhook:  api.WebhookRequest{Description: "Warehouse, which fails now and then", Format: wire.Standard, Filters: api.List{"order.*"}},
		failures: 0.06, reply: client.ReplyError{Status: http.StatusInternalServerError, Text: "deadlock while reserving stock"},
	}, {
		path: "/accounting", latency: 250 * time.Millisecond,
		webhook:  api.WebhookRequest{Description: "Accounting, which is down", Format: wire.BpNexT, Filters: api.List{"order.created"}},
		failures: 1, reply: client.ReplyError{Status: http.StatusBadGateway, Text: "the ledger service does not answer"},
	}, {
		path: "/newsletter", latency: 20 * time.Millisecond,
		webhook: api.WebhookRequest{Description: "Newsletter, paused for a move", Filters: api.List{"*.created"}, IsPaused: true},
	}}
}

func (p partner) handle(ctx context.Context, _ client.Delivery) error {
	if err := pause(ctx, p.latency); err != nil {
		return err
	}
	if rand.Float64() < p.failures { //nolint:gosec // Nothing here is secret.
		return &p.reply
	}
	return nil
}

// Trade registers the shop's partners, calls opened once the first orders are in,
// and then publishes about an order a second until ctx ends.
func (d *Demo) Trade(ctx context.Context, opened func() error) error {
	chat, err := d.hire(ctx)
	for n := 1; err == nil; n++ {
		err = d.sell(ctx, n, chat)
		if err == nil && n == openingOrders {
			err = opened()
		}
		if err == nil && n >= openingOrders {
			err = pause(ctx, time.Second)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// hire sets the partners up, and returns the URL for direct sends.
func (d *Demo) hire(ctx context.Context) (string, error) {
	for _, p := range partners() {
		if _, err := d.register(ctx, p.path, p.webhook, client.Receiver{Handle: p.handle}); err != nil {
			return "", err
		}
	}
	url, secret := d.mount("/chat", client.Receiver{Handle: partner{latency: 30 * time.Millisecond}.handle})
	_, err := d.client.PutSecret(ctx, chatSecretName, api.SecretRequest{Value: secret})
	return url, err
}

func (d *Demo) sell(ctx context.Context, n int, chat string) error {
	if _, err := d.client.Publish(ctx, happenings(n, time.Now())...); err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	if n%ordersPerSend != 0 {
		return nil
	}
	message := encode(map[string]string{"text": fmt.Sprintf("%d orders so far today.", n)})
	_, err := d.client.Send(ctx, api.SendRequest{URL: chat, Payload: message, SigningSecretName: chatSecretName, Label: "team-chat"})
	return err
}

// pause waits for between half and one and a half times the mean.
func pause(ctx context.Context, mean time.Duration) error {
	wait.For(ctx, mean/2+rand.N(mean)) //nolint:gosec // Nothing here is secret.
	return ctx.Err()
}
