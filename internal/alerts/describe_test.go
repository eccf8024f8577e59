package alerts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models"
)

// The first version stored an alert's URL with its path.
func TestStoredPathIsNeverShown(t *testing.T) {
	t.Parallel()
	channel := mailChannel{from: "waggle@example.com", to: []string{"ops@example.com"}}
	for _, kind := range []api.AlertKind{
		api.AlertDeliveryFailed, api.AlertWebhookGone, api.AlertWebhookFailing, api.AlertWebhookRecovered, api.AlertBacklogOld,
	} {
		alert := Describe(models.Alert{Kind: kind, URL: "https://chat.example/s3cret", WebhookDescription: "Shop\r\nBcc: x"})
		if alert.URL != "https://chat.example" || !strings.Contains(alert.Message, `"Shop Bcc: x" at https://chat.example `) {
			t.Errorf("the alert is %+v", alert)
		}
		message, err := channel.compose(alert)
		if err != nil {
			t.Fatal(err)
		}
		var mail strings.Builder
		if _, err := message.WriteTo(&mail); err != nil {
			t.Fatal(err)
		}
		shown := fmt.Sprint(alert, mail.String())
		if strings.Contains(shown, "s3cret") || strings.Contains(mail.String(), "\nBcc:") {
			t.Errorf("the alert and its mail are %s", shown)
		}
	}
}
