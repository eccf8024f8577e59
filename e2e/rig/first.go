package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// firstVersionCommit is the commit of waggle's first version. Every later version must be able to open its databases.
const firstVersionCommit = "c60f1f3b0ec56cc8b0df437888761a35b087533d"

// FirstVersion returns the binary of waggle's first version, for [Config.Binary].
// It is built from the checkout's history once, and kept in the ignored dist folder.
func FirstVersion(t testing.TB) string {
	t.Helper()
	root := Root(t)
	dir := filepath.Join(root, "dist", ".test-"+firstVersionCommit)
	Check(t, os.MkdirAll(dir, 0o750))
	lock := flock.New(filepath.Join(dir, "lock"))
	Check(t, lock.Lock())
	defer lock.Close()
	binary := filepath.Join(dir, "waggle")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}

	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	if _, err := output(exec.Command("git", "-C", root, "archive", "--output", archive, firstVersionCommit)); err != nil {
		lacks(t, "needs a clone with its whole history: "+err.Error())
	}
	_, err := output(exec.Command("tar", "-xf", archive, "-C", source))
	Check(t, err)
	// These are the settings of scripts/release, with which CI has compiled the libraries already.
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/waggle")
	build.Dir = source
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+dir)
	_, err = output(build)
	Check(t, err)
	return binary
}
