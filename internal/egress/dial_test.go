package egress

import (
	"context"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// resolveOnLoopback gives c a name server of its own, which knows the hosts
// named here. Each has the addresses 127.0.0.n for its numbers.
func resolveOnLoopback(t *testing.T, c *Client, hosts map[string][]byte) {
	t.Helper()
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := server.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			answer, _ := resolve(m, hosts).Pack()
			_, _ = server.WriteTo(answer, from)
		}
	}()
	c.resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server.LocalAddr().String())
	}}
}

func resolve(m dnsmessage.Message, hosts map[string][]byte) *dnsmessage.Message {
	question := m.Questions[0]
	m.Response, m.Authoritative = true, true
	numbers, known := hosts[strings.TrimSuffix(question.Name.String(), ".")]
	if !known {
		m.RCode = dnsmessage.RCodeNameError
	}
	for _, n := range numbers {
		if question.Type == dnsmessage.TypeA {
			m.Answers = append(m.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, n}},
			})
		}
	}
	return &m
}

func at(url, host string) string {
	return strings.Replace(url, "127.0.0.1", host, 1)
}

func TestGuardAtTheDial(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, answering(okAnswer))
	hosts := map[string][]byte{"shop.test": {1}, "both.test": {2, 1}, "xn--bro-hoa.test": {1}}

	guarded := New(Config{})
	resolveOnLoopback(t, guarded, hosts)
	for _, host := range []string{"shop.test", "both.test", "localhost", "127.0.0.1", "0x7f.1", "[::ffff:127.0.0.1]"} {
		_, err := guarded.Do(t.Context(), post(at(r.url, host)))
		wantError(t, err, Blocked, "--allow-targets", true)
	}

	allowed := newClient(t)
	resolveOnLoopback(t, allowed, hosts)
	mustDo(t, allowed, post(r.url))
	if n := r.connections.Load(); n != 1 {
		t.Errorf("%d connections, want only the allowed client's", n)
	}
	for _, host := range []string{"shop.test", "both.test", "BÜRO.test", "0x7f.1", "[::ffff:127.0.0.1]"} {
		mustDo(t, allowed, post(at(r.url, host)))
	}
}

func TestNoConnection(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	resolveOnLoopback(t, c, map[string][]byte{"both.test": {2, 1}})

	// The local port of an open connection is ours, and nothing listens on it.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	held, err := dialer.Dial("tcp", strings.TrimPrefix(listen(t, nil, peer.hang).url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	url := "http://me:s3cret@" + held.LocalAddr().String() + "/s3cret"

	_, err = c.Do(t.Context(), post(url))
	wantError(t, err, Refused, "refused", true)
	_, err = c.Do(t.Context(), post(at(url, "both.test")))
	wantError(t, err, Refused, "refused", true)
	_, err = c.Do(t.Context(), post(at(url, "nobody.test")))
	wantError(t, err, Lookup, "there is no host nobody.test", true)
}
