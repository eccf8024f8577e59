package alerts

import (
	"fmt"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
)

// Describe puts a stored alert into words. The message goes into the log, so of the URL it has only the origin.
func Describe(a models.Alert) api.Alert {
	return api.Alert{
		ID: a.ID.String(), Kind: a.Kind, Account: a.AccountName, WebhookID: a.WebhookID, URL: a.URL,
		Count: a.Occurrences, Message: message(a), CreatedAt: a.ID.CreatedAt().Time(), SentAt: a.SentAt.Optional(),
	}
}

func message(a models.Alert) string {
	origin := egress.Origin(a.URL)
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
		return fmt.Sprintf("%s to %s failed for good: %s. Once the receiver works, retry the failed deliveries.", what, origin, a.Detail)
	case api.AlertWebhookGone:
		return fmt.Sprintf("The webhook at %s answered 410 Gone and is paused. Its events are kept until it is resumed or deleted.%s", origin, times)
	case api.AlertWebhookFailing:
		return fmt.Sprintf("The webhook at %s has been failing for 15 minutes: %s.%s", origin, a.Detail, times)
	case api.AlertWebhookRecovered:
		return fmt.Sprintf("The webhook at %s takes deliveries again.%s", origin, times)
	case api.AlertBacklogOld:
		return fmt.Sprintf("The webhook at %s has events waiting that are older than the retention (%s). Resume it, repair it or skip them.", origin, a.Detail)
	default:
		return "This is a test. Alerts reach you here."
	}
}
