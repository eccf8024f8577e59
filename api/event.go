package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// NewEvent is an event to publish.
type NewEvent struct {
	Event          string
	Data           jsontext.Value
	IdempotencyKey string `json:",omitzero"`
	Module         string `json:",omitzero"`
	// Account is the username that the event is for, if not the caller's. It needs the scope publish-any.
	Account string `json:",omitzero"`
}

// Published answers a publish call once its events are on disk.
type Published struct {
	IDs []string `json:"Ids"`
	// Queued counts the pairs of a newly stored event and a webhook whose Filters match its name.
	Queued int
	// Repeated counts the events that were not stored again, because an event with the same IdempotencyKey already exists.
	Repeated int `json:",omitzero"`
	// Warnings names the first few Notifications that the relay dropped, and why.
	Warnings []string `json:",omitempty"`
}

// Event is a published event. Data is {} once it is erased.
type Event struct {
	ID        string `json:"Id"`
	Event     string
	Module    string
	Data      jsontext.Value
	Erased    bool
	CreatedAt time.Time
}

// EventDetail is an event and what became of it.
type EventDetail struct {
	Event

	Deliveries []Delivery
	// Waiting lists the webhooks that will get the event and have no delivery for it yet.
	Waiting []Wait
	// Skipped lists the webhooks whose filters match the event, but from which it
	// was kept. Deliveries may still show one of them, for example after a replay.
	Skipped []Skip
}

// Skip says why a webhook does not get an event.
type Skip struct {
	WebhookID string `json:"WebhookId"`
	URL       string `json:"Url"`
	Reason    SkipReason
	// At is when the event was skipped. It is nil if a condition or a grant is the reason, or if the event was erased before any delivery was
	// formed for it.
	At *time.Time
}

// SkipReason is what kept an event from a webhook for good.
type SkipReason string

// The reasons for which a webhook does not get an event.
const (
	SkippedByHand    SkipReason = "skipped"
	SkippedByErasure SkipReason = "erased"
	// SkippedByCondition is for the webhook's own Where, and SkippedByGrant for its holder's grant.
	SkippedByCondition SkipReason = "condition"
	SkippedByGrant     SkipReason = "withheld"
)

// Wait says why a webhook has not been sent an event yet.
type Wait struct {
	WebhookID string `json:"WebhookId"`
	URL       string `json:"Url"`
	Reason    WaitReason
}

// WaitReason is what holds an event back.
type WaitReason string

// The reasons for which an event waits.
const (
	WaitPaused    WaitReason = "paused"
	WaitThrottled WaitReason = "throttled"
	WaitOutage    WaitReason = "outage"
	WaitOrdered   WaitReason = "ordered"
	WaitDamaged   WaitReason = "damaged"
	WaitQueued    WaitReason = "queued"
)

// EventFilter narrows the list of events.
type EventFilter struct {
	Period
	// Event is a name, or a pattern as in a webhook's filters.
	Event string
	// Search is text to find in Data, in any letter case.
	Search string
}

// EventTypeRequest declares an event type.
type EventTypeRequest struct {
	Display     string
	Description string
	Module      string
	Example     jsontext.Value `json:",omitzero"`
}

// EventType is a name under which events may be published.
type EventType struct {
	Name string
	EventTypeRequest
}

// SourceRequest sets up a relay from Billbee.
type SourceRequest struct {
	Secret string
}

// Source is a URL that takes Billbee's deliveries and publishes them.
type Source struct {
	Name          string
	URL           string `json:"Url"`
	CreatedAt     time.Time
	LastSuccessAt *time.Time
	LastRefusalAt *time.Time
	LastRefusal   string
	// Refusing is set when the source refuses a delivery, and cleared when it next accepts one.
	Refusing bool
}
