package api

import "time"

// These types are for an admin's view of all accounts at once.

// AllWebhooksFilter picks webhooks of all accounts. An empty field does not narrow the selection.
type AllWebhooksFilter struct {
	State  WebhookState
	Holder string
	// Origin is a receiver's scheme, host and port, as in https://partner.example.
	Origin string
}

// AccountWebhook is a webhook with its account and its status.
type AccountWebhook struct {
	Account string
	Webhook
	Status WebhookStatus
}

// AllDeliveriesFilter picks deliveries of all accounts, to list or retry them.
type AllDeliveriesFilter struct {
	DeliveryFilter
	// Holder picks the deliveries to that holder's webhooks.
	Holder string `json:",omitzero"`
	// Origin picks the direct sends to a receiver, and the deliveries to the webhooks that point at it now.
	Origin string `json:",omitzero"`
}

// AccountDelivery is a delivery with its account.
type AccountDelivery struct {
	Account string
	Delivery
}

// IDKind is what an id names.
type IDKind string

// The kinds of id.
const (
	KindWebhook  IDKind = "webhook"
	KindDelivery IDKind = "delivery"
	KindEvent    IDKind = "event"
	KindKey      IDKind = "key"
	KindAlert    IDKind = "alert"
)

// Found says what kind of thing an id belongs to, and which account owns it.
type Found struct {
	Kind    IDKind
	ID      string `json:"Id"`
	Account string
	// Holder is set for a key, a webhook and a webhook's delivery.
	Holder string `json:",omitzero"`
	// WebhookID is set for a webhook's delivery or alert.
	WebhookID string `json:"WebhookId,omitzero"`
	// Deleted is set for a webhook that was deleted, but whose deliveries are still stored.
	Deleted   bool `json:",omitzero"`
	CreatedAt time.Time
}

// Overview summarizes the state of the whole gateway. Its lists are cut off after ten entries.
type Overview struct {
	Accounts int
	// Webhooks counts all webhooks. FailingWebhooks and PausedWebhooks count the failing and the paused ones.
	Webhooks        int
	FailingWebhooks int
	PausedWebhooks  int
	// Pending and Failed count deliveries, direct sends among them.
	Pending int64
	Failed  int64

	// Receivers lists receivers that are failing or have failed deliveries. ReceiverCount also counts those that are not listed.
	Receivers     []FailingReceiver
	ReceiverCount int
	Sources       []RefusingSource
	Backlogs      []Backlog
	Busiest       []BusyAccount
	Nodes         []Node
}

// FailingReceiver sums up the webhooks and direct sends that have trouble with one origin.
type FailingReceiver struct {
	// Origin is empty if it cannot be read.
	Origin string
	// Accounts and Webhooks count the affected accounts and the affected webhooks.
	Accounts int
	Webhooks int
	Pending  int64
	Failed   int64
	// FailingSince is nil if the receiver works again.
	FailingSince *time.Time
	LastError    string
}

// RefusingSource is a relay source that refused its latest delivery.
type RefusingSource struct {
	Account     string
	Name        string
	LastRefusal string
}

// Backlog is the events that wait for one webhook.
type Backlog struct {
	Account         string
	WebhookID       string `json:"WebhookId"`
	Holder          string
	Origin          string
	State           WebhookState
	Waiting         int64
	OldestWaitingAt *time.Time
}

// BusyAccount sums up an account's attempts in the last five minutes.
type BusyAccount struct {
	Account string
	// Events counts the events that were delivered.
	Events    int64
	Delivered int64
	Failed    int64
}

// Node is a running waggle.
type Node struct {
	Host string
	// Since is when it started or, on MySQL, last joined the others.
	Since time.Time
	// Shards is how many shards the node sends for. The shards of all nodes add up to 128.
	Shards int
}
