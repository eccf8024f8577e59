package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

const (
	tourData     = `{"BillBeeOrderId":968619,"OrderNumber":"10001","TotalCost":23.80,"Currency":"EUR"}`
	tourPatience = time.Minute
)

// Step reports a step of the tour that has just happened, with a title and lines of detail.
type Step func(title string, details ...string)

// Tour registers a webhook, publishes an order, and returns once the receiver has
// verified its delivery. The webhook stays.
func (d *Demo) Tour(ctx context.Context, step Step) error {
	ctx, cancel := context.WithTimeoutCause(ctx, tourPatience, errors.New("no delivery arrived within a minute"))
	defer cancel()
	handshakes, deliveries, refusals := make(chan string, 1), make(chan client.Delivery, 1), make(chan error, 1)
	receiver := client.Receiver{
		OnHandshake: func(r *http.Request) { offer(handshakes, r.URL.RequestURI()) },
		OnError:     func(_ *http.Request, err error) { offer(refusals, err) },
		Handle: func(_ context.Context, delivery client.Delivery) error {
			offer(deliveries, delivery)
			return nil
		},
	}
	webhook, err := d.register(ctx, "/shop", api.WebhookRequest{
		Description: "Online shop", Filters: api.List{"order.*"}, Properties: jsontext.Value(`{"SystemId":"Shop_01"}`),
	}, receiver)
	if err != nil {
		return err
	}
	step("Registered a receiver for order.*", "POST /api/v1/webhooks", fmt.Sprintf("→ webhook %s, to %s", webhook.ID, webhook.URI))
	select {
	case request := <-handshakes:
		step("The receiver passed the handshake, before the gateway stored the webhook", "GET "+request, "→ the same text")
	default:
		return errors.New("the gateway stored the webhook without a handshake")
	}

	published, err := d.client.Publish(ctx, api.NewEvent{Event: "order.updated", Data: jsontext.Value(tourData)})
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	step("Published order.updated", "POST /api/v1/events", tourData,
		fmt.Sprintf("→ event %s is on disk, and queued for %d webhook", published.IDs[0], published.Queued))

	select {
	case delivery := <-deliveries:
		step("The receiver got the delivery and verified its signature",
			"POST /shop", "ms-signature: "+delivery.Header.Get("ms-signature"), string(delivery.Body))
		return nil
	case err := <-refusals:
		return fmt.Errorf("the receiver refused the delivery: %w", err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// offer sends a value unless the channel is full. It must not block, because the tour reads only the first value and the webhook keeps
// receiving.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
