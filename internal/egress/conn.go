package egress

import (
	"bufio"
	"container/list"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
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
)

var (
	errSilence  = errors.New("no byte of an answer arrived")
	errLongHead = errors.New("the answer's head is too long")
	errStatus   = errors.New("the answer's status is below 100")
)

// conn is a connection that carries one request at a time.
type conn struct {
	net.Conn
	origin origin
	// socket is the Conn, or the one below its TLS.
	socket net.Conn
	budget io.LimitedReader
	reader *bufio.Reader

	// These belong to the pool.
	idleSince time.Time
	place     *list.Element
}

func newConn(o origin, socket, stream net.Conn) *conn {
	c := &conn{Conn: stream, origin: o, socket: socket, budget: io.LimitedReader{R: stream}}
	c.reader = bufio.NewReader(&c.budget)
	return c
}

// abort closes the connection without the goodbye of TLS, which could block.
func (c *conn) abort() {
	_ = c.socket.Close()
}

// usable reports whether an idle connection is still open and has nothing to
// read. Bytes that nobody asked for must not pass for the next answer.
func (c *conn) usable() bool {
	if c.origin.secure {
		// Past its deadline, TLS returns only what it has already taken from the socket.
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

// sendWhileReading sends a body so large that the receiver may refuse it, and
// stop reading, while it is still being written.
func (c *conn) sendWhileReading(head []byte, call *call) (response Response, reusable bool, err error) {
	written := make(chan error, 1)
	go func() {
		_, err := (&net.Buffers{head, call.Body}).WriteTo(c.Conn)
		written <- err
	}()
	response, reusable, err = c.readResponse(call.Method)
	// A receiver that answers 2xx first and reads afterwards still gets it all.
	if response.Status/100 != 2 {
		_ = c.SetWriteDeadline(longAgo())
	}
	return response, <-written == nil && reusable, err
}

// readResponse reads the answer. The connection is reusable only if the answer
// ended where it said it would, and nothing followed it.
func (c *conn) readResponse(method string) (response Response, reusable bool, err error) {
	head, err := c.readHead(method) //nolint:bodyclose // Close would read an endless body to its end.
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
	if _, err := c.reader.Peek(1); err != nil {
		return nil, errors.Join(errSilence, err)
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
