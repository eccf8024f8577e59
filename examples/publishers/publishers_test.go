// Package publishers_test runs the sample publishers against a gateway, through a proxy that causes trouble.
package publishers_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestSamples(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	node := rig.Start(t)
	backend := node.NewAccount(api.ScopePublishAny)
	for _, file := range []string{"publisher.php", "publisher.cs"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			rig.Check(t, err)
			sample := rig.PasteSample(t, file, string(source))
			publish := func(through *rig.Receiver, account string) rig.Result {
				command := []string{"php", file}
				if strings.HasSuffix(file, ".cs") {
					command = []string{"dotnet", sample.Assembly()}
				}
				cmd := sample.Command(command[0], command[1], account)
				cmd.Env = slices.Concat(cmd.Env, node.Env(backend.Credentials), []string{"WAGGLE_URL=" + through.URL + "/"})
				return rig.Run(t, cmd)
			}
			t.Run("stores once through trouble", func(t *testing.T) { testTrouble(t, node, publish) })
			t.Run("gives up on a refusal", func(t *testing.T) { testRefusals(t, node, publish) })
		})
	}
}

type publisher func(through *rig.Receiver, account string) rig.Result

func testTrouble(t *testing.T, node *rig.Node, publish publisher) {
	shop, err := node.Process.NewAccount(t.Context())
	rig.Check(t, err)
	front := rig.NewReceiver(t)
	cutOff := rig.Reply(http.StatusAccepted, `{"Ids":["`, "Content-Length", "100")
	front.Answer(rig.Status(429, "Retry-After", "1"), rig.Lose(node.Forward()), rig.Status(503), cutOff, node.Forward())
	result := publish(front, shop.Username)

	page, err := shop.EventsPage(t.Context(), api.EventFilter{}, api.Paging{})
	rig.Check(t, err)
	if len(page.Items) != 2 || result.ExitCode != 0 || result.Stdout != "published "+page.Items[1].ID+" "+page.Items[0].ID+"\n" {
		t.Fatalf("the result is %+v, and the events are %+v", result, page.Items)
	}
	var order struct{ City string }
	rig.Check(t, json.Unmarshal(page.Items[1].Data, &order))
	if order.City != "Köln" {
		t.Errorf("the order is %s", page.Items[1].Data)
	}
	tries := front.Requests()
	if gap := tries[1].At.Sub(tries[0].At); len(tries) != 5 || gap < time.Second {
		t.Errorf("there were %d tries, the second %v after Retry-After: 1", len(tries), gap)
	}
}

func testRefusals(t *testing.T, node *rig.Node, publish publisher) {
	elsewhere := rig.NewReceiver(t)
	for want, answer := range map[string]http.HandlerFunc{
		"there is no account": node.Forward(),
		"status 307":          rig.Status(307, "Location", elsewhere.URL),
		"status 429":          rig.Status(429, "Retry-After", "3600"),
	} {
		front := rig.NewReceiver(t)
		front.Answer(answer)
		result := publish(front, "nobody")
		if result.ExitCode == 0 || !strings.Contains(result.Stdout+result.Stderr, want) || len(front.Requests()) != 1 {
			t.Errorf("after %d tries the result is %+v, want a failure with %q", len(front.Requests()), result, want)
		}
	}
	if len(elsewhere.Requests()) > 0 {
		t.Error("the redirect was followed")
	}
}
