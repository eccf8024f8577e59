package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// apacheConfig puts TLS 1.2 in front of a receiver. A client certificate that is
// wanted only for one path makes Apache shake hands again after the request has come.
const apacheConfig = `
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule socache_shmcb_module /usr/lib/apache2/modules/mod_socache_shmcb.so
LoadModule ssl_module /usr/lib/apache2/modules/mod_ssl.so
LoadModule proxy_module /usr/lib/apache2/modules/mod_proxy.so
LoadModule proxy_http_module /usr/lib/apache2/modules/mod_proxy_http.so
ServerName 127.0.0.1
Listen %[1]s
User nobody
Group nogroup
DefaultRuntimeDir .
PidFile apache.pid
ErrorLog %[5]s
LogLevel warn ssl:info
SSLEngine on
SSLProtocol %[6]s
SSLCertificateFile %[2]s
SSLCertificateKeyFile %[3]s
SSLCACertificateFile %[2]s
ProxyPass / %[4]s/
<Location /optional>
  SSLVerifyClient optional
</Location>
<Location /required>
  SSLVerifyClient require
</Location>
`

// startApache puts Apache in front of a receiver, and returns its address and its log's file.
func startApache(t *testing.T, cert certificate, receiver *rig.Receiver, protocol string) (address, log string) {
	t.Helper()
	address = rig.FreeAddress(t)
	folder := newServerFolder(t)
	log = folder.log("error.log")
	config := folder.write("apache.conf", fmt.Sprintf(apacheConfig, address, cert.certFile, cert.keyFile, receiver.URL, log, protocol))
	startServer(t, address, rig.Program(t, "apache2"), "-X", "-d", folder.path, "-f", config)
	return address, log
}

func TestTLSFailuresThatApacheAnswersWithAPage(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	address, _ := startApache(t, cert, rig.NewReceiver(t), "TLSv1.3")
	shop := adminOf(t, rig.StartWith(t, rig.Config{Env: []string{"SSL_CERT_FILE=" + cert.certFile}}).Process)
	shop.register("https://" + address + "/").is(200)
	shop.register("https://"+address+"/optional").is(400, "client certificate after the TLS 1.3 handshake")
	shop.register("http://"+address+"/").is(400, "its port speaks TLS")
}

func TestReceiverBehindApacheThatRenegotiates(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	cert := newCertificate(t)
	receiver := rig.NewReceiver(t)
	address, log := startApache(t, cert, receiver, "TLSv1.2")
	node := rig.StartWith(t, rig.Config{Env: []string{"SSL_CERT_FILE=" + cert.certFile}, Flags: []string{"--require-https"}})
	shop := adminOf(t, node.Process)

	// The handshake renegotiates on a new connection, and the deliveries use that one again.
	shop.register("https://"+address+"/optional?shops=a|b", singly).is(200)
	holds(t, readText(t, log), "Requesting connection re-negotiation")
	shop.publish(1)
	request := receiver.Wait(1)[0]
	equal(t, "the query", request.URL.RawQuery, "shops=a%7Cb")
	equal(t, "Accept", request.Header.Get("Accept"), "*/*")

	// After a restart there is no connection, so Apache renegotiates after it has read a body.
	node.Stop()
	node.Restart()
	var sends []string
	for _, size := range []int{10, 50_000, 100_000} {
		sends = append(sends, shop.send("https://"+address+"/optional", object(member("Text", strings.Repeat("x", size)))))
	}
	for _, id := range sends {
		equal(t, "attempts", len(shop.awaitDelivery(id, api.Delivered, 1).Attempts), 1)
	}

	shop.register("https://"+address+"/required").is(400, "demands a client certificate")
	shop.register(receiver.URL).is(400, "--require-https")
	shop.post("/sends", object(member("Url", receiver.URL), `"Payload":{}`)).is(400, "--require-https")
}
