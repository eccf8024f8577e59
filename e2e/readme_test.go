package e2e_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// readmeShell stands in for go, since the binary is built already and this is
// the test command; .ci/installation does build from a fresh clone.
const readmeShell = `
set -e
trap 'kill $(jobs -p); wait' EXIT
go() {
	case "$*" in
	"run ./cmd/waggle demo") "$BINARY" demo --once ;;
	"build ./cmd/waggle") ln -s "$BINARY" waggle ;;
	"test ./...") ;;
	*) exit 1 ;;
	esac
}
`

// readmeEnd waits for what the README's reader sees a moment later.
const readmeEnd = `until api '/deliveries?State=delivered' | grep -q Id; do sleep 0.1; done`

func TestTheCommandsOfTheReadmeWork(t *testing.T) {
	rig.SQLiteOnly(t)
	rig.Program(t, "curl")
	t.Parallel()
	script := readmeShell
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readFile(t, rig.Root(t), "README.md"), -1) {
		script += block[1]
	}
	// The README's ports may be in use here.
	gateway, receiver := rig.FreeAddress(t), rig.FreeAddress(t)
	script = strings.NewReplacer(
		"waggle serve", "waggle serve --listen "+gateway, "waggle listen", "waggle listen --listen "+receiver, "127.0.0.1:9000", receiver,
	).Replace(script)

	shell := exec.Command(rig.Program(t, "bash"), "-c", script+readmeEnd)
	shell.Dir, shell.Env = t.TempDir(), rig.Environ("BINARY="+rig.Binary(t), "WAGGLE_URL=http://"+gateway)
	session := rig.Background(t, shell)
	rig.Check(t, session.Wait())
	holds(t, session.Log(), "verified its signature", "handshake answered", `"Queued":1`, "signature verified", `"TotalCost": 23.80`, "/console/enter?ticket=")
}
