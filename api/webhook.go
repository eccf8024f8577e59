package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MaskedSecret stands for a webhook's secret, and for the credentials in its URI and headers, in every
// answer except the one that creates the webhook. A change that sends it back keeps what is stored.
const MaskedSecret = "********************************"

// DefaultBatchSize is the MaxBatchSize of a webhook that gives none.
const DefaultBatchSize = 100

// WebhookRequest registers or replaces a webhook.
type WebhookRequest struct {
	ID          string         `json:"Id,omitzero"`
	URI         string         `json:"WebHookUri"`
	Secret      string         `json:",omitzero"`
	Description string         `json:",omitzero"`
	IsPaused    bool           `json:",omitzero"`
	Filters     List           `json:",omitzero"`
	Headers     Headers        `json:",omitzero"`
	Properties  jsontext.Value `json:",omitzero"`

	// Name is unique for its holder. Registering a known one again updates that webhook.
	Name string `json:",omitzero"`
	Shape
	Format string `json:",omitzero"`
	// Template is the body that the format template sends. A change without one keeps it.
	Template       jsontext.Value `json:",omitzero"`
	MaxBatchSize   *int           `json:",omitzero"`
	BatchWindowMs  *int           `json:",omitzero"`
	MaxConcurrency *int           `json:",omitzero"`
	// MaxPerSecond is 0 for no limit.
	MaxPerSecond *float64 `json:",omitzero"`
	Ordered      *bool    `json:",omitzero"`
}

// Patch returns the change that a PUT of r makes. The fields that Billbee knows are replaced even if r
// leaves them out, except for Secret and Filters. The fields that waggle adds change only if they are given.
func (r WebhookRequest) Patch() WebhookPatch {
	var name *string
	if r.Name != "" {
		name = &r.Name
	}
	return WebhookPatch{
		Name: name, URI: &r.URI, Secret: r.Secret, Description: &r.Description, IsPaused: &r.IsPaused,
		Filters: r.Filters, Headers: &r.Headers, Properties: &r.Properties,
		MaxBatchSize: r.MaxBatchSize, BatchWindowMs: r.BatchWindowMs, MaxConcurrency: r.MaxConcurrency,
		MaxPerSecond: r.MaxPerSecond, Ordered: r.Ordered, Shape: r.Shape, Template: r.Template,
	}
}

// WebhookPatch changes a part of a webhook. A field that is nil, or an empty Secret,
// keeps its value. Filters, Headers and Properties are each replaced whole.
type WebhookPatch struct {
	URI         *string         `json:"WebHookUri,omitzero"`
	Secret      string          `json:",omitzero"`
	Description *string         `json:",omitzero"`
	IsPaused    *bool           `json:",omitzero"`
	Filters     List            `json:",omitzero"`
	Headers     *Headers        `json:",omitzero"`
	Properties  *jsontext.Value `json:",omitzero"`

	// Name renames the webhook. An empty string removes its name.
	Name *string `json:",omitzero"`
	Shape
	Template       jsontext.Value `json:",omitzero"`
	MaxBatchSize   *int           `json:",omitzero"`
	BatchWindowMs  *int           `json:",omitzero"`
	MaxConcurrency *int           `json:",omitzero"`
	MaxPerSecond   *float64       `json:",omitzero"`
	Ordered        *bool          `json:",omitzero"`
}

// Webhook is a registered receiver.
type Webhook struct {
	ID          string `json:"Id"`
	URI         string `json:"WebHookUri"`
	Secret      string
	Description string
	IsPaused    bool
	Filters     List
	Headers     Headers
	Properties  jsontext.Value

	Name string
	Shape
	Format         string
	Template       jsontext.Value `json:",omitzero"`
	MaxBatchSize   int
	BatchWindowMs  int
	MaxConcurrency int
	MaxPerSecond   float64
	Ordered        bool
	// Selective is set if a Where or the holder's grant can keep back events that Filters match. The webhook's counts of events are then upper
	// bounds.
	Selective bool `json:",omitzero"`
	Holder    string
	CreatedAt time.Time
	// Warnings names what may not work as the caller meant: headers that are not sent, ignored
	// members of the request, settings without effect, and damage to the stored webhook.
	Warnings []string `json:",omitempty"`
}

// Request returns a PUT request that would leave w unchanged. Edit it to describe a change.
func (w Webhook) Request() WebhookRequest {
	return WebhookRequest{
		ID: w.ID, URI: w.URI, Description: w.Description, IsPaused: w.IsPaused,
		Filters: w.Filters, Headers: w.Headers, Properties: w.Properties,
	}
}

// Filter is a name that a webhook can subscribe to.
type Filter struct {
	Name        string
	Description string
}

// WebhookState sums up how a webhook is doing.
type WebhookState string

// The states of a webhook.
const (
	WebhookActive  WebhookState = "active"
	WebhookPaused  WebhookState = "paused"
	WebhookFailing WebhookState = "failing"
	// WebhookDamaged means that the webhook's stored settings cannot be read. LastError says which.
	WebhookDamaged WebhookState = "damaged"
)

// PauseReason is why waggle has paused a webhook by itself.
type PauseReason string

// The reasons for a pause that nobody asked for.
const (
	// PausedByReceiver means that the receiver answered 410 Gone.
	PausedByReceiver PauseReason = "gone"
	// PausedByRevocation means that the last key of the webhook's holder was revoked.
	PausedByRevocation PauseReason = "revoked"
)

// WebhookStatus tells whether a webhook keeps up.
type WebhookStatus struct {
	State WebhookState
	// PauseReason is empty unless waggle has paused the webhook by itself.
	PauseReason PauseReason `json:",omitzero"`
	// Waiting counts the events that no delivery carries yet. It goes by name alone, so with a Where or a grant fewer may be sent.
	Waiting         int64
	OldestWaitingAt *time.Time
	// Pending counts the deliveries that are under way or will be tried again.
	Pending int64
	// Failed counts the deliveries that were given up and not yet retried or cancelled. Tests are left out.
	Failed        int64
	LastSuccessAt *time.Time
	// LastError is why the latest failed attempt failed.
	LastError string
	// FailingSince is the first failure after the last success.
	FailingSince *time.Time
	// Outage is set while the receiver is considered down. New events then wait until a single trial request, a probe, succeeds.
	Outage bool
	// HeldUntil is the end of a Retry-After that is in force.
	HeldUntil *time.Time
}

// TestRequest picks the event type whose example a test carries.
type TestRequest struct {
	Event string `json:",omitzero"`
}

// TestResult is the one attempt of a test.
type TestResult struct {
	Attempt
	DeliveryID string `json:"DeliveryId"`
}

// NewSecret is a webhook's secret, shown this once.
type NewSecret struct {
	Secret string
}

// ReplayRequest picks retained events to send again: by time, or by id.
type ReplayRequest struct {
	Period
	EventIDs List `json:"EventIds,omitzero"`
	DryRun   bool `json:",omitzero"`
}

// SkipRequest drops a webhook's backlog: all of it, or up to Until.
type SkipRequest struct {
	Until time.Time `json:",omitzero"`
}

// Skipped answers a SkipRequest. It counts the waiting events that were dropped, and the pending and failed deliveries that were cancelled
// because all of their events lie in the skipped range.
type Skipped struct {
	Skipped   int64
	Cancelled int64
}
