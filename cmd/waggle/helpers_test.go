package main_test

import (
	"fmt"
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

// user is someone at a shell, with an account and a folder of their own.
type user struct {
	rig.Account
	t    *testing.T
	node *rig.Node
	home string
}

func newUser(t *testing.T, node *rig.Node) user {
	t.Helper()
	account, err := node.Process.NewAccount(t.Context())
	rig.Check(t, err)
	return user{Account: account, t: t, node: node, home: t.TempDir()}
}

// eachUser runs the tests side by side on one node, each with an account of its own.
func eachUser(t *testing.T, node *rig.Node, tests map[string]func(*testing.T, user)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newUser(t, node))
		})
	}
}

func (u user) command(args ...string) *exec.Cmd {
	cmd := u.node.Command(args...)
	cmd.Dir = u.home
	cmd.Env = slices.Concat(cmd.Env, u.node.Env(u.Credentials), []string{"WAGGLE_STATE_DIR=" + filepath.Join(u.home, "state")})
	return cmd
}

// waggle runs a command that must succeed, and returns its stdout.
func (u user) waggle(args ...string) string {
	u.t.Helper()
	return rig.Output(u.t, u.command(args...))
}

// fails runs a command that must fail, and returns its stderr.
func (u user) fails(args ...string) string {
	u.t.Helper()
	result := rig.Run(u.t, u.command(args...))
	if result.ExitCode == 0 {
		u.t.Fatalf("%q succeeded:\n%s", args, result.Stdout)
	}
	return result.Stderr
}

func (u user) write(name string, lines ...string) {
	u.t.Helper()
	rig.Check(u.t, os.WriteFile(filepath.Join(u.home, name), []byte(strings.Join(lines, "\n")), 0o600))
}

// stored returns the Data of the account's events, oldest first.
func (u user) stored() []string {
	u.t.Helper()
	var data []string
	for event, err := range u.Events(u.t.Context(), api.EventFilter{}) {
		rig.Check(u.t, err)
		data = append(data, string(event.Data))
	}
	slices.Reverse(data)
	return data
}

// numbered returns lines of events whose Data is {"n":1}, {"n":2} and so on.
func numbered(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"Event":"order.created","Data":{"n":%d}}`, i+1)
	}
	return lines
}

// hasNumbered fails unless the account holds exactly the events of numbered, in order.
func (u user) hasNumbered(count int) {
	u.t.Helper()
	stored := u.stored()
	equal(u.t, "events stored", len(stored), count)
	for i, data := range stored {
		equal(u.t, "event", data, fmt.Sprintf(`{"n":%d}`, i+1))
	}
}

func decoded[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q appears in:\n%s", part, text)
		}
	}
}

// alone prepares a command with no gateway and no credentials.
func alone(t *testing.T, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(t), args...)
	cmd.Env, cmd.Dir = rig.Environ(env...), t.TempDir()
	return cmd
}
