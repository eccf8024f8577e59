// Package egress is the only HTTP client that calls users' URLs. It guards the
// address of every dial, never follows a redirect, and bounds what an answer can cost.
//
// It speaks HTTP/1.1, which keeps the letter case of header names. fasthttp pools
// the connections and writes the requests' heads; http.Transport's two goroutines
// for each connection would cost the gateway an eighth of its rate. The exchange
// itself is not fasthttp's, which cannot be cancelled, does not say whether a request
// has left, and misses a 413 that comes while the body is still being written.
package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// MaxBodyBytes is how much of an answer's body is kept.
const MaxBodyBytes = 64 << 10

const (
	defaultTimeout = 30 * time.Second

	// idleCloseWindow is how soon a reused connection must break for the request to be sent again. A receiver that closes an idle connection
	// just as a request arrives is noticed within a round trip. A later break counts as a failure of the request.
	idleCloseWindow = 5 * time.Second
)

// Config sets up a Client.
type Config struct {
	// Allow holds the ranges that may be called although they are not public.
	Allow     []netip.Prefix
	UserAgent string
	// RequireHTTPS refuses http:// URLs.
	RequireHTTPS bool
	// Proxy carries all connections, unless it is nil.
	Proxy *ProxyServer
	// OwnNetwork is for URLs that the operator chose: they may be at any
	// address, and those that are not public are called without the Proxy.
	OwnNetwork bool
}

// Request is one call to a user's URL.
type Request struct {
	Method, URL string
	// Memo, if it is set, spares parsing the same URL for each request.
	Memo *URLMemo
	// Headers are sent in this order and letter case, except that those which are not Sendable are left out. A User-Agent or an Accept
	// replaces the default, and an Authorization replaces the credentials in the URL.
	Headers []Header
	// Body is not touched once Do has returned.
	Body []byte
	// Timeout covers all from the name lookup to the end of the answer. Zero is 30 s.
	Timeout time.Duration
}

// Response is a receiver's answer.
type Response struct {
	Status int
	Body   []byte
	// Truncated is set if the body went on past MaxBodyBytes or the timeout, or broke off.
	Truncated bool
	// Resent is set if the request went out a second time, because the receiver
	// closed the reused connection that carried the first.
	Resent                            bool
	RetryAfter, Location, ContentType string
}

// Client sends requests, and keeps their connections for the next. It is safe
// for concurrent use, and no request ever waits for another.
type Client struct {
	config   Config
	guard    guard
	resolver *net.Resolver
	tls      *tls.Config
	pools    *pools
}

// New returns a Client that trusts the system's root certificates.
func New(config Config) *Client {
	allow := config.Allow
	if config.OwnNetwork {
		allow = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
	}
	return &Client{
		config:   config,
		guard:    newGuard(allow),
		resolver: net.DefaultResolver,
		tls: &tls.Config{
			MinVersion:         tls.VersionTLS12,
			NextProtos:         []string{"http/1.1"},
			ClientSessionCache: tls.NewLRUClientSessionCache(1024),
			// Apache and IIS ask for an optional client certificate by shaking hands
			// again once they know the path, and may do so for every request.
			Renegotiation: tls.RenegotiateFreelyAsClient,
		},
		pools: newPools(defaultLimits),
	}
}

// Close closes the idle connections, and each of the others when its request ends.
func (c *Client) Close() {
	c.pools.close()
}

// call is a Request under way.
type call struct {
	Request
	target
	userAgent string
	deadline  time.Time
}

// Do sends the request. Any status is a Response, whatever becomes of the body
// after it. The error is always an *Error.
func (c *Client) Do(ctx context.Context, r Request) (Response, error) {
	r.Method = cmp.Or(r.Method, http.MethodGet)
	r.Timeout = cmp.Or(r.Timeout, defaultTimeout)
	call := &call{Request: r, userAgent: c.config.UserAgent, deadline: time.Now().Add(r.Timeout)}
	if err := call.prepare(); err != nil {
		return Response{}, &Error{Cause: Invalid, message: err.Error(), unsent: true}
	}
	if c.config.RequireHTTPS && !call.secure {
		return Response{}, insecure()
	}
	if err := ctx.Err(); err != nil {
		return Response{}, call.dialError(ctx, err)
	}

	var result outcome
	c.pools.lend(call.origin, func(conn *conn) bool {
		result = c.send(ctx, conn, call)
		return result.reusable
	})
	if result.err != nil {
		return result.Response, result.err
	}
	return result.Response, nil
}

// outcome is how a call on a connection ended.
type outcome struct {
	Response
	err *Error
	// reusable is set if the connection is fit for another request.
	reusable bool
}

// send makes the call on conn. It dials if conn is new, and also if the receiver closes it as the request arrives.
func (c *Client) send(ctx context.Context, conn *conn, call *call) outcome {
	reused := conn.connected()
	if reused {
		start := time.Now()
		first := exchange(ctx, conn, call)
		// Some servers announce that they close an idle connection with a 408.
		closed := first.Status == http.StatusRequestTimeout || first.err != nil && first.err.silent
		if !closed || time.Since(start) > idleCloseWindow {
			return first
		}
		_ = conn.Close()
	}
	if err := c.dial(ctx, conn, call); err != nil {
		err.unsent = !reused
		return outcome{err: err}
	}
	result := exchange(ctx, conn, call)
	result.Resent = reused
	return result
}

// exchange makes the call on a connected conn, which it closes if ctx ends meanwhile.
func exchange(ctx context.Context, conn *conn, call *call) outcome {
	socket := conn.socket
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	response, reusable, err := conn.roundTrip(call)
	stillOpen := stop()
	if err != nil {
		return outcome{err: call.answerError(ctx, conn, err)}
	}
	return outcome{Response: response, reusable: reusable && stillOpen}
}
