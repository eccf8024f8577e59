package rig

import (
	"path/filepath"
	"testing"
)

// Node is a [Process] that belongs to a test. It is killed when the test ends.
// A race report in its log fails the test, and a failed test shows the log.
type Node struct {
	*Process
	t testing.TB
}

// Start runs `waggle serve` with these flags on a new [Database].
func Start(t testing.TB, flags ...string) *Node {
	t.Helper()
	return StartWith(t, Config{Flags: flags})
}

// StartWith is [Start] with every choice.
func StartWith(t testing.TB, config Config) *Node {
	t.Helper()
	if config.Data == "" {
		config.Data = newData(t)
	}
	if config.Database == "" && !config.SQLite {
		config.Database = Database(t)
	}
	process, err := Launch(config)
	Check(t, err)
	return Adopt(t, process)
}

// Adopt hands a launched process to a test.
func Adopt(t testing.TB, process *Process) *Node {
	t.Cleanup(func() {
		process.Kill()
		review(t, "the node at "+process.URL, process.Log())
	})
	return &Node{Process: process, t: t}
}

// Peer starts one more node on the same database, which must come from [MySQL].
func (n *Node) Peer() *Node {
	n.t.Helper()
	peer, err := n.Process.Peer(newData(n.t))
	Check(n.t, err)
	return Adopt(n.t, peer)
}

// Stop sends SIGTERM and expects exit status 0.
func (n *Node) Stop() {
	n.t.Helper()
	Check(n.t, n.Process.Stop())
}

// Restart starts the node again on the same data and port. It stops it first if it still runs.
func (n *Node) Restart() {
	n.t.Helper()
	Check(n.t, n.Process.Restart())
}

// Waggle runs a waggle command as the admin, expects success, and returns its
// stdout. For anything else, pass [Process.Command] to [Run].
func (n *Node) Waggle(args ...string) string {
	n.t.Helper()
	return Output(n.t, n.Command(args...))
}

// newData names a folder that does not exist yet, so that the node creates it as it does for a user.
func newData(t testing.TB) string { return filepath.Join(t.TempDir(), "data") }
