package deploy_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/e2e/rig"
)

func contentOf(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	rig.Check(t, err)
	return string(content)
}

func promtool(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(rig.Program(t, "promtool"), args...)
}

func TestEachAlertRuleFiresWhenItShould(t *testing.T) {
	rig.SQLiteOnly(t)
	t.Parallel()
	rig.Output(t, promtool(t, "test", "rules", "alerts_test.yml"))
	tests := contentOf(t, "alerts_test.yml")
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(contentOf(t, "alerts.yml"), -1) {
		if !strings.Contains(tests, "alertname: "+rule[1]+"\n") {
			t.Errorf("alerts_test.yml never has %s fire", rule[1])
		}
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	rig.Check(t, json.Unmarshal([]byte(contentOf(t, "dashboard.json")), &dashboard, json.MatchCaseInsensitiveNames(true)))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestTheDashboardsQueriesAreValid(t *testing.T) {
	rig.SQLiteOnly(t)
	t.Parallel()
	// promtool parses queries only as rules.
	var rules strings.Builder
	rules.WriteString("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range dashboardQueries(t) {
		fmt.Fprintf(&rules, "  - {record: query%d, expr: %s}\n", i, strconv.Quote(query))
	}
	file := filepath.Join(t.TempDir(), "dashboard.yml")
	rig.Check(t, os.WriteFile(file, []byte(rules.String()), 0o600))
	rig.Output(t, promtool(t, "check", "rules", file))
}

func TestTheRulesAndTheDashboardNameOnlySeriesThatAreServed(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	address := rig.FreeAddress(t)
	outbox := node.OutboxCommand(node.Admin, rig.OutboxDatabase(t))
	outbox.Args = append(outbox.Args, "--metrics-listen", address)
	rig.Background(t, outbox)

	served, err := node.Client().Metrics(t.Context())
	rig.Check(t, err)
	lint := promtool(t, "check", "metrics")
	lint.Stdin = strings.NewReader(served)
	rig.Output(t, lint)

	rig.Eventually(t, "the outbox to have looked at its table", func() bool {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		served += string(text)
		return strings.Contains(served, "waggle_outbox_lag_seconds")
	})
	used := contentOf(t, "alerts.yml") + strings.Join(dashboardQueries(t), "\n")
	for _, series := range regexp.MustCompile(`waggle_\w+(\{state="\w+"\})?`).FindAllString(used, -1) {
		if !strings.Contains(served, "\n"+series+" ") && !strings.Contains(served, "\n"+series+"{") {
			t.Errorf("nothing serves %s", series)
		}
	}
}
