package alerts

import (
	"fmt"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
)

// maxNameLength is how many characters of a webhook's description a message quotes.
const maxNameLength = 100

// Describe puts a stored alert into words. Of the URL it keeps only the origin,
// because for many receivers, such as chat services, the path is the secret.
func Describe(a models.Alert) api.Alert {
	alert := api.Alert{
		ID:          a.ID.String(),
		Kind:        a.Kind,
		Account:     a.AccountName,
		WebhookID:   a.WebhookID,
		URL:         egress.Origin(a.URL),
		Description: a.WebhookDescription,
		Count:       a.Occurrences,
		Message:     message(a),
		CreatedAt:   a.ID.CreatedAt().Time(),
		SentAt:      a.SentAt.Optional(),
	}
	for _, failure := range a.Failures {
		alert.Failures = append(alert.Failures, api.ChannelResult{Channel: failure.Channel, Error: failure.Error})
	}
	return alert
}

func message(a models.Alert) string {
	// The receiver is called `"Shop" at https://shop.example`, or by its origin alone.
	receiver := egress.Origin(a.URL)
	webhook := "The webhook at " + receiver
	name := excerpt(a.WebhookDescription, maxNameLength)
	if name != "" {
		receiver = fmt.Sprintf("%q at %s", name, receiver)
		webhook = "The webhook " + receiver
	}
	times := ""
	if a.Occurrences > 1 {
		times = fmt.Sprintf(" This happened %d times.", a.Occurrences)
	}
	switch a.Kind {
	case api.AlertDeliveryFailed:
		what := "A delivery"
		if a.Occurrences > 1 {
			what = fmt.Sprintf("%d deliveries", a.Occurrences)
		}
		return fmt.Sprintf("%s to %s failed for good: %s. Once the receiver works, retry the failed deliveries.", what, receiver, a.Detail)
	case api.AlertWebhookGone:
		return fmt.Sprintf("%s answered 410 Gone and is paused. Its events are kept until it is resumed or deleted.%s", webhook, times)
	case api.AlertWebhookFailing:
		return fmt.Sprintf("%s keeps failing: %s.%s", webhook, a.Detail, times)
	case api.AlertWebhookRecovered:
		return fmt.Sprintf("%s takes deliveries again.%s", webhook, times)
	case api.AlertWebhookDamaged:
		return fmt.Sprintf("The webhook %s sends nothing, since what is stored for it is damaged: %s. Its events are kept. "+
			"Give its settings again with its URL and a secret, skip what cannot be read, or delete it.", a.WebhookID, a.Detail)
	case api.AlertBacklogOld:
		return fmt.Sprintf("%s has events waiting that are older than the retention (%s). Resume it, repair it or skip them.", webhook, a.Detail)
	case api.AlertSourceRefused:
		return fmt.Sprintf("The relay refused a delivery for the source %s. Its events are not stored unless Billbee sends them again.", a.Detail)
	case api.AlertSourceDropped:
		return fmt.Sprintf("The relay dropped Notifications for the source %s. The others are stored.%s", a.Detail, times)
	default:
		return "This is a test. Alerts reach you here."
	}
}

// excerpt puts text on one line, and shortens it to at most this many characters.
func excerpt(text string, most int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > most {
		return string(line[:most-1]) + "…"
	}
	return string(line)
}
