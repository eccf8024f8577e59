// Package rig runs waggle as its users do, for the tests and the benchmark: the
// built binary, real databases, and receivers on loopback.
//
// Each part has a core that returns errors, for programs, and a wrapper that
// takes a testing.TB, fails it, and cleans up after it:
//
//	part        core                            in a test
//	binary      [Build]                         [Binary]
//	database    [CreateDatabase]                [Database], [MySQL]
//	its server  [StartDatabaseServer]           [OwnDatabaseServer]
//	node        [Launch], a [Process]           [Start], [StartWith], a [Node]
//	receiver    [NewRecorder], a [Recorder]     [NewReceiver], a [Receiver]
//	waiting     [Poll]                          [Eventually]
//
// These variables steer it:
//
//	WAGGLE_TEST_DATABASE  "sqlite" (the default), or the mysql:// URL of a user who may create databases
//	WAGGLE_TEST_BINARY    a binary to use instead of building one
//	WAGGLE_TEST_REQUIRE   if set, a test that lacks a program or a database fails instead of skipping
package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience bounds every wait in a test. It is generous, since it only runs out
// when something is broken.
const Patience = 90 * time.Second

// Poll returns once done reports true, or with the error of ctx.
func Poll(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
	return nil
}

// Eventually waits until done reports true. If it gives up, the test fails with "waiting for" and the text in what.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	if Poll(ctx, done) != nil {
		t.Fatalf("gave up after %v waiting for %s", Patience, what)
	}
}

// Program returns the path of an outside program, from scripts/install or the
// PATH. A test whose program is missing is skipped, or fails under WAGGLE_TEST_REQUIRE.
func Program(t testing.TB, name string) string {
	t.Helper()
	candidates := []string{name, "/usr/sbin/" + name}
	if cache, err := os.UserCacheDir(); err == nil {
		candidates = append([]string{filepath.Join(cache, "waggle", "tools", "bin", name)}, candidates...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	lacks(t, name+" is missing: run scripts/install "+name)
	return ""
}

func lacks(t testing.TB, message string) {
	t.Helper()
	if os.Getenv("WAGGLE_TEST_REQUIRE") != "" {
		t.Fatal(message)
	}
	t.Skip(message)
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patiently returns a context that ends after Patience. It is not tied to the test's context, which has ended when cleanups run.
func patiently() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}
