package e2e_test

import (
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// newConfig names a data folder and a database that no node has used yet.
func newConfig(t testing.TB) rig.Config {
	return rig.Config{Data: filepath.Join(t.TempDir(), "data"), Database: rig.Database(t)}
}

// command prepares a waggle command on a config's storage.
func command(t testing.TB, config rig.Config, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(t), args...)
	cmd.Env = rig.Environ("WAGGLE_DATA="+config.Data, "WAGGLE_DATABASE="+config.Database, "WAGGLE_MASTER_KEY="+config.MasterKey)
	return cmd
}

// refusesToStart runs serve, and returns the message with which it must stop.
func refusesToStart(t testing.TB, config rig.Config, flags ...string) string {
	t.Helper()
	result := rig.Run(t, command(t, config, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
	if result.ExitCode == 0 || result.Stdout != "" || strings.Contains(result.Stderr, "goroutine ") {
		t.Errorf("serve %v: %+v", flags, result)
	}
	return result.Stderr
}

func readFile(t testing.TB, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	rig.Check(t, err)
	return string(content)
}

func TestFirstRun(t *testing.T) {
	t.Parallel()
	node, admin := own(t)
	data := node.Config.Data
	env := readFile(t, data, "admin.env")
	holds(t, env, "WAGGLE_URL="+node.URL+"\n", "WAGGLE_USERNAME=admin\n")
	holds(t, node.Log(), filepath.Join(data, "admin.env"), "--alert-url")
	equal(t, "the admin's scopes", list[api.Key](admin, "/accounts/admin/keys")[0].Scopes, api.List{"webhooks", "publish", "admin"})
	admin.publish(1)

	if runtime.GOOS != "windows" {
		rig.Check(t, filepath.Walk(data, func(path string, info fs.FileInfo, err error) error {
			if err == nil && (info.Mode().Perm()&0o077 != 0 || info.IsDir() && info.Mode().Perm() != 0o700) {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	}
	_, err := os.Stat(filepath.Join(data, "waggle.db"))
	equal(t, "whether waggle.db exists", err == nil, node.Config.Database == "")

	node.Restart()
	equal(t, "admin.env after a restart", readFile(t, data, "admin.env"), env)
	equal(t, "accounts", len(list[api.Account](admin, "/accounts")), 1)
	equal(t, "events", len(list[api.Event](admin, "/events")), 1)
	if node.Config.Database == "" {
		holds(t, refusesToStart(t, node.Config), data)
	}
}

func newMasterKey() string {
	var key [32]byte
	rand.Read(key[:])
	return base64.StdEncoding.EncodeToString(key[:])
}

func TestDatabaseNeedsItsOwnMasterKey(t *testing.T) {
	t.Parallel()
	node, admin := own(t)
	h, token := admin.hook(), admin.token("").Token
	node.Stop()
	file := filepath.Join(node.Config.Data, "master.key")
	key := strings.TrimSpace(readFile(t, file))
	if raw, err := base64.StdEncoding.DecodeString(key); err != nil || len(raw) != 32 {
		t.Errorf("master.key has %d bytes: %v", len(raw), err)
	}

	for _, wrong := range []string{newMasterKey(), "not-base64!", key[:24]} {
		message := refusesToStart(t, node.Config, "--master-key", wrong)
		holds(t, message, "master")
		lacks(t, "the message", message, wrong)
	}
	rig.Check(t, os.Remove(file))
	holds(t, refusesToStart(t, node.Config), "master")
	if _, err := os.Stat(file); err == nil {
		t.Error("a new key was generated for a database that has one")
	}

	// As an editor on Windows would restore it.
	rig.Check(t, os.WriteFile(file, []byte("\ufeff"+key+"\r\n"), 0o600))
	node.Restart()
	node.Stop()
	rig.Check(t, os.Remove(file))
	node.Config.MasterKey = key
	node.Restart()
	admin.bearing(token).publish(1)
	verifyBillbee(t, h.Wait(1)[0], h.Secret)
}

func TestGivenMasterKeyIsNotWrittenDown(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	node := rig.StartWith(t, rig.Config{MasterKey: newMasterKey()})
	if _, err := os.Stat(filepath.Join(node.Config.Data, "master.key")); err == nil {
		t.Error("master.key exists")
	}
}

func TestNewerDatabaseStopsTheStart(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	node.Stop()
	_, err := openDatabase(t, node).ExecContext(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	rig.Check(t, err)
	holds(t, refusesToStart(t, node.Config), "newer")
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	taken := listen(t).Addr().String()
	for _, flags := range []string{
		"--allow-targets=everything", "--retry-schedule=1m,soon", "--retry-schedule=-1m", "--delivery-timeout=0s", "--retention=forever",
		"--retention=0", "--echo=never", "--trusted-proxies=proxy!", "--public-url=hooks.example.com", "--alert-url=alarm",
		"--tls-cert=cert.pem", "--smtp-url=smtp://user:hunter2@" + taken, "--smtp-url=imap://user:hunter2@" + taken,
		"--smtp-url=smtp://user@" + taken, "--smtp-url=smtp://user:hunter2@" + taken + "?starttls=required",
		"--database=postgres://user:hunter2@" + taken + "/waggle", "--listen=" + taken,
	} {
		message := refusesToStart(t, newConfig(t), flags)
		name, _, _ := strings.Cut(flags, "=")
		holds(t, message, strings.TrimPrefix(name, "--"))
		lacks(t, "the message", message, "hunter2")
	}
}

func TestACertificateAsWindowsSavesItAndRootsThatAreMissing(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	for _, file := range []string{cert.certFile, cert.keyFile} {
		saved := "\ufeff" + strings.ReplaceAll(readFile(t, file), "\n", "\r\n")
		rig.Check(t, os.WriteFile(file, []byte(saved), 0o600))
	}
	flags := []string{"--tls-cert", cert.certFile, "--tls-key", cert.keyFile}
	node := rig.StartWith(t, rig.Config{HTTP: cert.client, Flags: flags, Env: []string{"SSL_CERT_FILE=/missing/roots.pem"}})
	adminOf(t, node.Process).get("/webhooks").is(200)
	holds(t, node.Log(), "SSL_CERT_FILE cannot be read", "/missing/roots.pem")
}

func TestTLSAndSettingsFromTheEnvironment(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	node := rig.StartWith(t, rig.Config{HTTP: cert.client, Env: []string{
		"WAGGLE_TLS_CERT=" + cert.certFile, "WAGGLE_TLS_KEY=" + cert.keyFile, "WAGGLE_RETRY_SCHEDULE=10ms, 10ms, 10ms", "WAGGLE_RETENTION=7d",
		"SSL_CERT_FILE=" + cert.certFile,
	}})
	admin := adminOf(t, node.Process)
	holds(t, readFile(t, node.Config.Data, "admin.env"), "WAGGLE_URL=https://")
	holds(t, admin.token("").ConsoleURL, "https://"+node.Config.Listen+"/console/")

	// The node is its own HTTPS receiver, and does not serve that path.
	d := admin.awaitDelivery(admin.send(node.URL+"/nowhere", `{}`), api.Failed, 1)
	equal(t, "the statuses", statuses(d), []int{404, 404, 404, 404})
}
