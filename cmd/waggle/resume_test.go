package main_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// threeCalls is a number of small events that takes three publish calls.
const threeCalls = 2*api.MaxPublishEvents + 50

// swallowing returns the URL of a proxy that passes every call on to the node. For
// the publish calls that lose picks, by their number from 1, it gives no answer.
func swallowing(t *testing.T, u user, lose func(call int32, r *http.Request) bool) string {
	target, err := url.Parse(u.node.URL)
	rig.Check(t, err)
	var calls atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method == http.MethodPost && lose(calls.Add(1), answer.Request) {
			return http.ErrAbortHandler
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

func publishAgain(t *testing.T, u user) {
	u.write("a.jsonl", numbered(2)...)
	says(t, rig.Run(t, u.command("publish", "a.jsonl", "--resume")).Stderr, "No earlier run")
	says(t, u.waggle("publish", "a.jsonl", "--resume"), "Published nothing new")
	u.write("a.jsonl", numbered(3)...)
	says(t, u.waggle("publish", "a.jsonl", "--resume"), "Published 1 event, and left out 2 events")
	u.hasNumbered(3)
	says(t, u.waggle("publish", "a.jsonl"), "Published 3 events.")
	equal(t, "events stored", len(u.stored()), 6)
}

// Each run is killed at the worst moment: a call is stored, and the command does not know.
func resumeAfterKill(t *testing.T, u user) {
	u.write("a.jsonl", numbered(threeCalls)...)
	var stored atomic.Int32
	proxy := swallowing(t, u, func(call int32, r *http.Request) bool {
		if call != 1 && call != 3 {
			return false
		}
		stored.Add(1)
		<-r.Context().Done()
		return true
	})
	for i, resume := range []string{"--resume=false", "--resume"} {
		child := rig.Background(t, u.command("publish", "a.jsonl", "--url", proxy, resume))
		rig.Eventually(t, "a call to be stored", func() bool { return int(stored.Load()) == i+1 })
		child.Kill()
		u.hasNumbered((i + 1) * api.MaxPublishEvents)
	}
	says(t, u.waggle("publish", "a.jsonl", "--url", proxy, "--resume"), "Published 50 events, and left out 2,000 events")
	u.hasNumbered(threeCalls)
}

func resumeAfterLostAnswer(t *testing.T, u user) {
	u.write("a.jsonl", numbered(threeCalls)...)
	proxy := swallowing(t, u, func(call int32, _ *http.Request) bool { return call == 2 || call == 4 })
	says(t, u.fails("publish", "a.jsonl", "--url", proxy, "--retry-for", "0"),
		"Published so far: 1,000 events, up to line 1000.", "of 1,000 events, may or may not be stored", "--resume")
	resumed := rig.Run(t, u.command("publish", "a.jsonl", "--url", proxy, "--resume"))
	equal(t, "exit code", resumed.ExitCode, 0)
	says(t, resumed.Stderr, "Trying again")
	u.hasNumbered(threeCalls)
}

func resumeRepaired(t *testing.T, u user) {
	lines := numbered(threeCalls)
	first, second := lines[1499], lines[2009]
	lines[1499], lines[2009] = strings.Replace(first, "created", "craeted", 1), "{oops"
	u.write("a.jsonl", lines...)
	says(t, u.fails("publish", "a.jsonl"), "a.jsonl, line 1500: Event", "Published so far: 1,000 events, up to line 1000.", "Repair that line")
	lines[1499] = first
	u.write("a.jsonl", lines...)
	says(t, u.fails("publish", "a.jsonl", "--resume"), "a.jsonl, line 2010: invalid JSON", "Published so far: 2,000 events")
	lines[2009] = second
	u.write("a.jsonl", "\ufeff"+strings.Join(lines, "\r\n")) // An editor may save it so.
	u.waggle("publish", "a.jsonl", "--resume")
	u.hasNumbered(threeCalls)
}

func resumeChanged(t *testing.T, u user) {
	lines := numbered(6)
	u.write("a.jsonl", lines[:3]...)
	u.waggle("publish", "a.jsonl")
	for _, changed := range [][]string{lines[1:], lines[:2], {lines[0], lines[4], lines[2], lines[3]}} {
		u.write("a.jsonl", changed...)
		says(t, u.fails("publish", "a.jsonl", "--resume"), "differs from what the earlier run published")
	}
	u.write("elsewhere.jsonl", lines[0], lines[4], lines[5], lines[3])
	says(t, u.fails("publish", "elsewhere.jsonl", "--resume"), "line 2: the input differs")
	u.hasNumbered(3)
}

func resumeMoved(t *testing.T, u user) {
	u.write("a.jsonl", numbered(2)...)
	u.waggle("publish", "a.jsonl")
	u.write("b.jsonl", numbered(3)...)
	u.waggle("publish", "b.jsonl", "--resume", "--url", swallowing(t, u, func(int32, *http.Request) bool { return false }))
	piped := u.command("publish", "-", "--resume")
	piped.Stdin = strings.NewReader(strings.Join(numbered(4), "\n"))
	rig.Output(t, piped)
	u.hasNumbered(4)
}

func TestResumeAfterACallThatWasStoredForSomeAccounts(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	refused, stored := newUser(t, node), newUser(t, node)
	admin := newUser(t, node)
	admin.Credentials = node.Admin
	conflict := `{"Account":"` + refused.Username + `","Event":"order.created","Data":{"n":1},"IdempotencyKey":"k"}`
	other := `{"Account":"` + stored.Username + `","Event":"order.created","Data":{"n":1}}`
	_, err := refused.Publish(t.Context(), api.NewEvent{Event: "order.created", Data: []byte("{}"), IdempotencyKey: "k"})
	rig.Check(t, err)

	admin.write("a.jsonl", conflict, other)
	says(t, admin.fails("publish", "a.jsonl"), "line 1", "may or may not be stored")
	stored.hasNumbered(1)
	admin.write("a.jsonl", other)
	says(t, admin.waggle("publish", "a.jsonl", "--resume"), "Published nothing new")
	stored.hasNumbered(1)
}
