package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
)

var errGuarded = errors.New("the address is not permitted")

func (c *Client) dial(ctx context.Context, call *call) (*conn, *Error) {
	if !c.guard.mayPermit(call.host) {
		return nil, blocked(call.host)
	}
	bounded, cancel := context.WithDeadline(ctx, call.deadline)
	defer cancel()

	// Control sees each address after the lookup, so a name cannot change in between.
	var permitted atomic.Bool
	dialer := net.Dialer{Resolver: c.resolver, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !c.guard.permits(to.Addr()) {
			return errGuarded
		}
		permitted.Store(true)
		return nil
	}}
	socket, err := dialer.DialContext(bounded, "tcp", call.address())
	switch {
	// The dialer reports only the first address of a name that has several.
	case errors.Is(err, errGuarded) && !permitted.Load():
		return nil, blocked(call.host)
	case err != nil:
		return nil, call.dialError(ctx, err)
	case !call.secure:
		return newConn(call.origin, socket, socket), nil
	}

	config := c.tls.Clone()
	config.ServerName = call.host
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(bounded); err != nil {
		_ = socket.Close()
		return nil, call.tlsError(ctx, err)
	}
	return newConn(call.origin, socket, secured), nil
}
