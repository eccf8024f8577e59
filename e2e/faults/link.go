//go:build linux

package faults

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/waggle/waggle/e2e/rig"
)

// link is a toxiproxy between one node and the database, with the taps behind it.
type link struct {
	t *testing.T
	// url is the database's, through the proxy.
	url   string
	proxy *toxiproxy.Proxy
	*taps
}

func newLink(t *testing.T, database string) *link {
	t.Helper()
	location, err := url.Parse(database)
	rig.Check(t, err)
	tapped, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { tapped.Close() })
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &link{t: t, proxy: toxiproxy.NewProxy(server, "database", "127.0.0.1:0", tapped.Addr().String()), taps: &taps{}}
	go l.serve(tapped, location.Host)
	rig.Check(t, l.proxy.Start())
	t.Cleanup(l.proxy.Stop)
	location.Host = l.proxy.Listen
	l.url = location.String()
	return l
}

func (l *link) add(kind, stream, attributes string) *toxics.ToxicWrapper {
	l.t.Helper()
	toxic, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":%q,"attributes":%s}`, kind, stream, attributes)))
	rig.Check(l.t, err)
	return toxic
}

func (l *link) poison(kind, stream, attributes string) (heal func()) {
	toxic := l.add(kind, stream, attributes)
	return func() { rig.Check(l.t, l.proxy.Toxics.RemoveToxic(context.Background(), toxic.Name)) }
}

// cut resets each connection as soon as the node sends something on it.
func (l *link) cut() (heal func()) { return l.poison("reset_peer", "upstream", "{}") }

// stall holds back what the node says. On healing it all arrives, long after the node gave up.
func (l *link) stall() (heal func()) {
	return l.poison("latency", "upstream", fmt.Sprintf(`{"latency":%d}`, time.Hour.Milliseconds()))
}

// loseCommits cuts a connection after one COMMIT in so many.
func (l *link) loseCommits(oneIn int64) (heal func()) { return l.lost.start(oneIn) }

// delayCommits cuts a connection at one COMMIT in so many, and lets the server have that COMMIT later.
func (l *link) delayCommits(oneIn int64) (heal func()) { return l.delayed.start(oneIn) }
