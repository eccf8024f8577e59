package e2e_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// manyPayloads is enough to keep `waggle rekey` at work until it is killed.
const manyPayloads = 6000

// copyPayload multiplies a direct send's stored payload, which is much quicker than so many calls.
func copyPayload(t *testing.T, db *sql.DB) {
	var account int64
	var sealed []byte
	rig.Check(t, db.QueryRowContext(t.Context(), "SELECT account_id, sealed_url FROM payloads").Scan(&account, &sealed))
	var rows []string
	for i := range manyPayloads {
		rows = append(rows, fmt.Sprintf("(%d, x'%032x', 'copy', '', '', '', x'%x')", account, i+1, sealed))
	}
	const insert = "INSERT INTO payloads (account_id, delivery_id, label, event, module, secret_name, sealed_url) VALUES "
	_, err := db.ExecContext(t.Context(), insert+strings.Join(rows, ","))
	rig.Check(t, err)
}

// copiesResealed counts the copies that have a label, which the first version did not write.
func copiesResealed(t *testing.T, db *sql.DB) (count int) {
	const query = "SELECT COUNT(*) FROM payloads WHERE label = 'copy' AND HEX(SUBSTR(sealed_url, 1, 3)) = HEX('wk1')"
	rig.Check(t, db.QueryRowContext(t.Context(), query).Scan(&count))
	return count
}

// sealingLoad keeps making calls that seal values, on each node in turn. stop returns the sends that were accepted.
func sealingLoad(t *testing.T, nodes []*rig.Node, h *hook, receiver string) (stop func() []string) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	var sends []string
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			c := nodes[n%len(nodes)].Client().Once()
			sent, err := c.Send(t.Context(), api.SendRequest{URL: receiver, Payload: []byte(`{}`), SigningSecretName: "erp"})
			if err == nil {
				sends = append(sends, sent)
				_, err = c.PatchWebhook(t.Context(), h.ID, api.WebhookPatch{Headers: &api.Headers{"X-Round": fmt.Sprint(n)}})
			}
			if err != nil {
				t.Errorf("under load: %v", err)
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
	})
	stop = func() []string {
		cancel()
		running.Wait()
		return sends
	}
	t.Cleanup(func() { stop() })
	return stop
}

func TestTheMasterKeyChangesUnderLoadAndThroughAKill(t *testing.T) {
	t.Parallel()
	// The first version seals one value of each kind. Its answers are not those of today's description.
	node := rig.StartWith(t, rig.Config{Binary: rig.FirstVersion(t), Flags: []string{"--retry-schedule", "10ms"}})
	first := node.Client()
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Status(500))
	_, err := first.PutSecret(t.Context(), "erp", api.SecretRequest{Value: aSecret})
	rig.Check(t, err)
	source, err := first.PutSource(t.Context(), "billbee", api.SourceRequest{Secret: aSecret})
	rig.Check(t, err)
	failed, err := first.Send(t.Context(), api.SendRequest{URL: receiver.URL + "/first", Payload: []byte(`{}`), SigningSecretName: "erp"})
	rig.Check(t, err)
	untouched := rig.NewReceiver(t)
	_, err = first.CreateWebhook(t.Context(), api.WebhookRequest{URI: untouched.URL, Secret: aSecret})
	rig.Check(t, err)
	oldToken, err := first.CreateToken(t.Context(), api.TokenRequest{})
	rig.Check(t, err)
	_, err = first.CreateKey(t.Context(), "admin", api.KeyRequest{Holder: "script", APIKey: "short", Scopes: api.List{"admin"}})
	rig.Check(t, err)
	db := openDatabase(t, node)
	rig.Eventually(t, "an alert", func() bool { return len(cells(t, db, "SELECT kind FROM alerts")) > 0 })
	node.Stop()
	copyPayload(t, db)
	receiver.Answer(rig.Status(200))

	node.Config.Binary = ""
	node.Restart()
	admin := adminOf(t, node.Process)
	admin.as(api.Credentials{Username: "admin", Password: admin.Password, APIKey: "short"}).get("/accounts").is(200)
	nodes := []*rig.Node{node}
	if node.Config.Database != "" {
		nodes = append(nodes, node.Peer())
	}

	oldKeyFile := filepath.Join(node.Config.Data, "master.key")
	oldKey := strings.TrimSpace(readFile(t, oldKeyFile))
	newKey := newMasterKey()
	both := []string{"WAGGLE_OLD_MASTER_KEY_FILE=" + oldKeyFile}
	rekey := func() *exec.Cmd {
		cmd := node.Command("rekey", "--master-key", newKey)
		cmd.Env = append(cmd.Env, both...)
		return cmd
	}
	var h *hook
	for _, restarted := range nodes {
		refusal := rig.Run(t, rekey())
		equal(t, "the exit status while a node lacks the key", refusal.ExitCode, 1)
		holds(t, refusal.Stderr, "Nothing was changed", "--old-master-key")

		restarted.Config.MasterKey = newKey
		restarted.Config.Env = both
		restarted.Restart()
		holds(t, restarted.Log(), "waggle rekey")
		// What the restarted node seals and signs must be of use to one that has only the old key.
		h = adminOf(t, restarted.Process).hook()
		token := h.owner.token("").Token
		for _, other := range nodes {
			equal(t, "the URI", fetch[api.Webhook](adminOf(t, other.Process).bearing(token), h.path).URI, h.URI)
		}
	}

	stopLoad := sealingLoad(t, nodes, h, receiver.URL)
	killed := rig.Background(t, rekey())
	rig.Eventually(t, "the first payloads under the new key", func() bool { return copiesResealed(t, db) > 0 })
	killed.Kill()
	if copiesResealed(t, db) == manyPayloads {
		t.Fatal("the kill came too late, so this test shows nothing")
	}
	if node.Config.Database != "" {
		holds(t, refusesToStart(t, node.Config), "has not finished", "--old-master-key")
	}
	newToken := admin.token("").Token
	admin.bearing(oldToken.Token).get("/webhooks").is(200)

	finished := rig.Run(t, rekey())
	holds(t, finished.Stdout+finished.Stderr, "so it can go", oldKeyFile+" does not hold the new key")
	lacks(t, "the output", finished.Stdout+finished.Stderr+node.Log(), "Neither key", oldKey, newKey)
	equal(t, "the copies under the new key", copiesResealed(t, db), manyPayloads)
	sends := stopLoad()
	again := rig.Run(t, rekey())
	holds(t, again.Stdout+again.Stderr, "so it can go")

	for _, n := range nodes {
		n.Stop()
	}
	holds(t, refusesToStart(t, node.Config, "--master-key", oldKey), "is not this database's")
	rig.Check(t, os.WriteFile(oldKeyFile, []byte(newKey), 0o600))
	node.Config.MasterKey = ""
	node.Config.Env = nil
	node.Restart()

	admin.bearing(oldToken.Token).get("/webhooks").is(401)
	admin.bearing(newToken).publish(1)
	verifyBillbee(t, untouched.Wait(1)[0], aSecret)
	verifyBillbee(t, h.Wait(1)[0], h.Secret)
	equal(t, "the alert's URL", slices.Max(urlsOf(list[api.Alert](admin, "/alerts"))), receiver.URL)
	admin.call(http.MethodGet, strings.TrimPrefix(source.URL, node.URL)+"?echo=x", "").is(200)
	admin.post("/deliveries/"+failed+"/retry", "").is(202)
	admin.awaitDelivery(failed, api.Delivered, 3)
	for _, id := range sends {
		holds(t, admin.awaitDelivery(id, api.Delivered, 1).URL, receiver.URL)
	}
	var actions []api.Action
	for _, e := range list[api.AuditEntry](admin, "/audit?Action=master-key") {
		actions = append(actions, e.Action)
	}
	equal(t, "the audit trail", actions, []api.Action{api.ActionMasterKeyRetire, api.ActionMasterKeyChange})
}

