//go:build linux

package faults

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func writePEM(t *testing.T, kind string, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file.pem")
	rig.Check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	return file
}

func writeCertificate(t *testing.T, certificate tls.Certificate) string {
	return writePEM(t, "CERTIFICATE", certificate.Certificate[0])
}

// listAccounts runs a command that only needs to connect.
func listAccounts(t *testing.T, database string) rig.Result {
	t.Helper()
	command := exec.Command(rig.Binary(t), "account", "list")
	command.Env = rig.Environ("WAGGLE_DATABASE=" + database)
	return rig.Run(t, command)
}

// The subtests share one server and change its settings, so they run in turn.
func TestAServerThatOthersConfigured(t *testing.T) {
	t.Parallel()
	certificate := selfSigned(t)
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	rig.Check(t, err)
	authority := writeCertificate(t, certificate)
	server := rig.OwnDatabaseServer(t, "--log-bin=binlog", "--server-id=1", "--ssl-cert="+authority, "--ssl-key="+writePEM(t, "PRIVATE KEY", key))
	rig.Execute(t, server.URL, ordinaryUser...)
	address := parseURL(t, server).Host
	database := ordinaryURL(address)

	t.Run("defaults", func(t *testing.T) { requireOwnSession(t, server, database) })

	t.Run("no lock without a migration", func(t *testing.T) {
		holder, err := rig.Connect(t, server.URL).Conn(t.Context())
		rig.Check(t, err)
		defer holder.Close()
		var taken bool
		rig.Check(t, holder.QueryRowContext(t.Context(), "SELECT GET_LOCK('waggle waggle', 0)").Scan(&taken))
		if result := listAccounts(t, database); !taken || result.ExitCode != 0 {
			t.Errorf("with the lock taken (%v): %+v", taken, result)
		}
	})

	t.Run("options", func(t *testing.T) {
		var socket string
		rig.Check(t, rig.Connect(t, server.URL).QueryRowContext(t.Context(), "SELECT @@socket").Scan(&socket))
		if result := listAccounts(t, ordinaryURL("localhost")+"?socket="+socket); result.ExitCode != 0 {
			t.Errorf("through the socket: %+v", result)
		}

		rig.Execute(t, server.URL, "ALTER USER gateway REQUIRE SSL")
		defer rig.Execute(t, server.URL, "ALTER USER gateway REQUIRE NONE")
		otherName := ordinaryURL(newForwarder(t, "127.0.0.2", address).address)
		stranger := writeCertificate(t, selfSigned(t))
		for _, c := range []struct{ url, refusal string }{
			{database + "?ssl-mode=DISABLED", "Access denied"},
			{database + "?ssl-mode=preferred", ""},
			{database + "?ssl-mode=REQUIRED", ""},
			{database + "?tls=skip-verify&timeout=5s", ""},
			{database + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + authority, ""},
			{otherName + "?ssl-mode=VERIFY_CA&ssl-ca=" + authority, ""},
			{otherName + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + authority, "not 127.0.0.2"},
			{database + "?ssl-mode=VERIFY_IDENTITY", "unknown authority"},
			{database + "?ssl-mode=REQUIRED&ssl-ca=" + stranger, "unknown authority"},
			{database + "?ssl-ca=" + stranger, "unknown authority"},
			{database + "?sslmode=require", `unknown option "sslmode"`},
		} {
			result := listAccounts(t, c.url)
			if (result.ExitCode == 0) != (c.refusal == "") || !strings.Contains(result.Stderr, c.refusal) {
				t.Errorf("%s: got %+v, want the refusal %q", c.url, result, c.refusal)
			}
		}
	})

	for setting, cause := range map[string]string{"binlog_format = 'STATEMENT'": "binlog_format=STATEMENT", "read_only = 1": "read-only"} {
		t.Run(cause, func(t *testing.T) {
			rig.Execute(t, server.URL, "SET GLOBAL "+setting)
			defer rig.Execute(t, server.URL, "SET GLOBAL binlog_format = 'MIXED', GLOBAL read_only = 0")
			if result := listAccounts(t, database); result.ExitCode == 0 || !strings.Contains(result.Stderr, cause) {
				t.Errorf("with %s: %+v", setting, result)
			}
		})
	}
}

// requireOwnSession gives the server the worst defaults, from before the tables are made.
func requireOwnSession(t *testing.T, server rig.DatabaseServer, database string) {
	for _, setting := range []string{
		"autocommit = 0",
		"completion_type = 'RELEASE'",
		"sql_safe_updates = 1",
		"sql_select_limit = 1",
		"max_join_size = 2",
		"sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'",
		"auto_increment_increment = 7",
		"init_connect = 'SET NAMES latin1, character_set_connection = ascii'",
	} {
		rig.Execute(t, server.URL, "SET GLOBAL "+setting)
	}
	rig.Execute(t, server.URL, "SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE")

	r := startRun(t, 1, setup{database: database})
	n := r.nodes()[0]
	r.awaitFlow(n)
	const newPassword, description = "another password, long enough", `Größe \ ' 🐝`
	n.Waggle("account", "create", "käufer")
	_, err := n.Client().PutEventType(r.ctx, "stock.counted", api.EventTypeRequest{Description: description})
	rig.Check(t, err)
	r.verify()
	n.Waggle("account", "passwd", "admin", "--password", newPassword)
	n.stop()

	n.Admin.Password = newPassword
	n.start()
	requireRefusalWithoutRights(n, server)
	types, err := n.Client().EventTypes(r.ctx)
	rig.Check(t, err)
	if !slices.ContainsFunc(types, func(e api.EventType) bool { return e.Description == description }) {
		t.Errorf("the new event type has vanished or changed: %+v", types)
	}
	if accounts := n.Waggle("account", "list"); !strings.Contains(accounts, "käufer") || !strings.Contains(accounts, "admin") {
		t.Errorf("the accounts are %s", accounts)
	}
}

// requireRefusalWithoutRights checks that a login which the server refuses counts as an outage, and not as a fault of waggle's.
func requireRefusalWithoutRights(n *node, server rig.DatabaseServer) {
	r, t := n.run, n.run.t
	rig.Execute(t, server.URL, "REVOKE ALL ON waggle.* FROM gateway")
	var connections string
	const theirs = "SELECT GROUP_CONCAT(id) FROM information_schema.processlist WHERE user = 'gateway'"
	admin := rig.Connect(t, server.URL)
	admin.SetMaxOpenConns(1)
	_, err := admin.ExecContext(r.ctx, "SET sql_big_selects = 1, autocommit = 1")
	rig.Check(t, err)
	rig.Check(t, admin.QueryRowContext(r.ctx, theirs).Scan(&connections))
	for id := range strings.SplitSeq(connections, ",") {
		_, _ = admin.ExecContext(r.ctx, "KILL "+id) // It may have ended by itself.
	}
	r.requireRefusal("with its rights revoked", n)
	rig.Execute(t, server.URL, "GRANT ALL ON waggle.* TO gateway")
	r.requireRecovery(n)
}
