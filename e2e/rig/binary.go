package rig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var (
	rootOnce  = sync.OnceValues(findRoot)
	buildOnce = sync.OnceValues(build)
)

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := rootOnce()
	Check(t, err)
	return root
}

// Build returns the path of the waggle binary: WAGGLE_TEST_BINARY, or one built
// once for this process, with the race detector if this process has it.
func Build() (string, error) { return buildOnce() }

// Binary is [Build] for a test.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := Build()
	Check(t, err)
	return path
}

// Race reports whether this process runs under the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func findRoot() (string, error) {
	return output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
}

// build keeps the binary in the checkout's ignored dist folder, so that test
// processes share it and link it again only after a change.
func build() (string, error) {
	root, err := rootOnce()
	if err != nil {
		return "", err
	}
	if err := watchSources(root); err != nil {
		return "", err
	}
	if path := os.Getenv("WAGGLE_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	dir := filepath.Join(root, "dist", fmt.Sprintf(".test-race-%t", Race()))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, "waggle")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race()), "-o", path, "./cmd/waggle")
	cmd.Dir = root
	// With its temporary files on the same file system, go build renames
	// the new binary into place, so nobody starts a half-written one.
	cmd.Env = append(os.Environ(), "GOTMPDIR="+dir)
	_, err = output(cmd)
	return path, err
}

// watchSources reads every folder of the checkout. That is how go test learns
// that a cached result depends on sources which the test does not import.
func watchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "dist") {
			return fs.SkipDir
		}
		return nil // A folder that cannot be read is not part of the build either.
	})
}

// output runs cmd and returns its trimmed stdout, or an error with its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
