package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// certificate is the self-signed one for 127.0.0.1 that httptest's TLS servers use, as files.
type certificate struct {
	certFile, keyFile string
	// client trusts it.
	client *http.Client
}

func newCertificate(t testing.TB) certificate {
	t.Helper()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	c := certificate{
		certFile: filepath.Join(t.TempDir(), "cert.pem"), keyFile: filepath.Join(t.TempDir(), "key.pem"),
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}},
	}
	rig.Check(t, os.WriteFile(c.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	rig.Check(t, os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return c
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// refusingAddress is the near end of a connection of the test's own: nothing
// listens there, and no other test can come to.
func refusingAddress(t testing.TB) string {
	t.Helper()
	conn, err := net.Dial("tcp", listen(t).Addr().String())
	rig.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// door is a port that stays the test's while the server behind it is down.
// Until it is opened, it hangs up on everybody.
type door struct {
	address    string
	behind     atomic.Pointer[string]
	turnedAway atomic.Int64
}

func newDoor(t testing.TB) *door {
	t.Helper()
	listener := listen(t)
	d := &door{address: listener.Addr().String()}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go d.pass(conn)
		}
	}()
	return d
}

func (d *door) open(server string) { d.behind.Store(&server) }
func (d *door) shut()              { d.behind.Store(nil) }

func (d *door) pass(conn net.Conn) {
	defer conn.Close()
	behind := d.behind.Load()
	if behind == nil {
		d.turnedAway.Add(1)
		return
	}
	server, err := net.Dial("tcp", *behind)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, conn)
	}()
	_, _ = io.Copy(conn, server)
}
