package egress

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// patience is how long a test waits for what should happen at once.
const patience = time.Minute

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func newClient(t testing.TB) *Client {
	t.Helper()
	c := New(Config{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, UserAgent: "waggle/test"})
	t.Cleanup(c.Close)
	return c
}

// peer is the receiver's end of one connection.
type peer struct {
	net.Conn
	*bufio.Reader
	// number counts the receiver's connections from 1.
	number int64
}

// head reads a request's head as it was sent.
func (p peer) head() string {
	var head strings.Builder
	for {
		line, err := p.ReadString('\n')
		head.WriteString(line)
		if err != nil || line == "\r\n" {
			return head.String()
		}
	}
}

// request reads a whole request, and reports whether there was one.
func (p peer) request() bool {
	r, err := http.ReadRequest(p.Reader)
	if err == nil {
		_, err = io.Copy(io.Discard, r.Body)
	}
	return err == nil
}

func (p peer) say(text string) bool {
	_, err := io.WriteString(p.Conn, text)
	return err == nil
}

// hang waits until the client gives up.
func (p peer) hang() {
	_, _ = io.Copy(io.Discard, p.Reader)
}

type receiver struct {
	url         string
	connections atomic.Int64
}

// listen starts a receiver on loopback that speaks as serve has it, with TLS if there is a config.
func listen(t *testing.T, config *tls.Config, serve func(p peer)) *receiver {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	r := &receiver{url: "http://" + listener.Addr().String()}
	incoming := listener
	if config != nil {
		incoming, r.url = tls.NewListener(listener, config), "https://"+listener.Addr().String()
	}
	go func() {
		for {
			conn, err := incoming.Accept()
			if err != nil {
				return
			}
			p := peer{conn, bufio.NewReader(conn), r.connections.Add(1)}
			go func() {
				serve(p)
				_ = conn.Close()
			}()
		}
	}()
	return r
}

// answering gives the same answer to every request.
func answering(answer string) func(peer) {
	return func(p peer) {
		for p.request() && p.say(answer) {
			continue
		}
	}
}

// trustedTLS returns a certificate for 127.0.0.1 and example.com that c trusts.
func trustedTLS(c *Client) *tls.Config {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	server.Close()
	c.tls.RootCAs = x509.NewCertPool()
	c.tls.RootCAs.AddCert(server.Certificate())
	return server.TLS
}

// plainAndTLS runs a test over both kinds of connection.
func plainAndTLS(t *testing.T, test func(t *testing.T, c *Client, config *tls.Config)) {
	t.Helper()
	t.Run("http", func(t *testing.T) {
		t.Parallel()
		test(t, newClient(t), nil)
	})
	t.Run("https", func(t *testing.T) {
		t.Parallel()
		c := newClient(t)
		test(t, c, trustedTLS(c))
	})
}

func post(url string) Request {
	return Request{Method: http.MethodPost, URL: url, Body: []byte("{}"), Timeout: patience}
}

func mustDo(t *testing.T, c *Client, r Request) Response {
	t.Helper()
	response, err := c.Do(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func wantError(t *testing.T, err error, cause Cause, words string, unsent bool) {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Cause != cause || !strings.Contains(e.Error(), words) || Unsent(err) != unsent {
		t.Fatalf("got %#v, want %s with %q, unsent %t", err, cause, words, unsent)
	}
	if strings.Contains(e.Error(), "s3cret") {
		t.Fatalf("the error gives a secret away: %v", err)
	}
}

func await[T any](t *testing.T, signal <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-signal:
	case <-time.After(patience):
		t.Fatal("the signal never came")
	}
	return value
}
