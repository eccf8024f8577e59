package e2e_test

import (
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestADamagedRowStopsOnlyItsOwnWebhook(t *testing.T) {
	t.Parallel()
	node, shop := own(t)
	neighbour := shop.admin().newAccount("webhooks", "publish")
	healthy, theirs := shop.hook(), neighbour.hook()
	damage := map[*hook]string{
		shop.hook(): "UPDATE webhooks SET sealed = 'damaged' WHERE id = ?",
		shop.hook(): "UPDATE webhooks SET spans = '[{' WHERE id = ?",
		shop.hook(): "UPDATE webhooks SET format = 'unknown' WHERE id = ?",
	}
	if node.Config.Database == "" {
		// Only SQLite keeps a value of another type than its column's.
		damage[shop.hook()] = "UPDATE webhooks SET max_concurrency = 'many' WHERE id = ?"
		damage[shop.hook()] = "UPDATE lanes SET failing_since = 'never' WHERE id = (SELECT lane_id FROM webhooks WHERE id = ?)"
	}
	node.Stop()
	db := openDatabase(t, node)
	for h, statement := range damage {
		_, err := db.ExecContext(t.Context(), statement, h.ID)
		rig.Check(t, err)
	}
	node.Restart()

	shop.publish(1)
	neighbour.publish(1)
	equal(t, "what the others got", numbers(healthy.Wait(1)[0], theirs.Wait(1)[0]), []int{1, 1})
	equal(t, "webhooks in the list", len(fetch[[]api.Webhook](shop, "/webhooks")), len(damage)+1)
	for h, statement := range damage {
		holds(t, shop.awaitAlert(api.AlertWebhookDamaged, h).Message, h.ID, "damaged")
		equal(t, "the state", h.status().State, api.WebhookDamaged)
		equal(t, "requests", len(h.Requests()), 0)
		switch {
		case strings.Contains(statement, "sealed"):
			shop.post(h.path+"/test", "").is(409, "damaged")
			shop.put(h.path, object(member("WebHookUri", h.URI))).is(409, "secret")
			h.replace(member("Secret", h.Secret), `"Filters":["order.*"]`)
			equal(t, "what waited for the repair", numbers(h.drained()...), []int{1})
		case strings.Contains(statement, "spans"):
			lacks(t, "the answer to the repair", shop.patch(h.path, `{"Filters":["order.*"]}`).is(200).body, "damaged")
			equal(t, "what waited for the repair", numbers(h.drained()...), []int{1})
		case strings.HasPrefix(statement, "UPDATE webhooks"):
			shop.delete(h.path).is(200)
		}
	}
}

func TestAFaultOfWagglesOwnIsNotBlamedOnTheDatabase(t *testing.T) {
	t.Parallel()
	node, shop := own(t)
	id := shop.publish(1)[0]
	node.Stop()
	db := openDatabase(t, node)
	for _, statement := range []string{"UPDATE events SET heads = 'damaged'", "ALTER TABLE secrets RENAME TO lost"} {
		_, err := db.ExecContext(t.Context(), statement)
		rig.Check(t, err)
	}
	node.Restart()
	for _, path := range []string{"/events/" + id, "/secrets"} {
		shop.get(path).is(500, "the node's log")
	}
	shop.publish(2)
}
