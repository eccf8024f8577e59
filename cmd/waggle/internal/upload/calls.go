package upload

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/waggle/waggle/api"
)

const (
	// maxCallBytes keeps a call below 1 MiB, which is nginx's default limit for a body. A larger event is sent in a call of its own.
	maxCallBytes = 1_000_000
	// framingBytes bounds what an event's member names and its key add to a call.
	framingBytes = 120
)

// scanned is an event, or the error that ends the input.
type scanned struct {
	item
	err error
}

// scanAhead reads the input in a goroutine of its own, since a read from a pipe cannot be cancelled.
func scanAhead(ctx context.Context, s *scanner) <-chan scanned {
	results := make(chan scanned, 16)
	go func() {
		for {
			it, err := s.next()
			if !send(ctx, results, scanned{it, err}) || err != nil {
				return
			}
		}
	}()
	return results
}

// call is the events of one publish call. The last call of an input has an error,
// which is io.EOF if all is well.
type call struct {
	items []item
	bytes int
	err   error
}

func (c *call) add(next scanned) {
	if c.err = next.err; c.err == nil {
		c.items = append(c.items, next.item)
		c.bytes += sizeOf(next.event)
	}
}

func (c *call) hasRoomFor(next scanned) bool {
	if len(c.items) == 0 || errors.Is(next.err, io.EOF) {
		return true
	}
	return len(c.items) < api.MaxPublishEvents && c.bytes+sizeOf(next.event) <= maxCallBytes
}

func sizeOf(e api.NewEvent) int {
	return len(e.Account) + len(e.Event) + len(e.Module) + len(e.IdempotencyKey) + len(e.Data) + framingBytes
}

// group packs events into calls, and fills the next call while one is in flight. With
// a linger, a call that is not full is sent once its first event has waited that long.
func group(ctx context.Context, first scanned, rest <-chan scanned, linger time.Duration, calls chan<- call) {
	var open call
	var due <-chan time.Time
	flush := func() bool {
		full := open
		open, due = call{}, nil
		return send(ctx, calls, full)
	}
	for open.add(first); open.err == nil; {
		if due == nil && linger > 0 && len(open.items) > 0 {
			due = time.After(linger)
		}
		select {
		case next := <-rest:
			if !open.hasRoomFor(next) && !flush() {
				return
			}
			open.add(next)
		case <-due:
			if !flush() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
	flush()
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive[T any](ctx context.Context, from <-chan T) (T, error) {
	select {
	case value := <-from:
		return value, nil
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
