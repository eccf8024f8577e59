package e2e_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// platformShell points the page's commands at the test's binary and database.
const platformShell = `
set -eo pipefail
trap 'kill $(jobs -p); wait' EXIT
mkdir bin; ln -s "$BINARY" bin/waggle; PATH=$PWD/bin:$PATH
mysql() { "$MYSQL" --no-defaults --protocol=tcp $MYSQL_ARGUMENTS; }
`

// platformEnd waits for the delivery that the page's reader sees a moment later.
const platformEnd = `until waggle deliveries --all --state delivered | grep shop-1; do sleep 0.1; done; waggle overview`

func TestTheCommandsOfThePlatformPageWork(t *testing.T) {
	application := rig.MySQL(t)
	rig.Program(t, "curl")
	rig.Program(t, "openssl")
	t.Parallel()
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readFile(t, rig.Root(t), "docs/platform.md"), -1) {
		script.WriteString(block[1])
	}
	// Each account costs a slow hash.
	merchants := 10
	if os.Getenv("WAGGLE_TEST_LONG") != "" {
		merchants = 1000
	}
	// The page's ports may be in use here.
	gateway := rig.FreeAddress(t)
	receiver := rig.FreeAddress(t)
	commands := strings.NewReplacer(
		"waggle serve", "waggle serve --listen "+gateway, "waggle listen", "waggle listen --listen "+receiver, "127.0.0.1:9000", receiver,
		"seq 1000", fmt.Sprint("seq ", merchants), "sleep 1\n", "until curl -s http://"+receiver+"; do sleep 0.1; done\n",
	).Replace(script.String())

	database, err := url.Parse(application)
	rig.Check(t, err)
	password, _ := database.User.Password()
	arguments := fmt.Sprintf("--host=%s --port=%s --user=%s --password=%s %s", database.Hostname(), database.Port(), database.User.Username(), password, database.Path[1:])
	shell := exec.Command(rig.Program(t, "bash"), "-c", platformShell+commands+platformEnd)
	shell.Dir = t.TempDir()
	shell.Env = rig.Environ("BINARY="+rig.Binary(t), "WAGGLE_URL=http://"+gateway, "WAGGLE_FROM="+application,
		"MYSQL="+rig.Program(t, "mysql"), "MYSQL_ARGUMENTS="+arguments)
	session := rig.Background(t, shell)
	rig.Check(t, session.Wait())
	output := strings.Join(strings.Fields(session.Log()), " ")
	holds(t, strings.ReplaceAll(output, ",", ""), fmt.Sprint("Accounts: ", merchants+2), "signature verified", "Detmold", "/console/enter?ticket=")
	lacks(t, "what the partner got", output, "TotalCost")
}
