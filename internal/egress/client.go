// Package egress is the only HTTP client that calls users' URLs. It guards the
// address of every dial, never follows a redirect or uses a proxy, and bounds
// what an answer can cost.
//
// It speaks HTTP/1.1, which keeps the letter case of header names. Answers are
// parsed by net/http, but on the caller's goroutine and without http.Transport,
// whose two goroutines for each connection double the CPU time of a request.
package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// MaxBodyBytes is how much of an answer's body is kept.
const MaxBodyBytes = 64 << 10

const (
	defaultTimeout = 30 * time.Second

	// A receiver that closes an idle connection while a request is on its way is
	// noticed within a round trip. What breaks later is the request's own failure.
	idleCloseWindow = 5 * time.Second
)

// Config sets up a Client.
type Config struct {
	// Allow holds the ranges that may be called although they are not public.
	Allow     []netip.Prefix
	UserAgent string
}

// Request is one call to a user's URL.
type Request struct {
	Method, URL string
	// Headers go out in this order and letter case, but for those that are not
	// Sendable. A User-Agent replaces the Client's, an Authorization the URL's.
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
	guard     guard
	userAgent string
	resolver  *net.Resolver
	tls       *tls.Config
	idle      *pool
	buffers   sync.Pool
}

// New returns a Client that trusts the system's root certificates.
func New(config Config) *Client {
	return &Client{
		guard:     newGuard(config.Allow),
		userAgent: config.UserAgent,
		resolver:  net.DefaultResolver,
		tls: &tls.Config{
			MinVersion:         tls.VersionTLS12,
			NextProtos:         []string{"http/1.1"},
			ClientSessionCache: tls.NewLRUClientSessionCache(1024),
		},
		idle:    newPool(maxIdleConns, maxIdleTime),
		buffers: sync.Pool{New: func() any { return new([]byte) }},
	}
}

// Close closes the idle connections, and each of the others when its request ends.
func (c *Client) Close() {
	c.idle.close()
}

// call is a Request under way.
type call struct {
	Request
	target
	deadline time.Time
}

// Do sends the request. Any status is a Response, whatever becomes of the body
// after it. The error is always an *Error.
func (c *Client) Do(ctx context.Context, r Request) (Response, error) {
	r.Method, r.Timeout = cmp.Or(r.Method, http.MethodGet), cmp.Or(r.Timeout, defaultTimeout)
	start := time.Now()
	call := &call{Request: r, deadline: start.Add(r.Timeout)}
	if err := call.prepare(); err != nil {
		return Response{}, &Error{Cause: Invalid, message: err.Error(), unsent: true}
	}
	if err := ctx.Err(); err != nil {
		return Response{}, call.dialError(ctx, err)
	}

	reused := c.idle.take(call.origin)
	if reused != nil {
		response, err := c.exchange(ctx, reused, call)
		// Some servers announce that they close an idle connection with a 408.
		closed := response.Status == http.StatusRequestTimeout || err != nil && err.silent
		if !closed || time.Since(start) > idleCloseWindow {
			return response, err.orNil()
		}
	}

	fresh, err := c.dial(ctx, call)
	if err != nil {
		err.unsent = reused == nil
		return Response{}, err
	}
	response, err := c.exchange(ctx, fresh, call)
	response.Resent = reused != nil
	return response, err.orNil()
}

// exchange makes the call on conn, and then keeps or closes conn.
func (c *Client) exchange(ctx context.Context, conn *conn, call *call) (Response, *Error) {
	stop := context.AfterFunc(ctx, conn.abort)
	response, reusable, err := c.roundTrip(conn, call)
	if stop() && reusable {
		c.idle.put(conn)
	} else {
		conn.abort()
	}
	if err != nil {
		return Response{}, call.answerError(ctx, err)
	}
	return response, nil
}

func (c *Client) roundTrip(conn *conn, call *call) (response Response, reusable bool, err error) {
	if err := conn.SetDeadline(call.deadline); err != nil {
		return Response{}, false, errSilence
	}
	if len(call.Body) > maxInlineBytes {
		return conn.sendWhileReading(call.appendHead(nil, c.userAgent), call)
	}
	buffer := c.buffers.Get().(*[]byte)
	*buffer = append(call.appendHead((*buffer)[:0], c.userAgent), call.Body...)
	_, writeErr := conn.Write(*buffer)
	c.buffers.Put(buffer)
	// A receiver may answer and hang up before it has read everything.
	response, reusable, err = conn.readResponse(call.Method)
	return response, reusable && writeErr == nil, err
}
