package handlers

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

const (
	// A body of up to freeBodyBytes needs no reservation, since it costs no more than its connection. Larger ones reserve memory from one of
	// two pools, so that slow uploads of the largest cannot hold up the rest. Handling a body takes about three times its size.
	freeBodyBytes   = 16 << 10
	mediumPoolBytes = 16 << 20
	largePoolBytes  = 3 * api.MaxPublishBytes
	// roomWait is how long a call waits for its reservation.
	roomWait = 5 * time.Second
)

type bodies struct {
	medium, large *semaphore.Weighted
	// buffers holds reusable buffers of up to api.MaxBodyBytes.
	buffers *sync.Pool
}

type reservation struct {
	pool  *semaphore.Weighted
	bytes int64
}

func newBodies() bodies {
	return bodies{
		medium: semaphore.NewWeighted(mediumPoolBytes), large: semaphore.NewWeighted(largePoolBytes),
		buffers: &sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}
}

// body reads the request's body and unpacks it. The limit holds before and after
// unpacking. The bytes are good until the call is answered.
func (c *call) body(limit int64) ([]byte, error) {
	gzipped, err := c.isGzipped()
	if err != nil {
		return nil, err
	}
	length := c.Request.ContentLength
	if length > limit {
		return nil, refuseSize(limit)
	}
	sent := &upload{body: c.Request.Body, conn: http.NewResponseController(c.Writer)}
	var content io.Reader = sent
	if gzipped && length != 0 {
		length = -1
		sent.body = http.MaxBytesReader(nil, c.Request.Body, limit)
		if content, err = gzip.NewReader(sent); err != nil {
			return nil, sent.explain(errNotGzip)
		}
	}

	c.buffer, _ = c.bodies.buffers.Get().(*bytes.Buffer)
	c.buffer.Reset()
	for _, step := range readingSteps(length, limit) {
		if step > freeBodyBytes {
			if err := c.reserve(step); err != nil {
				return nil, err
			}
			sent.keepPace()
		}
		if length >= 0 {
			c.buffer.Grow(int(step) - c.buffer.Len() + bytes.MinRead)
		}
		// One byte more than the step tells whether the body goes on.
		if _, err := c.buffer.ReadFrom(io.LimitReader(content, step+1-int64(c.buffer.Len()))); err != nil {
			return nil, sent.explain(err)
		}
		if int64(c.buffer.Len()) <= step {
			return c.buffer.Bytes(), nil
		}
	}
	return nil, refuseSize(limit)
}

// readingSteps returns the growing sizes up to which a body is read. The first step needs no reservation, so a caller who only trickles data
// reserves nothing. If the length is unknown (-1), more memory is reserved only as the body grows.
func readingSteps(length, limit int64) []int64 {
	if length < 0 {
		return []int64{min(freeBodyBytes, limit), min(api.MaxBodyBytes, limit), limit}
	}
	return []int64{min(freeBodyBytes, length), length}
}

func refuseSize(limit int64) error {
	return gateway.Refuse(gateway.TooLarge, "the body is larger than the limit of %s for this call", sizeName(limit))
}

func sizeName(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%.3g MiB", float64(bytes)/(1<<20))
}

func (c *call) reserve(bytes int64) error {
	pool := c.bodies.medium
	if bytes > api.MaxBodyBytes {
		pool = c.bodies.large
	}
	if !pool.TryAcquire(bytes) {
		ctx, cancel := context.WithTimeout(c.ctx, roomWait)
		defer cancel()
		if pool.Acquire(ctx, bytes) != nil {
			return &gateway.Error{Kind: gateway.Unavailable, RetryAfter: time.Second, Message: "this node is busy with other large calls, and nothing was stored: repeat the call"}
		}
	}
	c.reserved = append(c.reserved, reservation{pool, bytes})
	return nil
}

func (c *call) releaseBody() {
	if c.buffer != nil && c.buffer.Cap() <= api.MaxBodyBytes {
		c.bodies.buffers.Put(c.buffer)
	}
	for _, r := range c.reserved {
		r.pool.Release(r.bytes)
	}
}

// withBody reads a request of the usual size, and hands it to then.
func withBody[T any](c *call, then func(T) error) error {
	return withBodyUpTo(c, api.MaxBodyBytes, then)
}

func withBodyUpTo[T any](c *call, limit int64, then func(T) error) error {
	body, err := c.body(limit)
	if err != nil {
		return err
	}
	var request T
	if err := api.Decode(body, &request); err != nil {
		return undecodable(err)
	}
	return then(request)
}

// withEdited is withBody for a PUT that also takes the answer of its GET. nameOf returns the name in such an answer, which must be the path's.
func withEdited[Answer, T any](c *call, nameOf func(Answer) string, then func(T) error) error {
	body, err := c.body(api.MaxBodyBytes)
	if err != nil {
		return err
	}
	var request T
	sentBack, err := api.DecodeEdited[Answer](body, &request)
	if err != nil {
		return undecodable(err)
	}
	if name := nameOf(sentBack); name != "" && !strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(c.nameAsTyped())) {
		return gateway.Refuse(gateway.Invalid, "the body names %.80q, but the path names %.80q: a PUT cannot rename, so make them equal or leave the name out of the body", name, c.nameAsTyped())
	}
	return then(request)
}

func undecodable(err error) error {
	if errors.Is(err, api.ErrTooManyEvents) {
		return gateway.Refuse(gateway.TooLarge, "%s", err)
	}
	return gateway.Refuse(gateway.Invalid, "%s", err)
}
