//go:build unix

package egress

import (
	"errors"
	"net"
	"syscall"
)

// quiet reports whether a read from the socket would have to wait.
func quiet(socket net.Conn) bool {
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	// Go's sockets do not block. Unlike Read, Control ignores the last request's deadline.
	err = raw.Control(func(fd uintptr) {
		var b [1]byte
		_, readErr = syscall.Read(int(fd), b[:]) //nolint:gosec // A descriptor is a small number.
	})
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
