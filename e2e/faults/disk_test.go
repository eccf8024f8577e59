//go:build linux

package faults

import (
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite"

	"github.com/waggle/waggle/e2e/rig"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	disk := t.TempDir()
	fill := func(*node) func() { return fillUp(t, disk) }
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=64m"); err != nil {
		t.Logf("a file size limit stands for the full disk, since mounting a tmpfs failed: %v", err)
		fill = (*node).forbidWrites
	} else {
		t.Cleanup(func() { rig.Check(t, unix.Unmount(disk, unix.MNT_DETACH)) })
	}
	r := newRun(t, setup{})
	r.config.Data = filepath.Join(disk, "data")
	n := r.addNodeWith(r.config)
	r.populate()
	r.startLoad(r.usualGap() / 2)

	for _, killed := range slices.Repeat([]bool{false, true}, scale(r.settings, 1, 3)) {
		r.awaitFlow(n)
		makeRoom := fill(n)
		// Writes succeed for as long as they fit into the files as they are.
		rig.Eventually(t, "a refusal", func() bool {
			_, err := r.try(r.ctx, n.admin.Load(), r.newCall(r.accounts[0], "customer.updated"))
			return refused(err)
		})
		r.requireRefusal("with the disk full", n)
		if killed {
			n.kill()
		}
		makeRoom()
		if killed {
			n.start()
		}
		r.requireRecovery(n)
	}
	r.verify()
	n.stop()
	requireIntact(t, filepath.Join(r.config.Data, "waggle.db"))
}

// fillUp takes all the room that is left on the test's own tmpfs.
func fillUp(t *testing.T, disk string) (makeRoom func()) {
	t.Helper()
	zeros, err := os.Open("/dev/zero")
	rig.Check(t, err)
	defer zeros.Close()
	ballast, err := os.Create(filepath.Join(disk, "ballast"))
	rig.Check(t, err)
	defer ballast.Close()
	if _, err := io.CopyN(ballast, zeros, 65<<20); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk ended with %v", err)
	}
	return func() { rig.Check(t, os.Remove(ballast.Name())) }
}

// forbidWrites makes every write of the node to a file fail, by a file size limit.
func (n *node) forbidWrites() (allow func()) {
	var before unix.Rlimit
	rig.Check(n.run.t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, nil, &before))
	rig.Check(n.run.t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() {
		if n.Running() {
			rig.Check(n.run.t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, &before, nil))
		}
	}
}

func openSQLite(t *testing.T, file string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+file+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, db.Close()) })
	return db
}

func requireIntact(t *testing.T, file string) {
	t.Helper()
	var verdict string
	rig.Check(t, openSQLite(t, file).QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict))
	if verdict != "ok" {
		t.Errorf("%s is damaged: %s", file, verdict)
	}
}
