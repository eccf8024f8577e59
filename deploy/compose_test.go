// Package deploy_test checks the Compose file, the Dockerfile and the systemd
// unit without a container: it runs their commands in their environments, with
// only the addresses and folders replaced.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// service is a service as `docker-compose config` prints it.
type service struct {
	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment"`
	Healthcheck struct {
		Test []string `json:"test"`
	} `json:"healthcheck"`
	Networks map[string]struct {
		Address string `json:"ipv4_address"`
	} `json:"networks"`
}

func TestComposeNeedsItsOwnSecrets(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	result := rig.Run(t, composeConfig(t, t.TempDir()))
	if result.ExitCode == 0 || !strings.Contains(result.Stderr, "run deploy/new-env.sh first") {
		t.Errorf("without .env the exit status is %d: %s", result.ExitCode, result.Stderr)
	}

	first, second := newProject(t), newProject(t)
	for _, secret := range [][2]string{
		{"mysql", "MYSQL_PASSWORD"}, {"mysql", "MYSQL_ROOT_PASSWORD"}, {"waggle", "WAGGLE_MASTER_KEY"}, {"receiver", "WAGGLE_SECRET"},
	} {
		if first[secret[0]].Environment[secret[1]] == second[secret[0]].Environment[secret[1]] {
			t.Errorf("two installations have the same %s", secret[1])
		}
	}
}

func TestNewEnvKeepsAnExistingFile(t *testing.T) {
	t.Parallel()
	rig.Program(t, "sh")
	dir := t.TempDir()
	path := filepath.Join(dir, ".env")
	rig.Check(t, os.WriteFile(path, []byte("WAGGLE_MASTER_KEY=precious\n"), 0o600))
	if result := rig.Run(t, newEnv(t, dir)); result.ExitCode == 0 || read(t, path) != "WAGGLE_MASTER_KEY=precious\n" {
		t.Errorf("the exit status is %d, and .env holds %q", result.ExitCode, read(t, path))
	}
}

func TestComposeServicesDeliver(t *testing.T) {
	t.Parallel()
	database, data := rig.MySQL(t), filepath.Join(t.TempDir(), "data")
	project := newProject(t)
	mysql, waggle, receiver := project["mysql"].Environment, project["waggle"], project["receiver"]

	gateway := waggle.launch(t, map[string]string{
		"0.0.0.0:8080": anyPort,
		"/data":        data,
		"mysql://" + mysql["MYSQL_USER"] + ":" + mysql["MYSQL_PASSWORD"] + "@mysql:3306/" + mysql["MYSQL_DATABASE"]: database,
		receiver.Networks["sample"].Address + "/32":                                                                 "127.0.0.1/32",
	})
	listener := receiver.launch(t, map[string]string{"0.0.0.0:9000": anyPort})
	admin := gateway.admin(t, data, waggle.Healthcheck.Test[2:])
	// Older versions of Compose fail `up --wait` if a service has no health check that passes.
	check := slices.Clone(receiver.Healthcheck.Test[2:])
	check[slices.Index(check, "http://127.0.0.1:9000")] = listener.url
	rig.Output(t, command(t, check))

	_, err := admin.CreateWebhook(t.Context(), api.WebhookRequest{URI: listener.url, Secret: receiver.Environment["WAGGLE_SECRET"]})
	rig.Check(t, err)
	publish(t, admin)
	_, err = listener.Await(`order\.created +signature verified`)
	rig.Check(t, err)
	if strings.Contains(listener.Log(), "healthz") {
		t.Errorf("the health check shows in the receiver's log: %s", listener.Log())
	}
	gateway.stop(t)
}

func TestComposeHasAnOutboxBehindAProfile(t *testing.T) {
	t.Parallel()
	database := rig.OutboxDatabase(t)
	if _, found := newProject(t)["outbox"]; found {
		t.Error("the outbox starts without its profile")
	}
	node := rig.StartWith(t, rig.Config{SQLite: true})
	backend := node.NewAccount(api.ScopePublishAny)
	outbox := newProject(t, "COMPOSE_PROFILES=outbox", "OUTBOX_FROM="+database,
		"OUTBOX_USERNAME="+backend.Username, "OUTBOX_PASSWORD="+backend.Password, "OUTBOX_API_KEY="+backend.APIKey)["outbox"]
	running := outbox.launch(t, map[string]string{"0.0.0.0:9100": anyPort, "http://waggle:8080": node.URL})

	rig.Execute(t, database, "INSERT INTO waggle_outbox (account, event, data) VALUES ('admin', 'order.created', '{}')")
	rig.Eventually(t, "the row to become an event", func() bool {
		page, err := node.Client().EventsPage(t.Context(), api.EventFilter{}, api.Paging{})
		return err == nil && len(page.Items) == 1
	})
	check := slices.Clone(outbox.Healthcheck.Test[2:])
	check[slices.Index(check, "http://127.0.0.1:9100")] = running.url
	rig.Eventually(t, "the health check to pass", func() bool { return rig.Run(t, command(t, check)).ExitCode == 0 })
	running.stop(t)
}

func (s service) launch(t *testing.T, replace map[string]string) launched {
	t.Helper()
	var env []string
	for name, value := range s.Environment {
		env = append(env, name+"="+value)
	}
	return launch(t, slices.Clone(s.Command), env, replace)
}

// newProject resolves the Compose file with a new .env, and any more variables.
func newProject(t *testing.T, variables ...string) map[string]service {
	t.Helper()
	dir := t.TempDir()
	config := composeConfig(t, dir)
	config.Env = append(config.Env, variables...)
	rig.Output(t, newEnv(t, dir))
	var project struct {
		Services map[string]service `json:"services"`
	}
	rig.Check(t, json.Unmarshal([]byte(rig.Output(t, config)), &project))
	return project.Services
}

func composeConfig(t *testing.T, dir string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(rig.Program(t, "docker-compose"), "--file", "../docker-compose.yml", "--project-directory", dir, "config", "--format", "json")
	// A variable of the developer's would win over .env.
	cmd.Env = []string{"HOME=" + dir}
	return cmd
}

func newEnv(t *testing.T, dir string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(filepath.Join(rig.Root(t), "deploy", "new-env.sh"))
	cmd.Dir = dir
	return cmd
}
