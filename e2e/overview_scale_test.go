package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

// This checks the counts, and prints the times that docs/performance.md has.
func TestTheViewOfTenThousandAccounts(t *testing.T) {
	if os.Getenv("WAGGLE_TEST_SCALE") == "" {
		t.Skip("a measurement: set WAGGLE_TEST_SCALE=1")
	}
	const accounts = 10000
	node, admin := own(t, "--retry-schedule", "1h")
	good := rig.NewReceiver(t)
	down := rig.NewReceiver(t)
	down.Answer(rig.Status(500))

	// The accounts are made in the store, which spares each a slow hash.
	store, err := models.Open(t.Context(), models.Location{URL: node.Config.Database, File: filepath.Join(node.Config.Data, "waggle.db")})
	rig.Check(t, err)
	defer store.Close()
	client := node.Client()
	events := make([]api.NewEvent, accounts)
	var setup errgroup.Group
	setup.SetLimit(8)
	for i := range events {
		name := fmt.Sprint("shop-", i)
		events[i] = api.NewEvent{Account: name, Event: "order.updated", Data: []byte(`{}`)}
		webhook := api.WebhookRequest{URI: good.URL, Format: "bpnext", IsPaused: i%100 == 1}
		if i%10 == 0 {
			webhook.URI = down.URL
		}
		setup.Go(func() error {
			key := models.Key{ID: store.NewID(), Hash: make([]byte, 32), Holder: "owner", Scopes: []string{api.ScopeWebhooks}}
			if err := store.CreateAccount(t.Context(), &models.Account{Name: name}, key); err != nil {
				return err
			}
			_, err := client.For(name).CreateWebhook(t.Context(), webhook)
			return err
		})
	}
	rig.Check(t, setup.Wait())
	for part := range slices.Chunk(events, 500) {
		_, err := client.Publish(t.Context(), part...)
		rig.Check(t, err)
	}
	rig.Eventually(t, "all first attempts", func() bool {
		time.Sleep(time.Second)
		o := fetch[api.Overview](admin, "/all/overview")
		return o.FailingWebhooks == accounts/10 && o.Pending == accounts/10 && len(o.Busiest) > 0
	})

	signedIn := stranger(t, node.Process).with("Cookie", "waggle_session="+admin.token(`{"Scopes":["admin"]}`).Token)
	for _, path := range []string{"/console/", "/api/v1/all/webhooks?State=failing", "/api/v1/all/deliveries", "/api/v1/all/deliveries?State=pending&Origin=" + down.URL} {
		as := admin
		if strings.HasPrefix(path, "/console") {
			as = signedIn
		}
		times := make([]time.Duration, 11)
		for i := range times {
			began := time.Now()
			as.call("GET", path, "").is(200, "shop-")
			times[i] = time.Since(began)
		}
		slices.Sort(times)
		t.Logf("%s: median %v, from %v to %v", path, times[5], times[0], times[10])
	}
	began := time.Now()
	equal(t, "retried", admin.count("/all/deliveries/retry", object(member("Origin", down.URL))), accounts/10)
	t.Logf("the retry: %v", time.Since(began))
}
