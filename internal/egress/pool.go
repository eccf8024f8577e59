package egress

import (
	"container/list"
	"sync"
	"time"
)

const (
	maxIdleConns = 8192
	// maxIdleTime is below the minute after which many load balancers forget a connection.
	maxIdleTime = 45 * time.Second
)

// pool keeps idle connections. It holds nothing for an origin that has none,
// and runs no timer while it is empty.
type pool struct {
	maxIdle time.Duration

	mu       sync.Mutex
	capacity int
	// byAge and each slice of byOrigin have the longest idle first.
	byAge    list.List
	byOrigin map[origin][]*conn
	sweeper  *time.Timer
}

func newPool(capacity int, maxIdle time.Duration) *pool {
	return &pool{capacity: capacity, maxIdle: maxIdle, byOrigin: map[origin][]*conn{}}
}

// take returns an open connection to o, or nil.
func (p *pool) take(o origin) *conn {
	for {
		c := p.takeNewest(o)
		if c == nil || c.usable() {
			return c
		}
		c.abort()
	}
}

// takeNewest lets the connections that a burst left over grow old and go.
func (p *pool) takeNewest(o origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.byOrigin[o]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	return p.remove(&conns[last], conns[:last])
}

// remove takes the connection in slot out, and leaves its origin the rest.
func (p *pool) remove(slot **conn, rest []*conn) *conn {
	c := *slot
	*slot = nil
	p.byAge.Remove(c.place)
	if len(rest) == 0 {
		delete(p.byOrigin, c.origin)
	} else {
		p.byOrigin[c.origin] = rest
	}
	return c
}

func (p *pool) put(c *conn) {
	p.update(func() {
		c.idleSince, c.place = time.Now(), p.byAge.PushBack(c)
		p.byOrigin[c.origin] = append(p.byOrigin[c.origin], c)
	})
}

func (p *pool) sweep() {
	p.update(func() { p.sweeper = nil })
}

// close leaves no room, so that connections that come back later are closed too.
func (p *pool) close() {
	p.update(func() {
		p.capacity = 0
		if p.sweeper != nil {
			p.sweeper.Stop()
		}
	})
}

// update makes a change, and then closes the connections that are too many or too old.
func (p *pool) update(change func()) {
	var surplus []*conn
	p.mu.Lock()
	change()
	for p.byAge.Len() > 0 {
		oldest := p.byAge.Front().Value.(*conn)
		if left := p.maxIdle - time.Since(oldest.idleSince); left > 0 && p.byAge.Len() <= p.capacity {
			if p.sweeper == nil {
				p.sweeper = time.AfterFunc(left, p.sweep)
			}
			break
		}
		conns := p.byOrigin[oldest.origin]
		surplus = append(surplus, p.remove(&conns[0], conns[1:]))
	}
	p.mu.Unlock()
	for _, c := range surplus {
		c.abort()
	}
}
