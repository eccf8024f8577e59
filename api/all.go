package api

import "time"

// These types are for an admin's view of all accounts at once.

// AllWebhooksFilter picks webhooks of all accounts. Fields that are empty pick all.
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

// Found says what an id names, and whose that is.
type Found struct {
	Kind    IDKind
	ID      string `json:"Id"`
	Account string
	// Holder is set for a key, a webhook and a webhook's delivery.
	Holder string `json:",omitzero"`
	// WebhookID is set for a webhook's delivery or alert.
	WebhookID string `json:"WebhookId,omitzero"`
	// Deleted is set for a webhook of which only its deliveries are left.
	Deleted   bool `json:",omitzero"`
	CreatedAt time.Time
}

// Overview is how the whole gateway is doing. Each list has its first ten.
type Overview struct {
	Accounts int
	// Webhooks counts all, and FailingWebhooks and PausedWebhooks those in these states.
	Webhooks        int
	FailingWebhooks int
	PausedWebhooks  int
	// Pending and Failed count deliveries, direct sends among them.
	Pending int64
	Failed  int64

	// Receivers are those that fail, or have failed deliveries. ReceiverCount counts them all.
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
	// Accounts counts those that are affected, and Webhooks their webhooks that are.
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
	// Events counts those that were delivered.
	Events    int64
	Delivered int64
	Failed    int64
}

// Node is a running waggle.
type Node struct {
	Host string
	// Since is when it started or, on MySQL, last joined the others.
	Since time.Time
	// Shards is its share of the sending. Those of all nodes add up to 128.
	Shards int
}