func urlsOf(alerts []api.Alert) (urls []string) {
	for _, alert := range alerts {
		urls = append(urls, alert.URL)
	}
	return urls
}

func TestRekeyOfAStoppedNodeAndItsRefusals(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	oldKey, newKey := newMasterKey(), newMasterKey()
	node := rig.StartWith(t, rig.Config{MasterKey: oldKey})
	admin := adminOf(t, node.Process)
	h := admin.hook()
	node.Stop()
	for flags, want := range map[[2]string]string{
		{oldKey, oldKey}:         "is the same as",
		{newKey, newMasterKey()}: "neither is --old-master-key",
		{newKey, oldKey[:20]}:    "--old-master-key must be the base64 of 32 bytes",
	} {
		keys := []string{"--master-key", flags[0], "--old-master-key", flags[1]}
		refusal := rig.Run(t, node.Command(append([]string{"rekey"}, keys...)...))
		equal(t, "the exit status", refusal.ExitCode, 1)
		for _, message := range []string{refusal.Stderr, refusesToStart(t, node.Config, keys...)} {
			holds(t, message, want)
			lacks(t, "the message", message, flags[:]...)
		}
	}

	swapped := rig.Run(t, node.Command("rekey", "--master-key", oldKey, "--old-master-key", newKey))
	equal(t, "the exit status with the keys swapped", swapped.ExitCode, 1)
	holds(t, swapped.Stderr, "swapped", "Nothing was changed")

	// This is stopped while it waits for the nodes, which is after it has changed the key that seals.
	rekey := []string{"rekey", "--master-key", newKey, "--old-master-key", oldKey}
	db := openDatabase(t, node)
	killed := rig.Background(t, node.Command(rekey...))
	rig.Eventually(t, "the change", func() bool { return len(cells(t, db, "SELECT id FROM audit WHERE action = 'master-key.change'")) > 0 })
	killed.Kill()
	node.Config.MasterKey = newKey
	holds(t, refusesToStart(t, node.Config), "has not finished", "--old-master-key")

	node.Waggle(rekey...)
	holds(t, node.Waggle(rekey...), "it can go")
	unrelated := rig.Run(t, node.Command("rekey", "--master-key", newKey, "--old-master-key", newMasterKey()))
	holds(t, unrelated.Stderr, "is not the key that it had before")
	node.Restart()
	admin.publish(1)
	verifyBillbee(t, h.Wait(1)[0], h.Secret)
}
