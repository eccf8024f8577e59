package handlers

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/gateway"
)

const (
	// UploadFor is how long a request's body may take to arrive. It is enough for the largest publish call at 2 Mbit/s.
	UploadFor = 45 * time.Second
	// A body with a reservation must bring paceBytes within each paceFor, about
	// 100 kbit/s. Otherwise three stalled uploads would keep all large calls out.
	paceBytes = 64 << 10
	paceFor   = 5 * time.Second
)

var errNotGzip = errors.New("the body does not start as gzip does")

// upload is a request's body as it comes over the connection.
type upload struct {
	body io.Reader
	conn *http.ResponseController
	// ends is when all of it must have come. It is zero until keepPace is called.
	ends time.Time
	// owed is how many more bytes must arrive before the read deadline is extended.
	owed int
	// failure is what broke the connection, as opposed to a fault in what it carried.
	failure error
}

// keepPace makes a read fail from now on if the caller sends too slowly.
func (u *upload) keepPace() {
	if u.ends.IsZero() {
		u.ends = time.Now().Add(UploadFor)
	}
	// The next read starts a new deadline, since the time spent waiting for a reservation is not the caller's fault.
	u.owed = 0
}

func (u *upload) Read(p []byte) (int, error) {
	paced := !u.ends.IsZero()
	if paced && u.owed <= 0 {
		u.owed = paceBytes
		// It fails only without a connection, and then there is nobody to wait for.
		_ = u.conn.SetReadDeadline(time.Now().Add(min(paceFor, time.Until(u.ends))))
	}
	n, err := u.body.Read(p)
	u.owed -= n
	switch {
	case !errors.Is(err, io.EOF):
		u.failure = err
	case paced:
		// The body is complete, so the deadline is cleared. If it passed later, net/http would cancel the call's context.
		_ = u.conn.SetReadDeadline(time.Time{})
	}
	return n, err
}

// explain returns the refusal for an error from reading the upload, or from unpacking it.
func (u *upload) explain(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](u.failure); ok {
		return refuseSize(tooLarge.Limit)
	}
	switch {
	case errors.Is(u.failure, os.ErrDeadlineExceeded):
		return withStatus(http.StatusRequestTimeout, gateway.Refuse(gateway.Invalid, "the body did not arrive in time, and nothing was stored: send it again"))
	case u.failure != nil:
		return gateway.Refuse(gateway.Invalid, "the body did not arrive whole: send it again")
	case errors.Is(err, errNotGzip):
		return gateway.Refuse(gateway.Invalid, "Content-Encoding says gzip, but the body is not that: compress it, or leave the header out")
	case errors.Is(err, gzip.ErrHeader):
		return gateway.Refuse(gateway.Invalid, "the body has other bytes after its gzip data: remove them")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return gateway.Refuse(gateway.Invalid, "the body's gzip data is cut short, or a line break or other bytes follow it")
	default:
		return gateway.Refuse(gateway.Invalid, "the body's gzip data is damaged: %s", err)
	}
}

// isGzipped reads the request's Content-Encoding, and refuses one that waggle cannot unpack.
func (c *call) isGzipped() (bool, error) {
	switch encoding := strings.ToLower(strings.Join(c.Request.Header.Values("Content-Encoding"), ", ")); encoding {
	// Some clients give their character set here.
	case "", "identity", "utf-8", "utf8":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	default:
		c.Header("Accept-Encoding", "gzip")
		refusal := gateway.Refuse(gateway.Invalid, "waggle cannot unpack the Content-Encoding %.40q: use gzip, or none", encoding)
		return false, withStatus(http.StatusUnsupportedMediaType, refusal)
	}
}
