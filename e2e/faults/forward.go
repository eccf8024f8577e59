//go:build linux

package faults

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// forwarder stands for a name in DNS, or a proxy that drains gently: when its
// target changes, new connections follow, and those that are open stay where they are.
type forwarder struct {
	address string
	target  atomic.Pointer[string]
}

// newForwarder listens on a free port of a loopback host.
func newForwarder(t *testing.T, host, target string) *forwarder {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, listener.Close()) })
	f := &forwarder{address: listener.Addr().String()}
	f.target.Store(&target)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go f.forward(client)
		}
	}()
	return f
}

func (f *forwarder) forward(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", *f.target.Load())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
