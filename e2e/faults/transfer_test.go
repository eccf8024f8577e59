//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/faults/checker"
	"github.com/waggle/waggle/e2e/rig"
)

// buildUpWork leaves a loaded node with delivered events, a pending delivery for
// each receiver, and a backlog behind a pause. Finish undoes the causes.
func (r *run) buildUpWork(n *node) (finish func(*node)) {
	r.t.Helper()
	r.awaitFlow(n)
	for _, rc := range r.receivers {
		rc.become(failing())
	}
	for _, rc := range r.receivers {
		rig.Eventually(r.t, "a failed attempt", func() bool {
			return slices.ContainsFunc(rc.arrivals(), func(a checker.Arrival) bool { return !a.Processed })
		})
	}
	paused := r.receivers[1]
	rig.Check(r.t, n.as(paused.account).PauseWebhook(r.ctx, paused.webhook.ID))
	r.publishOn(n, paused.account, slices.Repeat([]string{"order.updated"}, 100)...)

	return func(successor *node) {
		status, err := successor.as(paused.account).WebhookStatus(r.ctx, paused.webhook.ID)
		if err != nil || status.Waiting < 100 || status.Pending == 0 {
			r.t.Errorf("the paused webhook has %+v, %v: want its backlog and a pending delivery", status, err)
		}
		for _, rc := range r.receivers {
			rc.become(healthy())
		}
		rig.Check(r.t, successor.as(paused.account).ResumeWebhook(r.ctx, paused.webhook.ID))
	}
}

func TestBackupUnderLoadDelivers(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	r := startRun(t, 1, setup{})
	original := r.nodes()[0]
	finish := r.buildUpWork(original)
	r.stopLoad()
	r.startLoad(10 * time.Millisecond)
	r.acknowledged.strike(t, "an acknowledgement", func() {})

	file, began := filepath.Join(t.TempDir(), "backup.db"), time.Now()
	original.Waggle("backup", "--data", original.Config.Data, file)
	r.stopLoad()
	original.kill()
	r.ledger.rewind(began)
	requireIntact(t, file)

	config := r.config
	config.Data = t.TempDir()
	rig.Check(t, os.Rename(file, filepath.Join(config.Data, "waggle.db")))
	finish(r.addNodeWith(config))
	r.verify()
}

func TestCopyToMySQLDelivers(t *testing.T) {
	t.Parallel()
	target := rig.MySQL(t)
	r := startRun(t, 1, setup{})
	original := r.nodes()[0]
	finish := r.buildUpWork(original)
	early := r.publishOn(original, r.accounts[0], "order.created")
	r.stopLoad()
	original.stop()
	original.Waggle("copy", "--data", original.Config.Data, "--to", target)

	r.config.Database = target
	successor := r.addNode()
	finish(successor)
	if answer, err := r.try(r.ctx, successor.admin.Load(), early); err != nil || answer.Repeated != 1 {
		t.Errorf("an idempotency key from before the copy got %+v, %v", answer, err)
	}
	// New accounts, webhooks and events must not collide with the copied ones.
	r.subscribe(r.newAccount(), api.WebhookRequest{})
	r.subscribe(r.accounts[0], api.WebhookRequest{})
	r.awaitFlow(successor)
	r.verify()
}
