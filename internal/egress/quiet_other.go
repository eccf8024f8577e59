//go:build !unix

package egress

import "net"

// quiet cannot look without blocking here. Do finds a closed connection by
// using it, and then sends again on a new one.
func quiet(net.Conn) bool {
	return true
}
