package handlers

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// UploadFor lets the largest publish call arrive at 2 Mbit/s.
	UploadFor = 45 * time.Second
	// A body with a reservation must bring paceBytes within each paceFor, about
	// 100 kbit/s. Otherwise three stalled uploads would keep all large calls out.
	paceBytes = 64 << 10
	paceFor   = 5 * time.Second
)

// upload returns the request's body, for reading up to so many bytes of it.
func (c *call) upload(bytes int64) io.Reader {
	if bytes <= freeBodyBytes {
		return c.Request.Body
	}
	return &pacedBody{body: c.Request.Body, conn: http.NewResponseController(c.Writer), ends: time.Now().Add(UploadFor)}
}

type pacedBody struct {
	body io.Reader
	conn *http.ResponseController
	ends time.Time
	// owed is how many bytes must come before the deadline moves.
	owed int
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.owed <= 0 {
		b.owed = paceBytes
		// It fails only without a connection, and then there is nobody to wait for.
		_ = b.conn.SetReadDeadline(time.Now().Add(min(paceFor, time.Until(b.ends))))
	}
	n, err := b.body.Read(p)
	b.owed -= n
	if errors.Is(err, io.EOF) {
		// A deadline that passed later would cancel the call's context.
		_ = b.conn.SetReadDeadline(time.Time{})
	}
	return n, err
}
