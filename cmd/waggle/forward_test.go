package main_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestFeedCommands(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	eachUser(t, rig.Start(t), map[string]func(*testing.T, user){
		"forward":           testForward,
		"forward throttled": testForwardThrottled,
		"forward templates": testForwardTemplate,
		"forward refusals":  testForwardRefusals,
		"feed and erase":    testFeedAndErase,
		"add a template":    testAddTemplate,
	})
}

func (u user) publishNumbered(count int) {
	u.t.Helper()
	u.write("events.jsonl", numbered(count)...)
	u.waggle("publish", "events.jsonl")
}

func testForward(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Reply(500, "no database\x1b[2J"), rig.Status(200), rig.Status(http.StatusGone))
	secret := wire.NewSecret()
	u.publishNumbered(101)
	result := rig.Run(t, u.command("listen", "--forward", receiver.URL, "--since", "1h", "--secret", secret,
		"--header", "X-Shop: berlin", "--properties", `{"Id":1}`, "--retry-schedule", "1s"))
	says(t, result.Stdout, "100 events  the receiver answered 500", `no database\u001b[2J`, "order.created  200 OK", "100 events, attempt 2")
	says(t, result.Stderr, "handshake passed", "410 Gone")
	equal(t, "handshakes", len(receiver.Handshakes()), 1)

	var got []string
	var ids []string
	for _, request := range receiver.Requests() {
		_, err := wire.Verify(request.Header, request.Body, secret, time.Now())
		rig.Check(t, err)
		d, err := wire.Parse(request.Header, request.Body)
		rig.Check(t, err)
		got = append(got, fmt.Sprintf("%d %d %s %s %s", d.Attempt, len(d.Events), d.Events[0].Data, d.Properties, request.Header.Get("X-Shop")))
		ids = append(ids, d.ID)
	}
	equal(t, "the requests", strings.Join(got, "\n"), `1 100 {"n":1} {"Id":1} berlin`+"\n"+`1 1 {"n":101} {"Id":1} berlin`+"\n"+`2 100 {"n":1} {"Id":1} berlin`)
	equal(t, "the id of the retry", ids[2], ids[0])
}

func testForwardThrottled(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Status(http.StatusTooManyRequests, "Retry-After", "1"), rig.Status(http.StatusGone))
	u.publishNumbered(1)
	rig.Run(t, u.command("listen", "--forward", receiver.URL, "--since", "1h", "--retry-schedule", "10ms"))
	requests := receiver.Wait(2)
	if gap := requests[1].At.Sub(requests[0].At); gap < time.Second {
		t.Errorf("the retry came after %v", gap)
	}
}

func testForwardTemplate(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	u.publishNumbered(1)
	u.write("template.json", "\uFEFF{\r", `"text": "Order {{N}}"}`)
	forwarding := rig.Background(t, u.command("listen", "--forward", receiver.URL, "--template", "@template.json", "--filter", "order.*"))
	rig.Eventually(t, "the command to start", func() bool { return strings.Contains(forwarding.Log(), "Forwarding") })
	_, err := u.Publish(t.Context(), api.NewEvent{Event: "article.created", Data: []byte(`{"n":2}`)}, api.NewEvent{Event: "order.created", Data: []byte(`{"n":3}`)})
	rig.Check(t, err)
	equal(t, "the first body", string(receiver.Wait(1)[0].Body), `{"text":"Order 3"}`)
	equal(t, "handshakes", len(receiver.Handshakes()), 0)
	rig.Check(t, forwarding.Signal(syscall.SIGTERM))
	rig.Check(t, forwarding.Wait())
	says(t, forwarding.Log(), "Signing with whsec_")
}

func testForwardRefusals(t *testing.T, u user) {
	receiver := rig.NewReceiver(t)
	receiver.AnswerHandshake(rig.Status(404))
	says(t, u.fails("listen", "--forward", receiver.URL), "handshake", "404")
	says(t, u.fails("listen", "--forward", receiver.URL, "--filter", "order.craeted"), "order.created")
	says(t, u.fails("listen", "--forward", receiver.URL, "--secret", "short"), "--secret")
	says(t, u.fails("listen", "--forward", receiver.URL, "--format", "template"), "--template")
	says(t, u.fails("listen", "--forward", receiver.URL, "--status", "500"), "--status")
	says(t, u.fails("listen", "--listen", "127.0.0.1:0", "--since", "1h"), "--since needs --forward")
}

func testFeedAndErase(t *testing.T, u user) {
	u.publishNumbered(3)
	says(t, u.waggle("events", "erase", "--where", `{"n":[1,3]}`, "--dry-run"), "Would erase 2 events")
	says(t, u.waggle("events", "erase", "--where", `{"n":2}`), "Erased 1 event.")
	says(t, u.fails("events", "erase", "--where", `{}`), "empty")

	first := rig.Run(t, u.command("feed", "--since", "1h"))
	lines := strings.Split(strings.TrimSpace(first.Stdout), "\n")
	equal(t, "lines", len(lines), 2)
	equal(t, "the last event", string(decoded[api.Event](t, lines[1]).Data), `{"n":3}`)
	_, position, _ := strings.Cut(strings.TrimSpace(first.Stderr), "--after ")
	_, err := u.Publish(t.Context(), api.NewEvent{Event: "order.created", Data: []byte(`{"n":4}`)})
	rig.Check(t, err)
	equal(t, "what a second run prints", string(decoded[api.Event](t, u.waggle("feed", "--after", position)).Data), `{"n":4}`)

	says(t, u.fails("events", "erase"), "--where")
	u.waggle("events", "erase", decoded[api.Event](t, lines[0]).ID)
	equal(t, "what is left", strings.Join(u.stored(), ""), `{}{}{"n":3}{"n":4}`)
}

func testAddTemplate(t *testing.T, u user) {
	listening := rig.Background(t, u.command("listen", "--listen", "127.0.0.1:0"))
	url, err := listening.Await(`Listening on (\S+)\n`)
	rig.Check(t, err)
	says(t, u.waggle("webhooks", "add", url, "--template", "Slack"), "template", "plain_text")
	u.publishNumbered(1)
	says(t, u.waggle("webhooks", "preview", "--template", `{"text":"No. {{n}}"}`), `"text": "No. 1"`)
	rig.Eventually(t, "the receiver to print the body", func() bool { return strings.Contains(listening.Log(), `"text": "order.created"`) })
}
