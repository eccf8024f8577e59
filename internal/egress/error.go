package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
)

// Cause is the kind of an Error. Its values are few and fit for a metric's label.
type Cause string

// The causes for which a request gets no answer.
const (
	Invalid     Cause = "invalid"     // The URL or a header cannot be sent.
	Lookup      Cause = "lookup"      // The host name has no address.
	Blocked     Cause = "blocked"     // The address is neither public nor allowed.
	Insecure    Cause = "insecure"    // The URL is not https, and the operator requires that.
	Proxy       Cause = "proxy"       // The egress proxy cannot be reached, or gave no connection.
	Refused     Cause = "refused"     // Nothing listens on the port.
	Unreachable Cause = "unreachable" // No connection came about, for another reason.
	Certificate Cause = "certificate" // The receiver's certificate is not valid.
	TLS         Cause = "tls"         // The TLS handshake failed, for another reason.
	Timeout     Cause = "timeout"     // The time ran out before a status arrived.
	Broken      Cause = "broken"      // The connection ended, or the answer is not HTTP.
	Cancelled   Cause = "cancelled"   // The caller's context was cancelled.
)

// Error is why a request got no answer. Its text is fit for users and logs: it holds no more of the URL than the host and port,
// and nothing of the receiver's answer. It wraps only a context's error, since other errors may quote the URL or the answer.
type Error struct {
	Cause Cause

	message string
	wrapped error
	unsent  bool
	// silent is set if the connection ended before any byte of an answer.
	silent bool
}

func (e *Error) Error() string { return e.message }

func (e *Error) Unwrap() error { return e.wrapped }

// Unsent reports whether no byte of the request can have left.
func Unsent(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.unsent
}

// fail makes an Error from a format with one %s, for the host and port.
func (c *call) fail(cause Cause, format string) *Error {
	return &Error{Cause: cause, message: fmt.Sprintf(format, c.authority)}
}

// interrupted returns the Error for a call that was cancelled or timed out, and nil if it was neither. awaited names what the call was waiting
// for, as in "answer from".
func (c *call) interrupted(ctx context.Context, awaited string) *Error {
	switch err := ctx.Err(); {
	case errors.Is(err, context.Canceled):
		return &Error{Cause: Cancelled, message: "the request to " + c.authority + " was cancelled", wrapped: err}
	case err != nil:
		return &Error{Cause: Timeout, message: fmt.Sprintf("timeout: no %s %s in time", awaited, c.authority), wrapped: err}
	case !time.Now().Before(c.deadline):
		return &Error{Cause: Timeout, message: fmt.Sprintf("timeout: no %s %s within %s", awaited, c.authority, c.Timeout)}
	default:
		return nil
	}
}

// errWindowsRefused is WSAECONNREFUSED, which Go does not map to ECONNREFUSED.
const errWindowsRefused = syscall.Errno(10061)

func (c *call) dialError(ctx context.Context, err error) *Error {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	errno, _ := errors.AsType[syscall.Errno](err)
	e := c.interrupted(ctx, "connection to")
	switch {
	case isLookup && lookup.IsNotFound:
		e = &Error{Cause: Lookup, message: "the name lookup (DNS) failed: there is no host " + c.host}
	case isLookup && ctx.Err() == nil:
		e = &Error{Cause: Lookup, message: "the name lookup (DNS) failed: no name server gave an address for " + c.host}
	case e != nil:
		// The call was cancelled or timed out, and e already says so.
	case isTimeout(err):
		e = c.fail(Timeout, "timeout: no connection to %s in time")
	case errno == syscall.ECONNREFUSED, errno == errWindowsRefused:
		e = c.fail(Refused, "the connection to %s was refused")
	case errors.Is(err, errGuarded):
		e = c.fail(Refused, "the connection to %s was refused or failed at each of its addresses that may be called")
	default:
		e = c.fail(Unreachable, "%s cannot be reached")
		if errno != 0 {
			e.message += ": " + errno.Error()
		}
	}
	e.unsent = true
	return e
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

func (c *call) answerError(ctx context.Context, conn *conn, err error) *Error {
	if e := c.interrupted(ctx, "answer from"); e != nil {
		return e
	}
	// A TLS error can also come while reading: TLS 1.3 rejects a client only after the handshake, and TLS 1.2 may renegotiate.
	if silence, ok := errors.AsType[silenceError](err); ok && c.secure && isTLSFailure(silence.cause) {
		return c.tlsError(ctx, conn, silence.cause)
	}
	_, isSilence := errors.AsType[silenceError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isSilence:
		e := c.fail(Broken, "%s closed the connection without an answer")
		if conn.askedForCertificate.Load() {
			e.message += ", after it had asked for a client certificate, which waggle does not have"
		}
		e.silent = true
		return e
	case errors.Is(err, errSpeaksTLS):
		return c.fail(TLS, "%s speaks TLS, although the URL starts with http and not with https")
	case errors.Is(err, errLongHead):
		return c.fail(Broken, "the headers in the answer of %s are too long")
	case isNetwork, errors.Is(err, io.ErrUnexpectedEOF):
		return c.fail(Broken, "%s closed the connection in the middle of its answer")
	default:
		return c.fail(Broken, "the answer of %s is not valid HTTP")
	}
}
