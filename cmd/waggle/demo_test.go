package main_test

import (
	"os"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

func isEmpty(t *testing.T, folder string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	rig.Check(t, err)
	equal(t, "files left in "+folder, len(entries), 0)
}

func TestDemoOnce(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	temp := t.TempDir()
	// What is set for a real gateway must not lead the demo to its data.
	cmd := alone(t, []string{"TMPDIR=" + temp, "WAGGLE_DATA=real", "WAGGLE_DATABASE=mysql://" + rig.FreeAddress(t) + "/real"}, "demo", "--once")
	result := rig.Run(t, cmd)
	equal(t, "stderr", result.Stderr, "")
	equal(t, "exit code", result.ExitCode, 0)
	says(t, result.Stdout, "Registered", "handshake", "?echo=", "Published", "verified its signature", "ms-signature: sha256=",
		`"Notifications":[{"Action":"order.updated","BillBeeOrderId":968619,"OrderNumber":"10001","TotalCost":23.80`)
	isEmpty(t, temp)
	isEmpty(t, cmd.Dir)
}

func TestDemoFillsTheConsole(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	temp := t.TempDir()
	demo := rig.Background(t, alone(t, []string{"TMPDIR=" + temp}, "demo"))
	printed := func(pattern string) string {
		value, err := demo.Await(pattern + `(\S+)\s`)
		rig.Check(t, err)
		return value
	}
	printed(`http://\S+/console/`)
	c, err := client.New(client.Config{
		URL: printed("WAGGLE_URL="), Username: printed("USERNAME="), Password: printed("PASSWORD="), APIKey: printed("API_KEY="),
	})
	rig.Check(t, err)

	rig.Eventually(t, "all formats delivered, a failing and a paused webhook, and a direct send", func() bool {
		webhooks, err := c.Webhooks(t.Context())
		rig.Check(t, err)
		seen := map[string]bool{}
		for _, w := range webhooks {
			status, err := c.WebhookStatus(t.Context(), w.ID)
			rig.Check(t, err)
			seen[string(status.State)] = true
			seen[w.Format] = seen[w.Format] || status.LastSuccessAt != nil
		}
		sends, err := c.DeliveriesPage(t.Context(), api.DeliveryFilter{Label: "team-chat", State: api.Delivered}, api.Paging{})
		rig.Check(t, err)
		return seen["billbee"] && seen["bpnext"] && seen["standard"] && seen["failing"] && seen["paused"] && len(sends.Items) > 0
	})
	rig.Check(t, demo.Signal(os.Interrupt))
	rig.Check(t, demo.Wait())
	isEmpty(t, temp)
}
