// These tests hold the built binary to its contract from the outside, on the
// database that the rig selects. Each answer is checked against the API's
// description on the way.
//
// They never assert that something is quick. To show that something does not
// happen, they wait for a later thing that must, or compare arrival times.
package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// A test that needs only an account of its own takes it on one of these. On
// both, a receiver may hold a request for as long as a test waits.
var (
	// steady has long gaps, so no retry comes due by itself during a test.
	steady = &sharedNode{flags: []string{"--retry-schedule", "1h,1h", "--delivery-timeout", "10m"}}
	// hasty gives up after hastyAttempts, in a fraction of a second.
	hasty = &sharedNode{flags: []string{"--retry-schedule", "100ms,200ms", "--delivery-timeout", "10m"}}
)

const hastyAttempts = 3

func TestMain(m *testing.M) {
	flag.Parse()
	// Most tests wait for a timer in a node, so more of them fit than there are cores.
	if parallel := flag.Lookup("test.parallel").Value; parallel.String() != "1" {
		_ = parallel.Set("12")
	}
	status := m.Run()
	if err := errors.Join(steady.stop(status != 0), hasty.stop(status != 0)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// sharedNode starts when the first test needs it.
type sharedNode struct {
	flags []string

	once    sync.Once
	process *rig.Process
	err     error
	undo    []func() error
}

func (s *sharedNode) get(t testing.TB) *rig.Process {
	t.Helper()
	s.once.Do(func() { s.process, s.err = s.launch() })
	rig.Check(t, s.err)
	return s.process
}

func (s *sharedNode) launch() (*rig.Process, error) {
	dir, err := os.MkdirTemp("", "waggle-e2e-")
	if err != nil {
		return nil, err
	}
	s.undo = append(s.undo, func() error { return os.RemoveAll(dir) })
	config := rig.Config{Data: filepath.Join(dir, "data"), Flags: s.flags}
	if server := os.Getenv("WAGGLE_TEST_DATABASE"); strings.HasPrefix(server, "mysql://") {
		var drop func() error
		if config.Database, drop, err = rig.CreateDatabase(server); err != nil {
			return nil, err
		}
		s.undo = append(s.undo, drop)
	}
	return rig.Launch(config)
}

// stop fails unless the node exits with 0, which it does not after a data race.
func (s *sharedNode) stop(showLog bool) (err error) {
	if s.process != nil {
		err = s.process.Stop()
		for line := range strings.Lines(s.process.Log()) {
			if (showLog || err != nil) && !strings.Contains(line, "INFO") && !strings.Contains(line, "level=WARN") {
				fmt.Fprint(os.Stderr, line)
			}
		}
	}
	for _, undo := range s.undo {
		err = errors.Join(err, undo())
	}
	return err
}

// shop returns a new account on the node, with the scopes webhooks and publish.
func (s *sharedNode) shop(t testing.TB) *caller {
	t.Helper()
	return s.admin(t).newAccount("webhooks", "publish")
}

func (s *sharedNode) admin(t testing.TB) *caller {
	t.Helper()
	return adminOf(t, s.get(t))
}
