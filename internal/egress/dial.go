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

// dial connects conn to the call's origin.
func (c *Client) dial(ctx context.Context, conn *conn, call *call) *Error {
	if !c.guard.mayPermit(call.host) {
		return blocked(call.host)
	}
	route := c.dialDirectly
	if c.config.Proxy != nil {
		route = c.dialThroughProxy
	}
	path, err := route(ctx, call)
	if err != nil {
		return err
	}
	if call.secure {
		path.stream, err = c.shakeHands(ctx, path.stream, conn, call)
		if err != nil {
			_ = path.socket.Close()
			return err
		}
	}
	conn.attach(path.socket, path.stream)
	return nil
}

// path is an open connection to a receiver. The stream is the socket itself, or TLS on top of it.
type path struct{ socket, stream net.Conn }

func (c *Client) dialDirectly(ctx context.Context, call *call) (path, *Error) {
	// Control checks each address just before it is dialled, so a name cannot resolve to one address for the check and to another for the
	// dial.
	var permitted atomic.Bool
	control := func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil || !c.guard.permits(to.Addr()) {
			return errGuarded
		}
		permitted.Store(true)
		return nil
	}
	dialer := net.Dialer{Resolver: c.resolver, Deadline: call.deadline, Control: control}
	socket, err := dialer.DialContext(ctx, "tcp", call.address())
	switch {
	// The dialer returns only the error of a name's first address, so the host counts as blocked only if none of its addresses was permitted.
	case errors.Is(err, errGuarded) && !permitted.Load():
		return path{}, blocked(call.host)
	case err != nil:
		return path{}, call.dialError(ctx, err)
	default:
		return path{socket: socket, stream: socket}, nil
	}
}

// shakeHands starts TLS on stream, which is to become conn.
func (c *Client) shakeHands(ctx context.Context, stream net.Conn, conn *conn, call *call) (net.Conn, *Error) {
	config := c.tls.Clone()
	config.ServerName = call.host
	conn.askedForCertificate.Store(false)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		conn.askedForCertificate.Store(true)
		// An empty certificate tells the receiver that the client has none.
		return &tls.Certificate{}, nil
	}
	bounded, cancel := context.WithDeadline(ctx, call.deadline)
	defer cancel()
	secured := tls.Client(stream, config)
	if err := secured.HandshakeContext(bounded); err != nil {
		return nil, call.tlsError(ctx, conn, err)
	}
	return secured, nil
}
