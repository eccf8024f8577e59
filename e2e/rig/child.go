package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Child is a program that runs in the background, with its output captured.
type Child struct {
	cmd    *exec.Cmd
	log    lockedBuffer
	exited chan struct{}
	result error
}

// Spawn starts cmd. On Linux it cannot outlive this process.
func Spawn(cmd *exec.Cmd) (*Child, error) {
	c := &Child{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &c.log, &c.log
	// A grandchild that holds the output open must not hold up the wait.
	cmd.WaitDelay = time.Second
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		c.result = cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

// Background starts cmd and kills it when the test ends, showing its output if the test failed.
func Background(t testing.TB, cmd *exec.Cmd) *Child {
	t.Helper()
	child, err := Spawn(cmd)
	Check(t, err)
	t.Cleanup(func() {
		child.Kill()
		review(t, cmd.String(), child.Log())
	})
	return child
}

// PID returns the process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// Log returns stdout and stderr so far.
func (c *Child) Log() string { return c.log.String() }

// Signal sends the program a signal, such as SIGSTOP.
func (c *Child) Signal(signal os.Signal) error { return c.cmd.Process.Signal(signal) }

// Running reports whether the program has not exited yet.
func (c *Child) Running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// Kill ends the program with SIGKILL, if it runs, and waits until it has gone.
func (c *Child) Kill() {
	_ = c.cmd.Process.Kill() // It fails only for a program that has exited.
	<-c.exited
}

// Wait returns how the program exited: nil for status 0. After [Patience] it kills it.
func (c *Child) Wait() error {
	select {
	case <-c.exited:
		return c.result
	case <-time.After(Patience):
		c.Kill()
		return fmt.Errorf("still running after %v", Patience)
	}
}

// Await waits until the output matches a regular expression, and returns the
// match of its last group, or the whole match if it has none.
func (c *Child) Await(pattern string) (string, error) {
	expression := regexp.MustCompile(pattern)
	var match []string
	err := c.until(func(context.Context) bool {
		match = expression.FindStringSubmatch(c.Log())
		return match != nil
	})
	if err != nil {
		return "", fmt.Errorf("waiting for the output %#q: %w", pattern, err)
	}
	return match[len(match)-1], nil
}

// until polls done, and gives up early when the program exits.
func (c *Child) until(done func(context.Context) bool) error {
	ctx, cancel := patiently()
	defer cancel()
	var isDone bool
	err := Poll(ctx, func() bool {
		running := c.Running()
		isDone = done(ctx)
		return isDone || !running
	})
	if err == nil && !isDone {
		return errors.Join(errors.New("the program exited"), c.result)
	}
	return err
}

// Environ is this process's environment without waggle's variables, plus extra.
func Environ(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "WAGGLE_") })
	// The race detector would otherwise add a second to every exit.
	return append(append(env, "GORACE=atexit_sleep_ms=0"), extra...)
}

// review fails the test for a race report in a program's log, and shows the end
// of the log if the test failed.
func review(t testing.TB, name, log string) {
	t.Helper()
	if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
		t.Errorf("data race in %s:%.8000s", name, report)
	}
	if t.Failed() {
		t.Logf("output of %s:\n%s", name, log[max(0, len(log)-16<<10):])
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Usage is what a process has used since it started.
type Usage struct {
	// CPU is user and system time, in steps of 10 ms.
	CPU time.Duration
	// Memory and PeakMemory are resident bytes.
	Memory, PeakMemory uint64
}

// Usage is [UsageOf] the program.
func (c *Child) Usage() (Usage, error) { return UsageOf(c.PID()) }
