package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

var breaksFlag = flag.Bool("breaks", false, "build the simulation again with each deliberate break, which takes a minute")

// breaks are changes to the product's source that the random runs must notice.
var breaks = []struct{ name, file, old, broken, verdict string }{
	{
		name: "a batch is halved although a gateway answered 502 or 504 for it", file: "dispatch/internal/lane/verdict.go",
		old: "return a.Resent || unanswered || byGateway", broken: "return a.Resent || unanswered || byGateway && false", verdict: "doubled",
	},
	{
		name: "a stored batch is sent without being marked as doubtful", file: "models/merge.go",
		old: "= claim.Now\n\td.Doubtful = true", broken: "= claim.Now", verdict: "doubled",
	},
	{
		name: "an ordered lane goes on with what it has ready after its head failed", file: "dispatch/internal/lane/delivery.go",
		old: "models.AtOnce || l.loaded.ordered {", broken: "models.AtOnce {", verdict: "reordered",
	},
	{
		name: "a lane forgets when a failed delivery is due again", file: "dispatch/internal/lane/delivery.go",
		old: "l.queue.noteRetry(w.Results[i].Delivery.DueAt)", broken: "_ = i", verdict: "stuck",
	},
	{
		name: "a lane goes to sleep although the log grew during a scan that found nothing", file: "dispatch/internal/lane/backlog.go",
		old: "c.caughtUp && len(c.open) > 0", broken: "c.caughtUp", verdict: "stuck",
	},
	{
		name: "a cursor moves past events that no delivery carries yet", file: "dispatch/internal/lane/backlog.go",
		old: "return c.open[0].Seq - 1", broken: "return c.open[0].Seq", verdict: "lost",
	},
}

// Without -breaks, this only checks that each break still fits the source.
func TestBreaksAreNoticed(t *testing.T) {
	for _, b := range breaks {
		t.Run(b.name, func(t *testing.T) {
			file := filepath.Join(rig.Root(t), b.file)
			source, err := os.ReadFile(file)
			rig.Check(t, err)
			if strings.Count(string(source), b.old) != 1 {
				t.Fatalf("%s does not have %q exactly once", b.file, b.old)
			}
			if !*breaksFlag {
				return
			}
			broken := filepath.Join(t.TempDir(), "broken.go")
			rig.Check(t, os.WriteFile(broken, []byte(strings.Replace(string(source), b.old, b.broken, 1)), 0o600))
			overlay, err := json.Marshal(map[string]map[string]string{"Replace": {file: broken}})
			rig.Check(t, err)
			rig.Check(t, os.WriteFile(broken+".json", overlay, 0o600))

			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", broken+".json", "-run", "RandomRuns", "-faults", "100000").CombinedOutput()
			verdict := regexp.MustCompile(`seed \d+, at \S+ (\w+):`).FindStringSubmatch(string(output))
			if verdict == nil || verdict[1] != b.verdict {
				t.Fatalf("want the verdict %s, and got:\n%s", b.verdict, output)
			}
			t.Log(verdict[0])
		})
	}
}
