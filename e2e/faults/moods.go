//go:build linux

package faults

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// mood is how a receiver behaves.
type mood struct {
	name string
	// react decides whether a request is processed, and what its sender hears.
	react func(*dice) (processed bool, answer http.HandlerFunc)
	// forged shows new connections a certificate that nobody trusts.
	forged bool
	// rejectsBatches answers 422 to a delivery with more than one event, whatever react says.
	rejectsBatches bool
}

func always(name string, processed bool, answer http.HandlerFunc) mood {
	return mood{name: name, react: func(*dice) (bool, http.HandlerFunc) { return processed, answer }}
}

// unknowable leaves the sender unable to tell whether the request was processed.
func unknowable(name string, answer http.HandlerFunc) mood {
	return mood{name: name, react: func(d *dice) (bool, http.HandlerFunc) { return d.below(2) == 0, answer }}
}

// healthy takes a moment, so that faults find requests in flight.
func healthy() mood {
	return mood{name: "healthy", react: func(d *dice) (bool, http.HandlerFunc) {
		return true, func(http.ResponseWriter, *http.Request) { time.Sleep(d.upTo(20 * time.Millisecond)) }
	}}
}

func failing() mood { return always("fails", false, rig.Status(http.StatusInternalServerError)) }

// picky takes events only one by one, so they get through only if their batches are halved.
func picky() mood {
	m := healthy()
	m.name = "rejects batches"
	m.rejectsBatches = true
	return m
}

func badMoods() []mood {
	forged := always("has a bad certificate", false, reset)
	forged.forged = true
	return []mood{
		unknowable("hangs", rig.Hang),
		unknowable("resets", reset),
		always("trickles", true, trickle),
		{name: "closes idle connections", react: func(d *dice) (bool, http.HandlerFunc) { return true, closeAfter(d.upTo(50 * time.Millisecond)) }},
		{name: "flaps", react: flap},
		forged,
	}
}

func flap(d *dice) (bool, http.HandlerFunc) {
	switch d.below(4) {
	case 0:
		return false, rig.Status(http.StatusServiceUnavailable, "Retry-After", "1")
	case 1:
		return d.below(2) == 0, rig.Status(http.StatusBadGateway)
	default:
		return true, rig.Status(http.StatusOK)
	}
}

// hijack hands over the bare connection, and closes it afterwards.
func hijack(w http.ResponseWriter, use func(net.Conn)) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer conn.Close()
		use(conn)
	}
}

func reset(w http.ResponseWriter, _ *http.Request) {
	hijack(w, func(conn net.Conn) {
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn()
		}
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	})
}

// closeAfter answers as if the connection stayed open, and closes it a moment later.
func closeAfter(idle time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		hijack(w, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			time.Sleep(idle)
		})
	}
}

// trickle never ends its answer, and never falls silent.
func trickle(w http.ResponseWriter, request *http.Request) {
	for request.Context().Err() == nil {
		_, _ = io.WriteString(w, ".")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(100 * time.Millisecond)
	}
}

// selfSigned returns a new certificate for 127.0.0.1.
func selfSigned(t *testing.T) tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	rig.Check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().AddDate(1, 0, 0)}
	template.Subject.CommonName = rand.Text()
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}
