package egress

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// standInProxy takes any CONNECT, reports whom it asked for, and connects it to one receiver.
func standInProxy(t *testing.T, config *tls.Config, to *receiver) (proxy *receiver, asked chan string) {
	t.Helper()
	asked = make(chan string, 10)
	_, address, _ := strings.Cut(to.url, "://")
	return listen(t, config, func(p peer) {
		request, err := http.ReadRequest(p.Reader)
		if err != nil {
			return
		}
		asked <- request.Method + " " + request.Host
		receiver, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer receiver.Close()
		p.say("HTTP/1.1 200 Connection established\r\n\r\n")
		go func() { _, _ = io.Copy(p.Conn, receiver) }()
		_, _ = io.Copy(receiver, p.Reader)
	}), asked
}

func useProxy(t *testing.T, c *Client, url string) {
	t.Helper()
	proxy, err := ParseProxy(url)
	if err != nil {
		t.Fatal(err)
	}
	c.config.Proxy = proxy
}

func TestProxyGetsTheNameOfWhatTheGuardPermits(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
		r := listen(t, config, answering(okAnswer))
		proxy, asked := standInProxy(t, config, r)
		useProxy(t, c, proxy.url)
		resolveOnLoopback(t, c, map[string][]byte{"example.com": {1}, "private.test": {2}, "both.test": {1, 2}})

		for _, host := range []string{"private.test", "both.test", "127.0.0.2"} {
			_, err := c.Do(t.Context(), post(at(r.url, host)))
			wantError(t, err, Blocked, "--allow-targets", true)
		}
		// Only the proxy knows the second name.
		for _, host := range []string{"example.com", "unknown.example.com"} {
			url := at(r.url, host)
			mustDo(t, c, post(url))
			mustDo(t, c, post(url))
			_, authority, _ := strings.Cut(url, "://")
			if got := await(t, asked); got != "CONNECT "+authority {
				t.Errorf("the proxy got %s", got)
			}
		}
		if n := proxy.connections.Load(); n != 2 {
			t.Errorf("the proxy had %d connections, want one for each permitted host", n)
		}
	})
}

func TestOwnNetworkUsesTheProxyOnlyForTheOutside(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, answering(okAnswer))
	proxy, _ := standInProxy(t, nil, r)
	c := New(Config{OwnNetwork: true})
	t.Cleanup(c.Close)
	useProxy(t, c, proxy.url)
	resolveOnLoopback(t, c, map[string][]byte{"inside.test": {1}})
	for want, host := range []string{"inside.test", "outside.test"} {
		mustDo(t, c, post(at(r.url, host)))
		if n := proxy.connections.Load(); n != int64(want) {
			t.Errorf("after %s the proxy had %d connections", host, n)
		}
	}
}

func TestProxyThatGivesNoConnection(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, answering(okAnswer))
	for name, tc := range map[string]struct {
		scheme string
		serve  func(peer)
		cause  Cause
		words  string
	}{
		"not HTTP":                {"http", func(p peer) { p.say("SSH-2.0\r\n\r\n") }, Proxy, "--egress-proxy"},
		"silent":                  {"http", peer.hang, Timeout, "through the egress proxy"},
		"not TLS":                 {"https", func(p peer) { p.say("HTTP/1.1 400\r\n"); p.hang() }, Proxy, "does not speak TLS"},
		"silent SOCKS":            {"socks5", peer.hang, Proxy, "as a SOCKS5 proxy does"},
		"slow SOCKS":              {"socks5", func(p peer) { p.say("\x05\x00"); p.hang() }, Timeout, "through the egress proxy"},
		"SOCKS without the login": {"socks5", func(p peer) { p.say("\x05\xff"); p.hang() }, Proxy, "check the user and the password"},
		"SOCKS to no receiver":    {"socks5", func(p peer) { p.say("\x05\x00\x05\x05\x00\x01"); p.hang() }, Proxy, `it answered "connection refused"`},
		"not SOCKS":               {"socks5", func(p peer) { p.say("HTTP/1.1 400\r\n"); p.hang() }, Proxy, "as a SOCKS5 proxy does"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := strings.TrimPrefix(listen(t, nil, tc.serve).url, "http://")
			c := newClient(t)
			useProxy(t, c, tc.scheme+"://me:s3cret@"+address)
			request := post(r.url)
			if tc.cause == Timeout || name == "silent SOCKS" {
				request.Timeout = 300 * time.Millisecond
			}
			_, err := c.Do(t.Context(), request)
			wantError(t, err, tc.cause, tc.words, true)
			if strings.Contains(err.Error(), address) {
				t.Errorf("the error names the proxy: %v", err)
			}
		})
	}
}
