package rig

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// These ports lie below those that the system hands out by itself, and below those of scripts/database.
const (
	firstPort = 10000
	portCount = 10000
)

// FreeAddress returns a loopback host:port on which nothing listens, for a program that cannot pick its own.
// It does not ask the system for a port, since another test's listener could get the same one before the program has started.
func FreeAddress(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(firstPort+rand.N(portCount)))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			Check(t, listener.Close())
			return address
		}
	}
	t.Fatalf("no port is free: %v", err)
	return ""
}
