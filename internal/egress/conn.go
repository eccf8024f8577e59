package egress

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A body up to this size fits a socket's send buffer, so writing it does not
	// wait for the receiver.
	maxInlineBytes = 16 << 10

	// maxHeadBytes bounds an answer's head, with any 1xx answers before it.
	maxHeadBytes = 128 << 10
	// maxFramedBytes bounds a body with its framing, and leaves room for one-byte chunks.
	maxFramedBytes = 8 * MaxBodyBytes

	// These are the heap sizes of an idle connection, rounded up. A TLS connection is larger, because it keeps its own buffers.
	idlePlainBytes = 4 << 10
	idleTLSBytes   = 24 << 10

	// tlsAlertRecord is the first byte of what a TLS server answers to plain HTTP.
	tlsAlertRecord = 0x15
)

var (
	errLongHead  = errors.New("the answer's head is too long")
	errSpeaksTLS = errors.New("the answer is a TLS alert")
	errStatus    = errors.New("the answer's status is below 100")
)

// silenceError says that the connection ended before any byte of an answer.
type silenceError struct{ cause error }

func (e silenceError) Error() string { return "no byte of an answer arrived: " + e.cause.Error() }

var (
	writeBuffers = sync.Pool{New: func() any { return new([]byte) }}
	readers      = sync.Pool{New: func() any { return bufio.NewReader(nil) }}
)

// conn is a connection that carries one request at a time. A new one is not connected yet.
type conn struct {
	net.Conn
	// socket is the underlying TCP connection. Without TLS it is the same as Conn.
	socket net.Conn
	budget io.LimitedReader
	// reader is borrowed while an answer is read, so that an idle connection holds no buffer.
	reader *bufio.Reader
	// askedForCertificate is set once the receiver has asked for a client certificate.
	askedForCertificate atomic.Bool
	// idleTotal points to the total size of all idle connections while this one is counted in it, and is nil otherwise.
	idleTotal *atomic.Int64
}

func (c *conn) connected() bool { return c.socket != nil }

// attach makes stream, which runs over socket, the connection.
func (c *conn) attach(socket, stream net.Conn) {
	c.Conn = stream
	c.socket = socket
	c.budget = io.LimitedReader{R: stream}
}

// idleSize returns about how much memory the connection holds between requests.
func (c *conn) idleSize() int64 {
	if c.Conn == c.socket {
		return idlePlainBytes
	}
	return idleTLSBytes
}

// beginIdle adds the connection's size to total, until endIdle or Close.
func (c *conn) beginIdle(total *atomic.Int64) {
	c.idleTotal = total
	total.Add(c.idleSize())
}

func (c *conn) endIdle() {
	if c.idleTotal != nil {
		c.idleTotal.Add(-c.idleSize())
		c.idleTotal = nil
	}
}

// Close closes the socket without sending TLS's close_notify alert, which could block.
func (c *conn) Close() error {
	c.endIdle()
	if !c.connected() {
		return nil
	}
	return c.socket.Close()
}

// usable reports whether an idle connection is still open and has nothing to
// read. Bytes that nobody asked for must not pass for the next answer.
func (c *conn) usable() bool {
	if c.Conn != c.socket {
		// With a deadline in the past, a TLS read does not touch the socket, and returns only what TLS has already buffered.
		_ = c.SetReadDeadline(longAgo())
		if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
	}
	return quiet(c.socket)
}

func longAgo() time.Time {
	return time.Unix(1, 0)
}

// roundTrip writes the request and reads the answer.
func (c *conn) roundTrip(call *call) (response Response, reusable bool, err error) {
	if err := c.SetDeadline(call.deadline); err != nil {
		return Response{}, false, silenceError{err}
	}
	if len(call.Body) > maxInlineBytes {
		return c.sendWhileReading(call)
	}
	buffer := writeBuffers.Get().(*[]byte)
	*buffer = call.appendHead((*buffer)[:0])
	*buffer = append(*buffer, call.Body...)
	_, writeErr := c.Write(*buffer)
	writeBuffers.Put(buffer)
	// A receiver may answer and hang up before it has read everything.
	response, reusable, err = c.readResponse(call.Method)
	return response, reusable && writeErr == nil, err
}

// sendWhileReading sends a body so large that the receiver may refuse it, and
// stop reading, while it is still being written.
func (c *conn) sendWhileReading(call *call) (response Response, reusable bool, err error) {
	request := net.Buffers{call.appendHead(nil), call.Body}
	written := make(chan error, 1)
	go func() {
		_, err := request.WriteTo(c.Conn)
		written <- err
	}()
	response, reusable, err = c.readResponse(call.Method)
	// Writing is aborted only after a refusal. A receiver that answers 2xx first and reads afterwards still gets the whole body.
	if response.Status/100 != 2 {
		_ = c.SetWriteDeadline(longAgo())
	}
	writeErr := <-written
	return response, reusable && writeErr == nil, err
}

// readResponse reads the answer. The connection is reusable only if the answer
// ended where it said it would, and nothing followed it.
func (c *conn) readResponse(method string) (response Response, reusable bool, err error) {
	c.reader = readers.Get().(*bufio.Reader)
	c.reader.Reset(&c.budget)
	defer func() {
		c.reader.Reset(nil)
		readers.Put(c.reader)
		c.reader = nil
	}()
	head, err := c.readHead(method) //nolint:bodyclose // Closing the body would read it to its end, which may never come.
	if err != nil {
		return Response{}, false, err
	}
	response = Response{
		Status:      head.StatusCode,
		RetryAfter:  head.Header.Get("Retry-After"),
		Location:    head.Header.Get("Location"),
		ContentType: head.Header.Get("Content-Type"),
	}
	if head.Body != http.NoBody {
		c.budget.N = maxFramedBytes
		body, err := io.ReadAll(io.LimitReader(head.Body, MaxBodyBytes+1))
		response.Body = body[:min(len(body), MaxBodyBytes)]
		response.Truncated = err != nil || len(body) > MaxBodyBytes
	}
	ended := !response.Truncated && c.reader.Buffered() == 0
	return response, ended && !head.Close && head.StatusCode != http.StatusSwitchingProtocols, nil
}

// readHead reads past any interim answers, up to the body of the final one.
func (c *conn) readHead(method string) (*http.Response, error) {
	c.budget.N = maxHeadBytes
	first, err := c.reader.Peek(1)
	if err != nil {
		return nil, silenceError{err}
	}
	if first[0] == tlsAlertRecord && c.Conn == c.socket {
		return nil, errSpeaksTLS
	}
	// The parser needs the request only to know that no body follows.
	var request *http.Request
	if method == http.MethodHead {
		request = &http.Request{Method: method}
	}
	for {
		head, err := http.ReadResponse(c.reader, request)
		switch {
		case err != nil && c.budget.N == 0:
			return nil, errLongHead
		case err != nil:
			return nil, err
		case head.StatusCode < http.StatusContinue:
			return nil, errStatus
		case head.StatusCode >= http.StatusOK, head.StatusCode == http.StatusSwitchingProtocols:
			return head, nil
		}
	}
}
