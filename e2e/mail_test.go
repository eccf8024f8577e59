package e2e_test

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// mailServer is a mailpit that takes mail only over TLS and after a login.
type mailServer struct {
	t         testing.TB
	smtp, web string
}

func startMailServer(t testing.TB, cert certificate, tlsFlag string) mailServer {
	t.Helper()
	m := mailServer{t: t, smtp: rig.FreeAddress(t), web: "http://" + rig.FreeAddress(t)}
	cmd := exec.Command(rig.Program(t, "mailpit"), "--smtp", m.smtp, "--listen", strings.TrimPrefix(m.web, "http://"),
		"--database", filepath.Join(t.TempDir(), "mail.db"), "--disable-version-check", "--smtp-disable-rdns",
		"--smtp-tls-cert", cert.certFile, "--smtp-tls-key", cert.keyFile, tlsFlag)
	cmd.Env = rig.Environ("MP_SMTP_AUTH=postmaster:p@ss/word")
	server := rig.Background(t, cmd)
	for _, ready := range []string{`\[smtpd\] starting on`, `\[http\] accessible via`} {
		_, err := server.Await(ready)
		rig.Check(t, err)
	}
	return m
}

// get returns "" while the server does not listen yet.
func (m mailServer) get(path string) string {
	response, err := http.Get(m.web + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Check(m.t, err)
	return string(body)
}

func (m mailServer) await(count string) {
	m.t.Helper()
	rig.Eventually(m.t, count+" mails", func() bool { return strings.Contains(m.get("/api/v1/messages"), `"total":`+count+`,`) })
}

func mailFlags(smtpURL string) []string {
	return []string{"--smtp-url", smtpURL, "--alert-from", "waggle@example.com", "--alert-to", "ops@example.com,boss@example.com"}
}

func TestAlertSurvivesARestartAndAMailServerThatIsDown(t *testing.T) {
	t.Parallel()
	cert, entrance, alarm := newCertificate(t), newDoor(t), rig.NewReceiver(t)
	mail := startMailServer(t, cert, "--smtp-require-starttls")
	node := rig.StartWith(t, rig.Config{
		Env:   []string{"SSL_CERT_FILE=" + cert.certFile},
		Flags: append(mailFlags("smtp://postmaster:p%40ss%2Fword@"+entrance.address), "--alert-url", alarm.URL),
	})
	shop := adminOf(t, node.Process)
	h := shop.hook()
	h.Answer(rig.Status(410))
	shop.publish(1)
	alarm.Wait(1)
	rig.Eventually(t, "a try at the mail server", func() bool { return entrance.turnedAway.Load() > 0 })
	equal(t, "SentAt", list[api.Alert](shop, "/alerts")[0].SentAt, nil)

	node.Stop()
	entrance.open(mail.smtp)
	node.Restart()
	rig.Eventually(t, "SentAt", func() bool { return list[api.Alert](shop, "/alerts")[0].SentAt != nil })
	mail.await("1")
	holds(t, mail.get("/api/v1/message/latest"), h.ID, h.URL, "410", "waggle@example.com", "ops@example.com", "boss@example.com", `"Username":"postmaster"`)
	equal(t, "alerts to the URL, which had it already", len(alarm.Requests()), 1)

	holds(t, node.Waggle("alerts", "test"), "mail", "url")
	mail.await("2")
	lacks(t, "the log", node.Log(), "p@ss/word", "p%40ss")
}

func TestMailServerMustBeTrustedAndKnowThePassword(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	mail, trust := startMailServer(t, cert, "--smtp-require-tls"), "SSL_CERT_FILE="+cert.certFile
	for _, tc := range []struct{ password, env, failure string }{
		{"p%40ss%2Fword", "TZ=UTC", "certificate"},
		{"wrong", trust, "535"},
		{"p@ss%2Fword", trust, ""},
	} {
		node := rig.StartWith(t, rig.Config{Env: []string{tc.env}, Flags: mailFlags("smtps://postmaster:" + tc.password + "@" + mail.smtp)})
		result := read[api.Page[api.ChannelResult]](adminOf(t, node.Process).post("/alerts/test", "").is(200)).Items[0]
		if (result.Error == "") != (tc.failure == "") || !strings.Contains(result.Error, tc.failure) {
			t.Errorf("with %+v: %+v", tc, result)
		}
		node.Stop()
	}
	mail.await("1")
}
