package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// DeliveryState is where a delivery stands.
type DeliveryState string

// The states of a delivery.
const (
	Pending   DeliveryState = "pending"
	Delivered DeliveryState = "delivered"
	Failed    DeliveryState = "failed"
	Cancelled DeliveryState = "cancelled"
)

// Delivery is one request to a receiver, with all its attempts.
type Delivery struct {
	// ID is the delivery's id, written as the receiver saw it: as a UUID or as plain hex digits, depending on the format.
	ID string `json:"Id"`
	// WebhookID is empty for a direct send.
	WebhookID     string `json:"WebhookId"`
	URL           string `json:"Url"`
	Label         string
	State         DeliveryState
	EventCount    int
	AttemptCount  int
	CreatedAt     time.Time
	NextAttemptAt *time.Time
	// Closed is empty unless the delivery can never go out again.
	Closed Closure `json:",omitzero"`
}

// Closure is why a delivery can never go out again.
type Closure string

// The reasons for which a delivery is closed.
const (
	// ClosedBySplit means that the batch was split, and two new deliveries with half of its events each have replaced it.
	ClosedBySplit Closure = "split"
	// ClosedByErasure means that everything the delivery carried has been erased.
	ClosedByErasure Closure = "erased"
	// ClosedByGrant means that the grant of the webhook's holder withholds every event that was left in the delivery.
	ClosedByGrant Closure = "withheld"
)

// DeliveryDetail is a delivery with its contents and its attempts.
type DeliveryDetail struct {
	Delivery
	// Body is the latest request's body, built again with the webhook's current Only, Omit
	// and grant, and without what has been erased since. It is empty if nothing is left.
	Body     string
	EventIDs []string `json:"EventIds"`
	// ErasedEventIDs are those of EventIDs that are erased.
	ErasedEventIDs []string `json:"ErasedEventIds,omitempty"`
	// WithheldEventIDs are those of EventIDs that the holder's grant withholds by now.
	WithheldEventIDs []string `json:"WithheldEventIds,omitempty"`
	// Doubtful is set on an undelivered batch with a send that got no clear answer. The receiver
	// may have processed it, so waggle does not split it by itself.
	Doubtful bool `json:",omitzero"`
	Attempts []Attempt
}

// RetryRequest is how to retry one delivery.
type RetryRequest struct {
	// Split replaces a batch by two halves with new ids. A receiver that has already processed the batch gets its events twice.
	Split bool `json:",omitzero"`
}

// Attempt is one try at a delivery.
type Attempt struct {
	Number int
	At     time.Time
	// Status is 0 where no answer came.
	Status     int
	DurationMs int64
	// Error is empty for a success.
	Error string
	// Response is the first 4 KiB of the answer's body.
	Response string
	// ResponseWithheld is set if Response was left empty because it might quote data that the caller's grant now withholds.
	ResponseWithheld bool `json:",omitzero"`
}

// DeliveryFilter picks deliveries to list, retry or cancel.
type DeliveryFilter struct {
	Period
	WebhookID string        `json:"WebhookId,omitzero"`
	State     DeliveryState `json:",omitzero"`
	Label     string        `json:",omitzero"`
}

// SendRequest is a direct send: Payload is the whole body of a POST to URL.
type SendRequest struct {
	URL               string `json:"Url"`
	Payload           jsontext.Value
	SigningSecretName string `json:",omitzero"`
	Label             string `json:",omitzero"`
	Module            string `json:",omitzero"`
	IdempotencyKey    string `json:",omitzero"`
}

// Sent answers a direct send with the id of its delivery.
type Sent struct {
	ID string `json:"Id"`
}

// SecretRequest stores a named secret, for one Module or for all.
type SecretRequest struct {
	Value  string
	Module string `json:",omitzero"`
}

// Secret is a named secret, without its value.
type Secret struct {
	Name      string
	Module    string
	UpdatedAt time.Time
}
