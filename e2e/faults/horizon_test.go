//go:build linux

package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

func TestTheFeedKnowsWhatTheFirstVersionRemoved(t *testing.T) {
	t.Parallel()
	node := rig.StartWith(t, rig.Config{Binary: rig.FirstVersion(t), Flags: []string{"--retention", "1s"}})
	untouched := node.NewAccount()
	order := api.NewEvent{Event: "order.created", Data: []byte(`{}`)}
	published, err := node.Client().Publish(t.Context(), order)
	rig.Check(t, err)
	rig.Eventually(t, "the event to be removed", func() bool {
		_, err := node.Client().Event(t.Context(), published.IDs[0])
		return client.Status(err) == http.StatusNotFound
	})
	node.Stop()
	node.Config.Binary = rig.Binary(t)
	node.Config.Flags = nil
	node.Restart()

	longAgo := api.FeedQuery{Since: time.Now().Add(-time.Hour)}
	if _, err := node.Client().FeedPage(t.Context(), longAgo); client.Status(err) != http.StatusGone {
		t.Errorf("the feed from before the removed event: %v, want 410", err)
	}
	_, err = untouched.FeedPage(t.Context(), longAgo)
	rig.Check(t, err)
}
