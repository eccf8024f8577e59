package main_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestPublish(t *testing.T) {
	t.Parallel()
	eachUser(t, rig.Start(t), map[string]func(*testing.T, user){
		"one event":         publishOne,
		"bare Data":         publishBareData,
		"a page of records": publishPage,
		"a live stream":     publishStream,
		"large events":      publishLarge,
		"own keys":          publishOwnKeys,
		"all or nothing":    publishSmallFaultyFile,
		"another account":   publishForAnother,
		"no state folder":   publishWithoutState,
		"anew or resumed":   publishAgain,
		"after a kill":      resumeAfterKill,
		"a lost answer":     resumeAfterLostAnswer,
		"a repaired line":   resumeRepaired,
		"a changed file":    resumeChanged,
		"moved, or by pipe": resumeMoved,
	})
}

func publishPage(t *testing.T, u user) {
	u.write("page.json", `{"Paging":{"Page":1},"ErrorCode":0,"Data":[{"n":1},{"n":2}]}`)
	says(t, u.fails("publish", "--event", "order.updated", "page.json"), `--each "Data"`, "published nothing")
	says(t, u.waggle("publish", "--event", "order.updated", "--each", "Data", "page.json"), "Published 2 events")
	u.hasNumbered(2)
	today := time.Now().UTC()
	says(t, u.waggle("events", "--since", "1h", "--until", today.Format(time.DateOnly)), `{"n":2}`)
	says(t, u.waggle("publish", "--event", "order.updated", "--each", ".", "page.json"), "Published 1 event")
}

func publishOne(t *testing.T, u user) {
	u.write("order.json", "\ufeff{\r", `  "event": "order.created",`, `  "data": {"Total": 23.80, "City": "K\u00f6ln & <Köln>"}`, "}", "")
	says(t, u.waggle("publish", "order.json"), "Published 1 event, with the id ", "No webhook matched")
	equal(t, "Data", u.stored()[0], `{"Total":23.80,"City":"K\u00f6ln & <Köln>"}`)

	u.waggle("webhooks", "add", rig.NewReceiver(t).URL)
	result := rig.Run(t, u.command("publish", "order.json", "--json"))
	equal(t, "stderr, which is no terminal", result.Stderr, "")
	equal(t, "result", decoded[struct{ Published, Queued int }](t, result.Stdout), struct{ Published, Queued int }{1, 1})

	u.write("empty.json", "[]")
	says(t, u.waggle("publish", "empty.json"), "holds no events")
}

func publishBareData(t *testing.T, u user) {
	u.write("orders.json", `[{"n":1},`, `{"n":2}]`)
	says(t, u.fails("publish", "orders.json"), "orders.json, line 1", "--event NAME")
	says(t, u.waggle("publish", "orders.json", "--event", "order.created"), "Published 2 events.")
	u.write("events.jsonl", numbered(1)...)
	says(t, u.fails("publish", "events.jsonl", "--event", "order.created"), "leave out --event")
	u.hasNumbered(2)
}

func publishStream(t *testing.T, u user) {
	cmd := u.command("publish", "-")
	pipe, err := cmd.StdinPipe()
	rig.Check(t, err)
	child := rig.Background(t, cmd)
	for i, line := range numbered(2) {
		_, err := io.WriteString(pipe, line+"\n")
		rig.Check(t, err)
		rig.Eventually(t, "the event, with the pipe still open", func() bool { return len(u.stored()) == i+1 })
	}
	rig.Check(t, child.Signal(os.Interrupt))
	if child.Wait() == nil {
		t.Fatal("an interrupted run exited with 0")
	}
	says(t, child.Log(), "Published so far: ", "--resume")
}

func publishLarge(t *testing.T, u user) {
	largest := `{"a":"` + strings.Repeat("x", api.MaxDataBytes-len(`{"a":""}`)) + `"}`
	u.write("large.jsonl", strings.Repeat(largest+"\n", 11))
	says(t, u.waggle("publish", "large.jsonl", "--event", "order.created"), "Published 11 events.")
}

func publishOwnKeys(t *testing.T, u user) {
	keyed := func(n int) string {
		return fmt.Sprintf(`{"Event":"order.created","Data":{"n":%d},"IdempotencyKey":"mine"}`, n)
	}
	u.write("a.jsonl", keyed(1))
	u.waggle("publish", "a.jsonl")
	again := u.waggle("publish", "a.jsonl")
	says(t, again, "already had 1 event")
	omits(t, again, "No webhook matched")
	u.write("b.jsonl", "", keyed(2))
	says(t, u.fails("publish", "b.jsonl"), "line 2 (event 1)", "IdempotencyKey")
	u.hasNumbered(1)
}

func publishSmallFaultyFile(t *testing.T, u user) {
	for _, fault := range []string{`{"Event":"order.craeted","Data":{}}`, `{"Event":"order.created","Data":[]}`, `{"Event":`} {
		u.write("a.jsonl", append(numbered(2), fault)...)
		says(t, u.fails("publish", "a.jsonl"), "a.jsonl, line 3: ", "This run published nothing.")
	}
	u.hasNumbered(0)
}

func publishForAnother(t *testing.T, u user) {
	u.write("a.jsonl", numbered(1)...)
	cmd := u.command("publish", "a.jsonl", "--account", u.Username)
	cmd.Env = append(cmd.Env, u.node.Env(u.node.Admin)...)
	rig.Output(t, cmd)
	u.hasNumbered(1)
}

func publishWithoutState(t *testing.T, u user) {
	u.write("a.jsonl", numbered(1)...)
	beneathAFile := filepath.Join(u.home, "a.jsonl", "state")
	says(t, rig.Run(t, u.command("publish", "a.jsonl", "--state-dir", beneathAFile)).Stderr, "cannot be resumed")
	says(t, u.fails("publish", "a.jsonl", "--state-dir", beneathAFile, "--resume"), "cannot resume")
	u.hasNumbered(1)
}
