//go:build linux

package faults

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// ordinaryUser has the rights that a hoster gives: all on one database, and none on the server.
var ordinaryUser = []string{
	"CREATE USER gateway IDENTIFIED BY 'ordinary'",
	"GRANT ALL ON waggle.* TO gateway",
}

// ordinaryURL is the database's URL for ordinaryUser.
func ordinaryURL(address string) string { return "mysql://gateway:ordinary@" + address + "/waggle" }

func parseURL(t *testing.T, server rig.DatabaseServer) *url.URL {
	t.Helper()
	location, err := url.Parse(server.URL)
	rig.Check(t, err)
	return location
}

// inDialect spells a statement about replication as the server's kind does.
func inDialect(server rig.DatabaseServer, statement string) string {
	if server.Kind == "mysql" {
		return statement
	}
	return strings.NewReplacer(
		"REPLICATION SOURCE", "MASTER", "BINARY LOG STATUS", "MASTER STATUS", ", GET_SOURCE_PUBLIC_KEY = 1", "", "SOURCE_", "MASTER_",
	).Replace(statement)
}

// logPosition returns how far a server's binary log reaches.
func logPosition(t *testing.T, server rig.DatabaseServer) (file string, position int64) {
	t.Helper()
	var ignored []byte
	columns := []any{&file, &position, &ignored, &ignored}
	if server.Kind == "mysql" {
		columns = append(columns, &ignored)
	}
	status := rig.Connect(t, server.URL).QueryRowContext(t.Context(), inDialect(server, "SHOW BINARY LOG STATUS"))
	rig.Check(t, status.Scan(columns...))
	return file, position
}

// replicate makes a replica follow what a primary does from now on.
func replicate(t *testing.T, primary, replica rig.DatabaseServer) {
	t.Helper()
	file, position := logPosition(t, primary)
	source := parseURL(t, primary)
	password, _ := source.User.Password()
	follow := fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s', "+
		"SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %d, GET_SOURCE_PUBLIC_KEY = 1",
		source.Hostname(), source.Port(), source.User.Username(), password, file, position)
	rig.Execute(t, replica.URL, "SET GLOBAL read_only = 1", inDialect(replica, follow), "START REPLICA")
}

// detach waits until a replica has all that its primary has now, and ends the replication.
func detach(t *testing.T, primary, replica rig.DatabaseServer) {
	t.Helper()
	file, position := logPosition(t, primary)
	caughtUp := inDialect(replica, fmt.Sprintf("SELECT SOURCE_POS_WAIT('%s', %d, 60) >= 0", file, position))
	if queryNumber(t, rig.Connect(t, replica.URL), caughtUp) != 1 {
		t.Fatal("the replica did not catch up")
	}
	rig.Execute(t, replica.URL, "STOP REPLICA", "RESET REPLICA ALL")
}

// requireNewPrimaryFound checks that all nodes take events, are healthy and send, soon after a time.
func (r *run) requireNewPrimaryFound(after string, since time.Time) {
	r.t.Helper()
	r.requireRecovery(r.up()...)
	r.within(newPrimaryFound, "all nodes at work after "+after, time.Since(since))
	r.awaitShares(r.up()...)
}

// The old primary stays reachable, and nothing closes the nodes' connections to it.
func TestSwitchover(t *testing.T) {
	t.Parallel()
	primary := rig.OwnDatabaseServer(t, "--server-id=1", "--log-bin=binlog")
	replica := rig.OwnDatabaseServer(t, "--server-id=2", "--log-bin=binlog")
	replicate(t, primary, replica)
	rig.Execute(t, primary.URL, ordinaryUser...)
	name := newForwarder(t, "127.0.0.1", parseURL(t, primary).Host)
	r := startRun(t, 2, setup{database: ordinaryURL(name.address), flags: []string{"--metrics-listen", "127.0.0.1:0"}})

	switchOver := func(meanwhile func()) {
		r.awaitFlow(r.nodes()[0])
		rig.Execute(t, primary.URL, "SET GLOBAL read_only = 1")
		meanwhile()
		detach(t, primary, replica)
		rig.Execute(t, replica.URL, "SET GLOBAL read_only = 0")
		replicate(t, replica, primary)
		primary, replica = replica, primary
		name.target.Store(new(parseURL(t, primary).Host))
	}
	switchOver(func() {})
	r.requireNewPrimaryFound("a quick switchover", time.Now())

	switchOver(func() {
		r.requireRefusal("with a read-only server", r.nodes()...)
		for _, n := range r.nodes() {
			rig.Eventually(t, "a node without a lease to report no share", func() bool { return n.reportedShare() == "0" })
		}
	})
	r.requireNewPrimaryFound("a switchover that outlasted the leases", time.Now())
	r.verify()

	// A replica that lags loses the last events, and its logs are behind what the nodes remember. That must cost no later event.
	detach(t, primary, replica)
	lagsSince := time.Now()
	publish := func(count int) {
		for _, account := range r.accounts {
			r.publishOn(r.nodes()[0], account, slices.Repeat([]string{"order.created"}, count)...)
		}
	}
	publish(10)
	r.awaitIdle()
	rig.Execute(t, primary.URL, "SET GLOBAL read_only = 1")
	r.ledger.rewind(lagsSince)
	rig.Execute(t, replica.URL, "SET GLOBAL read_only = 0")
	name.target.Store(new(parseURL(t, replica).Host))
	r.requireNewPrimaryFound("a failover to a replica that lags", time.Now())
	publish(20)
	r.verify()
}

// reportedShare reads waggle_slots from --metrics-listen, which needs no database to check credentials.
func (n *node) reportedShare() string {
	t := n.run.t
	t.Helper()
	time.Sleep(pollGap)
	address, err := n.Await(`serving metrics"? address=(\S+)`)
	rig.Check(t, err)
	response, err := http.Get(address)
	rig.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	_, rest, _ := strings.Cut(string(text), "\nwaggle_slots ")
	share, _, _ := strings.Cut(rest, "\n")
	return share
}
