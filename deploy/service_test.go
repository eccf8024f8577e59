package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

const anyPort = "127.0.0.1:0"

func TestImageCommandServes(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	dockerfile, data := read(t, "../Dockerfile"), t.TempDir()
	var command, healthcheck []string
	rig.Check(t, json.Unmarshal([]byte(find(t, dockerfile, `CMD (.*)`)), &command))
	rig.Check(t, json.Unmarshal([]byte(find(t, dockerfile, `HEALTHCHECK .* CMD (.*)`)), &healthcheck))

	gateway := launch(t, command, strings.Fields(find(t, dockerfile, `ENV (.*)`)),
		map[string]string{"0.0.0.0:8080": anyPort, find(t, dockerfile, `VOLUME (.*)`): data})
	publish(t, gateway.admin(t, data, healthcheck[1:]))
	gateway.stop(t)
}

func TestHealthFailsForAnUnhealthyGateway(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	gateway := rig.NewReceiver(t)
	gateway.Answer(rig.Reply(503, `{"Message":"the database is down"}`))
	result := rig.Run(t, command(t, []string{"health", "--url", gateway.URL}))
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, "the database is down") {
		t.Errorf("got %+v", result)
	}
}

func TestUnitCommandServes(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	unit, data := read(t, "waggle.service"), t.TempDir()
	env := append(strings.Fields(find(t, unit, `Environment=(.*)`)), "WAGGLE_LISTEN="+anyPort)

	gateway := launch(t, strings.Fields(find(t, unit, `ExecStart=\S+ (.*)`)), env,
		map[string]string{"/var/lib/" + find(t, unit, `StateDirectory=(.*)`): data})
	publish(t, gateway.admin(t, data, []string{"health"}))
	gateway.stop(t)
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	analyze, path := rig.Program(t, "systemd-analyze"), filepath.Join(t.TempDir(), "waggle.service")
	unit := strings.ReplaceAll(read(t, "waggle.service"), "/usr/local/bin/waggle", rig.Binary(t))
	rig.Check(t, os.WriteFile(path, []byte(unit), 0o600))
	// A misspelt setting is only a warning, which names the file.
	if result := rig.Run(t, exec.Command(analyze, "verify", path)); result.ExitCode != 0 || strings.Contains(result.Stderr, path+":") {
		t.Errorf("got %+v", result)
	}
}

type launched struct {
	*rig.Child
	url string
}

// launch runs waggle in the background, with each key of replace, which must be
// an argument or a variable's value, exchanged for what this machine has.
func launch(t *testing.T, args, env []string, replace map[string]string) launched {
	t.Helper()
	for from, to := range replace {
		if i := slices.Index(args, from); i >= 0 {
			args[i] = to
		} else if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasSuffix(entry, "="+from) }); i >= 0 {
			env[i] = strings.TrimSuffix(env[i], from) + to
		} else {
			t.Fatalf("%s is in neither %q nor %q", from, args, env)
		}
	}
	child := rig.Background(t, command(t, args, env...))
	url, err := child.Await(`(?i)listening.*?(http://127\.0\.0\.1:\d+)\D`)
	rig.Check(t, err)
	return launched{Child: child, url: url}
}

// admin waits until the health check passes, and returns a client from admin.env.
func (l launched) admin(t *testing.T, data string, healthcheck []string) *client.Client {
	t.Helper()
	rig.Eventually(t, "the health check", func() bool {
		return rig.Run(t, command(t, healthcheck, "WAGGLE_URL="+l.url)).ExitCode == 0
	})
	admin, err := rig.ReadAdmin(data)
	rig.Check(t, err)
	c, err := client.New(client.Config{URL: l.url, Username: admin.Username, Password: admin.Password, APIKey: admin.APIKey})
	rig.Check(t, err)
	return c
}

func (l launched) stop(t *testing.T) {
	t.Helper()
	rig.Check(t, l.Signal(syscall.SIGTERM))
	rig.Check(t, l.Wait())
}

func command(t *testing.T, args []string, env ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(rig.Binary(t), args...)
	cmd.Env = rig.Environ(env...)
	return cmd
}

func publish(t *testing.T, c *client.Client) {
	t.Helper()
	_, err := c.Publish(t.Context(), api.NewEvent{Event: "order.created", Data: []byte(`{"OrderNumber":"10001"}`)})
	rig.Check(t, err)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	return string(text)
}

// find returns the group of the first line that matches.
func find(t *testing.T, text, line string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + line + `$`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no line matches %#q", line)
	}
	return match[1]
}
