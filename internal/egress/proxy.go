package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

// lookupBeforeProxy bounds the lookup that comes before a dial through the
// proxy. In a network with no other way out, it may never get an answer.
const lookupBeforeProxy = 2 * time.Second

// These end the errors that a mistake in --egress-proxy causes.
const (
	checkSchemeAndPort = "; the operator should check the scheme and the port of --egress-proxy"
	checkLogin         = ": the operator should check the user and the password in --egress-proxy"
)

var defaultProxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// ProxyServer is the operator's proxy for outgoing requests: an HTTP proxy that is asked with CONNECT, or a SOCKS5 proxy.
type ProxyServer struct{ url *url.URL }

// ParseProxy reads a proxy's URL, as ParseServer does.
func ParseProxy(raw string) (*ProxyServer, error) {
	u, err := ParseServer(raw, defaultProxyPorts)
	if err != nil {
		return nil, err
	}
	return &ProxyServer{url: u}, nil
}

// dialThroughProxy hands the proxy the receiver's name, since a proxy's rules
// go by names. The proxy may choose any of the name's addresses, so all must be
// permitted. A name that cannot be looked up here is left to the proxy's own rules.
func (c *Client) dialThroughProxy(ctx context.Context, call *call) (path, *Error) {
	bounded, cancel := context.WithDeadline(ctx, call.deadline)
	defer cancel()
	for _, addr := range c.lookUp(bounded, call.host) {
		if c.config.OwnNetwork && !c.guard.isPublic(addr) {
			return c.dialDirectly(ctx, call)
		}
		if !c.guard.permits(addr) {
			return path{}, blocked(call.host)
		}
	}

	// The operator chose the proxy, so the guard does not apply to its address.
	dialer := net.Dialer{Resolver: c.resolver}
	socket, err := dialer.DialContext(bounded, "tcp", c.config.Proxy.url.Host)
	if err != nil {
		return path{}, call.proxyError(ctx, fmt.Errorf("it cannot be reached: %w", withoutAddresses(err)))
	}
	stop := context.AfterFunc(bounded, func() { _ = socket.Close() })
	stream, err := c.config.Proxy.tunnel(socket, call.address(), c.tls)
	inTime := stop()
	if inTime && err == nil {
		return path{socket: socket, stream: stream}, nil
	}
	_ = socket.Close()
	switch {
	case errors.Is(err, errNotSOCKS) && !errors.Is(ctx.Err(), context.Canceled):
		// An HTTP proxy waits for the rest of a request, so this is often a timeout too.
		return path{}, call.noTunnel(err)
	case !inTime:
		return path{}, call.proxyError(ctx, bounded.Err())
	default:
		return path{}, call.proxyError(ctx, withoutAddresses(err))
	}
}

// lookUp returns the addresses of a host, and none if the lookup fails.
func (c *Client) lookUp(ctx context.Context, host string) []netip.Addr {
	// localhost has two addresses, and it is enough that the operator allows one of them.
	if fixed := fixedAddrs(host); fixed != nil {
		return slices.DeleteFunc(fixed, func(addr netip.Addr) bool { return !c.guard.permits(addr) })
	}
	ctx, cancel := context.WithTimeout(ctx, lookupBeforeProxy)
	defer cancel()
	addrs, _ := c.resolver.LookupNetIP(ctx, "ip", host)
	return addrs
}

// tunnel asks the proxy at the other end of socket for a connection to address.
func (p *ProxyServer) tunnel(socket net.Conn, address string, trust *tls.Config) (net.Conn, error) {
	switch p.url.Scheme {
	case "http":
		return socket, p.connect(socket, address)
	case "https":
		config := trust.Clone()
		config.ServerName = p.url.Hostname()
		secured := tls.Client(socket, config)
		err := p.connect(secured, address)
		if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
			err = errors.New("it does not speak TLS" + checkSchemeAndPort)
		}
		return secured, err
	default:
		return socket, p.connectBySOCKS(socket, address)
	}
}

// connect opens a tunnel with CONNECT, for http:// receivers too. A proxy that forwarded the request instead would change the spelling of its
// headers, and its own error page would be mistaken for the receiver's answer.
func (p *ProxyServer) connect(stream net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.url.User != nil {
		request.Header.Set("Proxy-Authorization", basicAuth(p.url.User))
	}
	if err := request.Write(stream); err != nil {
		return err
	}
	// The receiver sends nothing before the request, so the buffered reader cannot swallow bytes that belong to the tunnel.
	reader := bufio.NewReader(io.LimitReader(stream, maxHeadBytes))
	answer, err := http.ReadResponse(reader, request) //nolint:bodyclose // What follows the head is the tunnel.
	if err != nil {
		return errors.New("it did not answer as an HTTP proxy does" + checkSchemeAndPort)
	}
	status := fmt.Sprintf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	switch {
	case answer.StatusCode/100 == 2:
		return nil
	case answer.StatusCode == http.StatusProxyAuthRequired:
		return errors.New(status + checkLogin)
	case answer.StatusCode == http.StatusForbidden:
		return errors.New(status + ": its rules do not allow CONNECT to this host and port")
	case answer.StatusCode/100 == 5:
		return errors.New(status + ": the receiver may be down, or its name unknown")
	default:
		return errors.New(status)
	}
}

// withoutAddresses removes the proxy's name and address from an error, which the holders of webhooks get to read.
func withoutAddresses(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the lookup of its name failed")
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return errors.New("its certificate is for another host name")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return withoutAddresses(op.Err)
	}
	return err
}

func (c *call) proxyError(ctx context.Context, err error) *Error {
	if e := c.interrupted(ctx, "connection through the egress proxy to"); e != nil {
		return e
	}
	return c.noTunnel(err)
}

func (c *call) noTunnel(err error) *Error {
	return &Error{Cause: Proxy, message: fmt.Sprintf("the egress proxy gave no connection to %s: %v", c.authority, err)}
}
