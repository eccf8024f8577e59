//go:build linux

package faults

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// group is three MySQL servers in Group Replication behind HAProxy, set up from
// the files in deploy/group-replication and with the steps of docs/failover.md.
type group struct {
	t       *testing.T
	members []member
	// address is HAProxy's.
	address string
}

type member struct {
	rig.DatabaseServer
	db *sql.DB
}

func deployed(t *testing.T, file string) string {
	return filepath.Join(rig.Root(t), "deploy", "group-replication", file)
}

func readDeployed(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(deployed(t, file))
	rig.Check(t, err)
	return string(text)
}

func startGroup(t *testing.T) *group {
	t.Helper()
	rig.Program(t, "mysqld")
	g := &group{t: t}
	var common []string
	for line := range strings.Lines(readDeployed(t, "member.cnf")) {
		if name, value, isSetting := strings.Cut(line, " = "); isSetting && !strings.HasPrefix(line, "#") {
			common = append(common, "--"+name+"="+strings.TrimSpace(value))
		}
	}
	seeds := []string{rig.FreeAddress(t), rig.FreeAddress(t), rig.FreeAddress(t)}
	for i, seed := range seeds {
		// Later flags override the file's made-up hosts.
		server, err := rig.StartDatabaseServer("mysql", append(slices.Clone(common),
			fmt.Sprintf("--server_id=%d", i+1),
			"--report_host=127.0.0.1",
			"--group_replication_local_address="+seed,
			"--group_replication_group_seeds="+strings.Join(seeds, ","),
			"--group_replication_ip_allowlist=127.0.0.1",
		)...)
		rig.Check(t, err)
		t.Cleanup(func() { rig.Check(t, server.Stop()) })
		g.members = append(g.members, member{server, rig.Connect(t, server.URL)})
		rig.Execute(t, server.URL,
			"CREATE USER recovery IDENTIFIED BY 'recovery'",
			"GRANT REPLICATION SLAVE, CONNECTION_ADMIN ON *.* TO recovery",
			"RESET BINARY LOGS AND GTIDS",
			"CHANGE REPLICATION SOURCE TO SOURCE_USER = 'recovery', SOURCE_PASSWORD = 'recovery' FOR CHANNEL 'group_replication_recovery'",
		)
	}

	first := g.members[0]
	rig.Execute(t, first.URL, "SET GLOBAL group_replication_bootstrap_group = ON", "START GROUP_REPLICATION", "SET GLOBAL group_replication_bootstrap_group = OFF")
	for _, m := range g.members[1:] {
		rig.Execute(t, m.URL, "START GROUP_REPLICATION")
	}
	g.awaitAllOnline()
	rig.Execute(t, first.URL, ordinaryUser...)
	rig.Execute(t, first.URL, "CREATE USER haproxy", "GRANT SELECT ON performance_schema.replication_group_members TO haproxy")
	g.startProxy()
	return g
}

func (g *group) startProxy() {
	t := g.t
	t.Helper()
	rig.Program(t, "mysql")
	g.address = rig.FreeAddress(t)
	replacements := []string{"127.0.0.1:3306", g.address, "/etc/haproxy/is-primary", deployed(t, "is-primary")}
	for i, m := range g.members {
		replacements = append(replacements, fmt.Sprintf("db%d:3306", i+1), parseURL(t, m.DatabaseServer).Host)
	}
	config := filepath.Join(t.TempDir(), "haproxy.cfg")
	text := strings.NewReplacer(replacements...).Replace(readDeployed(t, "haproxy.cfg"))
	rig.Check(t, os.WriteFile(config, []byte(text), 0o600))
	proxy := rig.Background(t, exec.Command(rig.Program(t, "haproxy"), "-db", "-f", config))
	// HAProxy takes all servers for up until it has checked them.
	awaitOutput(t, proxy, "db2 is DOWN")
	awaitOutput(t, proxy, "db3 is DOWN")
}

// primary waits for the member that takes writes as the group's primary, and returns its index.
func (g *group) primary() (index int) {
	g.t.Helper()
	const isPrimary = "SELECT NOT @@read_only FROM performance_schema.replication_group_members WHERE member_id = @@server_uuid AND member_role = 'PRIMARY'"
	rig.Eventually(g.t, "a primary", func() bool {
		index = slices.IndexFunc(g.members, func(m member) bool {
			var writable bool
			return m.db != nil && m.db.QueryRowContext(g.t.Context(), isPrimary).Scan(&writable) == nil && writable
		})
		return index >= 0
	})
	return index
}

func (g *group) awaitAllOnline() {
	g.t.Helper()
	db := g.members[g.primary()].db
	rig.Eventually(g.t, "three members", func() bool {
		time.Sleep(pollGap)
		return queryNumber(g.t, db, "SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'") == 3
	})
}

func TestGroupReplication(t *testing.T) {
	if os.Getenv("WAGGLE_TEST_GROUP") == "" {
		t.Skip("takes minutes and three more servers: set WAGGLE_TEST_GROUP=1")
	}
	g := startGroup(t)
	r := startRun(t, 3, setup{database: ordinaryURL(g.address)})
	r.requireSpread()

	for range scale(r.settings, 1, 3) {
		for range 2 {
			next := g.members[(g.primary()+1)%len(g.members)]
			var id string
			rig.Check(t, next.db.QueryRowContext(r.ctx, "SELECT @@server_uuid").Scan(&id))
			began := time.Now()
			rig.Execute(t, next.URL, "SELECT group_replication_set_as_primary('"+id+"')")
			r.requireNewPrimaryFound("a planned switchover began", began)
		}

		victim := &g.members[g.primary()]
		db := victim.db
		victim.db = nil
		r.acknowledged.strike(t, "an acknowledgement", func() { r.expect(victim.Kill()) })
		killed := time.Now()
		g.primary()
		t.Logf("the group had a new primary %v after the kill", time.Since(killed).Round(time.Millisecond))
		r.requireNewPrimaryFound("the group had a new primary", time.Now())

		rig.Check(t, victim.Restart("--group_replication_start_on_boot=ON"))
		victim.db = db
		g.awaitAllOnline()
	}
	r.verify()
}
