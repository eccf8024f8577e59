package handlers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

const (
	// A body up to freeBodyBytes costs no more than its connection. Larger ones
	// reserve memory, in two pools, so that slow uploads of the largest cannot
	// hold up the rest. Handling a body takes about three times its size.
	freeBodyBytes   = 16 << 10
	mediumPoolBytes = 16 << 20
	largePoolBytes  = 3 * api.MaxPublishBytes
	// roomWait is how long a call waits for its reservation.
	roomWait = 5 * time.Second
)

type bodies struct {
	medium, large *semaphore.Weighted
	// buffers has those of up to api.MaxBodyBytes.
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

// body reads the request's body, up to a limit. The bytes are good until the call is answered.
func (c *call) body(limit int64) ([]byte, error) {
	// One of unknown length is read in steps, and reserves only as it grows.
	steps := []int64{freeBodyBytes, min(api.MaxBodyBytes, limit), limit}
	body, _ := c.bodies.buffers.Get().(*bytes.Buffer)
	body.Reset()
	c.buffer = body
	if length := c.Request.ContentLength; length > limit {
		steps = nil
	} else if length >= 0 {
		// Its start is read first, so that a caller who only trickles reserves nothing.
		steps = []int64{min(length, freeBodyBytes), length}
	}
	for _, step := range steps {
		if err := c.reserve(step); err != nil {
			return nil, err
		}
		if c.Request.ContentLength >= 0 {
			body.Grow(int(step) - body.Len() + bytes.MinRead)
		}
		if _, err := body.ReadFrom(io.LimitReader(c.upload(step), step+1-int64(body.Len()))); err != nil {
			return nil, gateway.Refuse(gateway.Invalid, "the body did not arrive whole and in time: send it again")
		}
		if int64(body.Len()) <= step {
			return body.Bytes(), nil
		}
	}
	return nil, gateway.Refuse(gateway.TooLarge, "the body is larger than the limit of %s for this call", sizeName(limit))
}

func sizeName(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%.3g MiB", float64(bytes)/(1<<20))
}

func (c *call) reserve(bytes int64) error {
	if bytes <= freeBodyBytes {
		return nil
	}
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
	return withDecoded(c, api.MaxBodyBytes, api.Decode[T], then)
}

func withDecoded[T any](c *call, limit int64, decode func([]byte, *T) error, then func(T) error) error {
	body, err := c.body(limit)
	if err != nil {
		return err
	}
	var request T
	if err := decode(body, &request); err != nil {
		return undecodable(err)
	}
	return then(request)
}

func undecodable(err error) error {
	if errors.Is(err, api.ErrTooManyEvents) {
		return gateway.Refuse(gateway.TooLarge, "%s", err)
	}
	return gateway.Refuse(gateway.Invalid, "%s", err)
}
