//go:build linux

package faults

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// startTogether launches nodes at the same moment, and returns those that came up and the errors of the rest.
func startTogether(t *testing.T, count int, config rig.Config) (nodes []*rig.Node, failures []error) {
	t.Helper()
	processes, errs := make([]*rig.Process, count), make([]error, count)
	var starts sync.WaitGroup
	for i := range count {
		own := config
		own.Data = filepath.Join(t.TempDir(), "data")
		starts.Go(func() { processes[i], errs[i] = rig.Launch(own) })
	}
	starts.Wait()
	for i, process := range processes {
		if errs[i] == nil {
			nodes = append(nodes, rig.Adopt(t, process))
		} else {
			failures = append(failures, errs[i])
		}
	}
	return nodes, failures
}

func TestNodesStartTogether(t *testing.T) {
	t.Parallel()
	database := rig.MySQL(t)
	nodes, failures := startTogether(t, 4, rig.Config{Database: database, MasterKey: masterKey})
	if len(failures) > 0 {
		t.Fatal(failures)
	}
	var admins []api.Credentials
	for _, n := range nodes {
		if n.Admin != (api.Credentials{}) {
			admins = append(admins, n.Admin)
		}
	}
	if len(admins) != 1 {
		t.Fatalf("%d nodes wrote an admin.env, want 1", len(admins))
	}
	for _, n := range nodes {
		if accounts, err := n.ClientAs(admins[0]).Accounts(t.Context()); err != nil || len(accounts) != 1 {
			t.Errorf("the node at %s lists the accounts %v, %v", n.URL, accounts, err)
		}
	}

	db, err := rig.OpenSQL(database)
	rig.Check(t, err)
	defer db.Close()
	var runs, versions int
	rig.Check(t, db.QueryRowContext(t.Context(),
		"SELECT COUNT(*), COUNT(DISTINCT version_id) FROM goose_db_version WHERE version_id > 0").Scan(&runs, &versions))
	if runs != versions || versions == 0 {
		t.Errorf("%d migrations ran %d times", versions, runs)
	}
}

func TestNodesStartTogetherWithoutAMasterKey(t *testing.T) {
	t.Parallel()
	nodes, failures := startTogether(t, 3, rig.Config{Database: rig.MySQL(t)})
	if len(nodes) != 1 {
		t.Fatalf("%d nodes run, each with a key of its own; the others: %v", len(nodes), failures)
	}
	for _, err := range failures {
		if !strings.Contains(err.Error(), "master key") {
			t.Errorf("a node did not say why it stopped: %v", err)
		}
	}
	_, err := nodes[0].Client().Accounts(t.Context())
	rig.Check(t, err)
}

// MySQL commits a CREATE TABLE by itself, so a crash can leave the table of versions without its first row.
func TestFirstStartCutShort(t *testing.T) {
	t.Parallel()
	database := rig.MySQL(t)
	db, err := rig.OpenSQL(database)
	rig.Check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE goose_db_version (id SERIAL, version_id BIGINT, is_applied BOOL, tstamp TIMESTAMP NULL)")
	rig.Check(t, err)
	_, err = rig.StartWith(t, rig.Config{Database: database}).Client().Accounts(t.Context())
	rig.Check(t, err)
}
