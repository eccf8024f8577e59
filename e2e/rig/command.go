package rig

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
)

// Env returns the variables that point waggle's commands at the node: the four
// of an API client, and those for the commands that work on the database.
func (p *Process) Env(as api.Credentials) []string {
	return append(p.Config.storageEnv(),
		"WAGGLE_URL="+p.URL, "WAGGLE_USERNAME="+as.Username, "WAGGLE_PASSWORD="+as.Password, "WAGGLE_API_KEY="+as.APIKey)
}

// Command prepares a waggle command that acts on the node as its admin. Append
// [Process.Env] to the command's Env to act as someone else.
func (p *Process) Command(args ...string) *exec.Cmd {
	binary, _ := Build() // It succeeded, or there would be no process.
	cmd := exec.Command(binary, args...)
	cmd.Env = Environ(p.Env(p.Admin)...)
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs any command to its end, which may be a failure. One that cannot
// start, outlasts [Patience] or reports a data race fails the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second
	dieWithParent(cmd)
	Check(t, cmd.Start())
	timeout := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !timeout.Stop() {
		t.Fatalf("%s was still running after %v:\n%s%s", cmd, Patience, &stdout, &stderr)
	}
	if !errors.As(err, new(*exec.ExitError)) {
		Check(t, err)
	}
	review(t, cmd.String(), stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// Output is [Run] for a command that must succeed. It returns its stdout.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := Run(t, cmd)
	if result.ExitCode != 0 {
		t.Fatalf("%s exited with %d:\n%s%s", cmd, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
