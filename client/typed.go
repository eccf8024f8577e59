package client

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/waggle/waggle/api"
)

// familiar holds the options that encode users' types as encoding/json does, except that <, > and & are not escaped.
var familiar = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// EventType ties an event's name to the Go type of its Data, which must encode
// as a JSON object. Struct tags mean what they mean to encoding/json.
type EventType[T any] struct {
	Name        string
	Display     string
	Description string
	Module      string
	// Example is what a test of this type sends.
	Example T
}

// Declare makes the type known to the gateway, or updates it. It needs the scope
// admin, and may be called at every start.
func (t EventType[T]) Declare(ctx context.Context, c *Client) error {
	example, err := t.Event(t.Example)
	if err != nil {
		return err
	}
	req := api.EventTypeRequest{Display: t.Display, Description: t.Description, Module: t.Module}
	if !api.IsEmpty(example.Data) {
		req.Example = example.Data
	}
	_, err = c.PutEventType(ctx, t.Name, req)
	return err
}

// Emit publishes one event for each value, all or none, as [Client.Publish] does. It returns the Queued count: the pairs of a new event and a
// webhook whose Filters match its name.
func (t EventType[T]) Emit(ctx context.Context, c *Client, values ...T) (int, error) {
	events := make([]api.NewEvent, len(values))
	for i, value := range values {
		var err error
		if events[i], err = t.Event(value); err != nil {
			return 0, err
		}
	}
	published, err := c.Publish(ctx, events...)
	return published.Queued, err
}

// Event builds an event for [Client.Publish], so that it can be given an
// IdempotencyKey, or be published together with events of other types.
func (t EventType[T]) Event(value T) (api.NewEvent, error) {
	data, err := json.Marshal(value, familiar)
	if err != nil {
		return api.NewEvent{}, fmt.Errorf("encode %s: %w", t.Name, err)
	}
	return api.NewEvent{Event: t.Name, Data: data, Module: t.Module}, nil
}

// Decode returns the Data of the delivery's events of this type, in order.
func (t EventType[T]) Decode(d Delivery) ([]T, error) {
	var values []T
	for _, event := range d.Events {
		if !strings.EqualFold(event.Name, t.Name) {
			continue
		}
		var value T
		if err := json.Unmarshal(event.Data, &value, familiar); err != nil {
			return nil, fmt.Errorf("decode %s: %w", t.Name, err)
		}
		values = append(values, value)
	}
	return values, nil
}
