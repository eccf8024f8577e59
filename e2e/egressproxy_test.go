package e2e_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/waggle/waggle/e2e/rig"
)

// squidForTests goes in front of the manual's configuration. It keeps Squid to its
// folder and to loopback, and opens the ports of the test's receivers after the login.
const squidForTests = `
visible_hostname squid.test
pid_filename none
cache_log /dev/null
access_log stdio:%s
netdb_filename none
pinger_enable off
hosts_file %s
dns_nameservers 127.0.0.1
shutdown_lifetime 0 seconds
acl test_receivers port %s
`

// startSquid runs Squid with the configuration in the manual, and returns its address and its log's path.
func startSquid(t testing.TB, password string, openPorts ...string) (address, log string) {
	t.Helper()
	manual := readText(t, filepath.Join(rig.Root(t), "docs", "egress.md"))
	config := regexp.MustCompile("(?s)```squid\n(.*?)```").FindStringSubmatch(manual)[1]
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	rig.Check(t, err)

	folder := newServerFolder(t)
	address = rig.FreeAddress(t)
	log = folder.log("access.log")
	for from, to := range map[string]string{
		"http_port 3128":           "http_port " + address,
		"/etc/squid/passwords":     folder.write("passwords", "waggle:"+string(hash)+"\n"),
		"acl web port 80 443":      "acl web port 1-65535",
		"http_access deny private": "http_access allow test_receivers\nhttp_access deny private",
	} {
		holds(t, config, from)
		config = strings.Replace(config, from, to, 1)
	}
	hosts := folder.write("hosts", "127.0.0.1 localhost\n")
	config = fmt.Sprintf(squidForTests, log, hosts, strings.Join(openPorts, " ")) + config
	// The name keeps this Squid's shared memory apart from any other's.
	name := strings.ReplaceAll(unique("waggle"), "-", "")
	startServer(t, address, rig.Program(t, "squid"), "-N", "-d", "1", "-n", name, "-f", folder.write("squid.conf", config))
	return address, log
}

func portOf(t testing.TB, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	rig.Check(t, err)
	return u.Port()
}

func TestDeliveriesGoThroughSquid(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	receiver, private := rig.NewReceiver(t), rig.NewReceiver(t)
	secure := httptest.NewTLSServer(receiver)
	t.Cleanup(secure.Close)
	down := "http://" + refusingAddress(t)
	squid, log := startSquid(t, "p@ss/word", portOf(t, receiver.URL), portOf(t, secure.URL), portOf(t, down))
	node := rig.StartWith(t, rig.Config{Env: []string{
		"SSL_CERT_FILE=" + cert.certFile, "WAGGLE_EGRESS_PROXY=http://waggle:p%40ss%2Fword@" + squid,
	}})
	shop := adminOf(t, node.Process)

	byName := "localhost:" + portOf(t, receiver.URL)
	shop.register("http://" + byName).is(200)
	shop.register(secure.URL).is(200)
	shop.publish(1)
	receiver.Wait(2)

	// waggle was told to allow loopback, so it is the manual's rule that refuses this one.
	shop.register("http://localhost:"+portOf(t, private.URL)).is(400, "egress proxy", "403 Forbidden")
	equal(t, "handshakes at the private receiver", len(private.Handshakes()), 0)
	refusal := shop.register(down).is(400, "egress proxy", "503")
	lacks(t, "the refusal", refusal.body, squid)

	// Squid logs a tunnel when it ends.
	node.Stop()
	rig.Eventually(t, "both tunnels in Squid's log", func() bool {
		text := readText(t, log)
		return strings.Contains(text, "CONNECT "+byName+" waggle") && strings.Contains(text, "CONNECT "+secure.Listener.Addr().String()+" waggle")
	})
	lacks(t, "the log", node.Log(), "p@ss/word", "p%40ss")

	guarded := rig.StartWith(t, rig.Config{NoLoopback: true, Flags: []string{"--egress-proxy", "http://waggle:p%40ss%2Fword@" + squid}})
	adminOf(t, guarded.Process).register(receiver.URL).is(400, "--allow-targets")
	_, stranger := own(t, "--egress-proxy", "http://waggle:wrong@"+squid)
	stranger.register(receiver.URL).is(400, "407", "password in --egress-proxy")
}

func TestDeliveriesGoThroughSOCKS(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	address := rig.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	socks := startServer(t, address, rig.Program(t, "microsocks"), "-i", host, "-p", port, "-u", "waggle", "-P", "p@ss")

	_, shop := own(t, "--egress-proxy", "socks5://waggle:p%40ss@"+address)
	h := shop.hook()
	shop.publish(1)
	h.Wait(1)
	_, err := socks.Await("connected to " + regexp.QuoteMeta(strings.TrimPrefix(h.URL, "http://")))
	rig.Check(t, err)

	_, stranger := own(t, "--egress-proxy", "socks5://waggle:wrong@"+address)
	stranger.register(h.URL).is(400, "egress proxy", "authentication failed")
}
