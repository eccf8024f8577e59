package e2e_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// postfixSettings has TLS as Debian sets it up: offered, with a self-signed certificate.
const postfixSettings = `
compatibility_level = 3.6
queue_directory = %[1]s/queue
data_directory = %[1]s/data
maillog_file = /dev/stdout
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
myhostname = mail.example.com
mydestination = example.com
alias_maps =
local_recipient_maps = inline:{ops=yes}
smtpd_peername_lookup = no
in_flow_delay = 0
smtpd_helo_restrictions = reject_non_fqdn_helo_hostname
smtpd_tls_security_level = may
smtpd_tls_cert_file = %[2]s
smtpd_tls_key_file = %[3]s
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = inet:%[4]s
`

// postfixServices has no queue manager and no delivery agent, so a mail never leaves the queue.
const postfixServices = `
%s inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
rewrite unix - - n - - trivial-rewrite
tlsmgr unix - - n 1000? 1 tlsmgr
anvil unix - - n - 1 anvil
postlog unix-dgram n - n - 1 postlogd
`

func startPostfix(t testing.TB, cert certificate) (address string, postfix *rig.Child) {
	t.Helper()
	program := rig.Program(t, "postfix")
	if os.Geteuid() != 0 {
		t.Fatal("Postfix starts only as root: run this test as root, or leave it out with -skip Postfix")
	}
	logins := listen(t)
	go func() {
		for conn, err := logins.Accept(); err == nil; conn, err = logins.Accept() {
			go checkLogins(conn)
		}
	}()
	address = rig.FreeAddress(t)
	folder := newServerFolder(t)
	folder.write("queue/.keep", "")
	folder.write("etc/main.cf", fmt.Sprintf(postfixSettings, folder.path, cert.certFile, cert.keyFile, logins.Addr()))
	folder.write("etc/master.cf", fmt.Sprintf(postfixServices, address))
	etc := folder.path + "/etc"
	// This makes the queue's folders.
	rig.Output(t, exec.Command(program, "-c", etc, "check"))
	daemons := rig.Output(t, exec.Command(rig.Program(t, "postconf"), "-c", etc, "-h", "daemon_directory"))
	return address, startServer(t, address, strings.TrimSpace(daemons)+"/master", "-c", etc, "-s")
}

// checkLogins answers Postfix as a Dovecot that stores only hashes: it offers CRAM-MD5, which cannot succeed.
func checkLogins(conn net.Conn) {
	defer conn.Close()
	fmt.Fprint(conn, "VERSION\t1\t0\nMECH\tCRAM-MD5\nMECH\tPLAIN\tplaintext\nSPID\t1\nCUID\t1\nDONE\n")
	right := "resp=" + base64.StdEncoding.EncodeToString([]byte("\x00waggle\x00secret"))
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		fields := strings.Split(lines.Text(), "\t")
		switch {
		case fields[0] != "AUTH":
		case fields[len(fields)-1] == right:
			fmt.Fprintf(conn, "OK\t%s\tuser=waggle\n", fields[1])
		default:
			fmt.Fprintf(conn, "FAIL\t%s\n", fields[1])
		}
	}
}

func TestAlertsThroughPostfix(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	address, postfix := startPostfix(t, cert)

	// This node does not trust the certificate, and Postfix knows ops but not boss.
	node, admin := own(t, mailFlags("smtp://"+address)...)
	goneWebhook(admin, "")
	admin.publish(1)
	_, err := postfix.Await(`disconnect from .* starttls=1 mail=1 rcpt=1/2 data=1 `)
	rig.Check(t, err)
	// The second try is for boss alone.
	_, err = postfix.Await(`disconnect from .* rcpt=0/1 quit`)
	rig.Check(t, err)
	alert := list[api.Alert](admin, "/alerts")[0]
	equal(t, "SentAt", alert.SentAt, nil)
	holds(t, alert.Failures[0].Error, "boss@example.com", "550")
	lacks(t, "the failure", alert.Failures[0].Error, "ops@")
	node.Stop()
	equal(t, "mails in the queue", len(regexp.MustCompile(`message-id=`).FindAllString(postfix.Log(), -1)), 1)

	// A password goes only to a server whose certificate is trusted.
	flags := []string{"--smtp-url", "smtp://waggle:secret@" + address, "--alert-from", "waggle@example.com", "--alert-to", "ops@example.com"}
	_, doubting := own(t, flags...)
	doubting.post("/alerts/test", "").is(200, "certificate")
	trusting := rig.StartWith(t, rig.Config{Env: []string{"SSL_CERT_FILE=" + cert.certFile}, Flags: flags})
	adminOf(t, trusting.Process).post("/alerts/test", "").is(200, `"Error":""`)
	_, err = postfix.Await(`sasl_method=PLAIN, sasl_username=waggle`)
	rig.Check(t, err)

	_, mistaken := own(t, mailFlags("smtps://"+address)...)
	mistaken.post("/alerts/test", "").is(200, "needs smtp://")
}

func TestAlertsThroughAPostfixWhoseTLSIsBroken(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	address, postfix := startPostfix(t, certificate{certFile: "/missing/cert.pem", keyFile: "/missing/key.pem"})
	to := []string{"--alert-from", "waggle@example.com", "--alert-to", `"Operations, night" <ops@example.com>`}

	_, withPassword := own(t, append(to, "--smtp-url", "smtp://waggle:secret@"+address)...)
	withPassword.post("/alerts/test", "").is(200, "TLS not available")
	_, without := own(t, append(to, "--smtp-url", "smtp://"+address)...)
	without.post("/alerts/test", "").is(200, `"Error":""`)
	_, err := postfix.Await(`message-id=`)
	rig.Check(t, err)
	lacks(t, "Postfix's log", postfix.Log(), "auth=")
}
