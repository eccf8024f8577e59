//go:build !unix

package egress

import "net"

// quiet always reports true, because this platform cannot check a socket without blocking. Do notices a closed connection when it uses it, and
// then sends again on a new one.
func quiet(net.Conn) bool {
	return true
}
