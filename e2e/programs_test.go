package e2e_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// serverFolder is a temporary folder that a server can still read once it has given up root.
type serverFolder struct {
	t    testing.TB
	path string
}

func newServerFolder(t testing.TB) serverFolder {
	t.Helper()
	path, err := os.MkdirTemp("", "waggle-server-") //nolint:usetesting // The parent of t.TempDir is closed to other users.
	rig.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(path) })
	rig.Check(t, os.Chmod(path, 0o755))
	return serverFolder{t: t, path: path}
}

// write returns the file's path.
func (f serverFolder) write(name, text string) string {
	f.t.Helper()
	path := filepath.Join(f.path, name)
	rig.Check(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Check(f.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// log makes an empty file to which the server may write, and returns its path.
func (f serverFolder) log(name string) string {
	f.t.Helper()
	path := f.write(name, "")
	rig.Check(f.t, os.Chmod(path, 0o666))
	return path
}

func readText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	return string(text)
}

// startServer runs a program until the test ends, and waits until it listens at
// address. It is stopped with SIGTERM, so that it takes its helpers with it.
func startServer(t testing.TB, address, program string, args ...string) *rig.Child {
	t.Helper()
	server := rig.Background(t, exec.Command(program, args...))
	t.Cleanup(func() {
		_ = server.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	rig.Eventually(t, program+" to listen", func() bool {
		if !server.Running() {
			t.Fatalf("%s has exited", program)
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return server
}
