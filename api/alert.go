package api

import "time"

// AlertKind is what an alert is about.
type AlertKind string

// The kinds of alert.
const (
	AlertDeliveryFailed   AlertKind = "delivery.failed"
	AlertWebhookGone      AlertKind = "webhook.gone"
	AlertWebhookFailing   AlertKind = "webhook.failing"
	AlertWebhookRecovered AlertKind = "webhook.recovered"
	AlertWebhookDamaged   AlertKind = "webhook.damaged"
	AlertBacklogOld       AlertKind = "backlog.old"
	// These two are about a source of the relay, and have no WebhookID and no URL.
	AlertSourceRefused AlertKind = "source.refused"
	AlertSourceDropped AlertKind = "source.dropped"
	// AlertTest only tries the channels, and is not stored.
	AlertTest AlertKind = "test"
)

// Alert is a message to the administrators. It is also the body sent to --alert-url.
type Alert struct {
	ID        string `json:"Id"`
	Kind      AlertKind
	Account   string
	WebhookID string `json:"WebhookId"`
	// URL is the receiver's origin, such as https://shop.example. It has no path, which may be a secret.
	URL string `json:"Url"`
	// Description is the webhook's current description, which may have changed since the alert was raised.
	Description string
	// Count is how many occurrences the alert sums up.
	Count     int64
	Message   string
	CreatedAt time.Time
	// SentAt is when the last channel accepted the alert. It is nil until all of them have.
	SentAt *time.Time
	// Failures names each channel whose last try failed, with the reason.
	Failures []ChannelResult
}

// ChannelResult is the outcome of trying one alert channel, "mail" or "url".
type ChannelResult struct {
	Channel string
	// Error is empty for a success.
	Error string
}
