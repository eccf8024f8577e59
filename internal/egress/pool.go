package egress

import (
	"net"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"
)

// limits bound what connections hold between requests.
type limits struct {
	// idleBytes is how much memory the idle connections may hold, over all origins.
	idleBytes int64
	idleTime  time.Duration
	// age is when a connection is retired, so that a change in the DNS is seen.
	age time.Duration
	// origins is how many origins may have a pool. fasthttp runs a goroutine for each pool, which
	// outlives the pool by up to idleTime, so newOriginsPerSecond limits how fast pools are created.
	origins, newOriginsPerSecond int
}

// The idle time is below the minute after which many load balancers forget a connection.
var defaultLimits = limits{idleBytes: 32 << 20, idleTime: 45 * time.Second, age: 3 * time.Minute, origins: 1024, newOriginsPerSecond: 25}

// pools has one of fasthttp's connection pools for each origin that was called
// lately. Those pools know nothing of each other, so the limits over all are kept here.
type pools struct {
	limits     limits
	byOrigin   *lru.Cache[origin, *pool]
	newOrigins *rate.Limiter
	idleBytes  atomic.Int64
	closed     atomic.Bool
}

type pool struct {
	fasthttp.HostClient
	dropped atomic.Bool
}

func newPools(l limits) *pools {
	// The only error is for a size below 1.
	byOrigin, _ := lru.NewWithEvict(l.origins, func(_ origin, p *pool) {
		p.dropped.Store(true)
		p.CloseIdleConnections()
	})
	return &pools{limits: l, byOrigin: byOrigin, newOrigins: rate.NewLimiter(rate.Limit(l.newOriginsPerSecond), l.origins)}
}

// lend gives use a connection to o: an idle one if there is one, and else one that
// use has to dial. Afterwards it keeps the connection if use says that it is fit for another request.
func (ps *pools) lend(o origin, use func(*conn) (reusable bool)) {
	p := ps.poolOf(o)
	for p != nil {
		lease, err := p.AcquireConn(0, false)
		if err != nil {
			break
		}
		c := lease.Conn().(*conn)
		c.endIdle()
		if c.connected() && (time.Since(lease.CreatedTime()) > ps.limits.age || !c.usable()) {
			p.CloseConn(lease)
			continue
		}
		if use(c) && !p.dropped.Load() && !ps.closed.Load() && ps.makeRoom(o) {
			c.beginIdle(&ps.idleBytes)
			p.ReleaseConn(lease)
		} else {
			p.CloseConn(lease)
		}
		return
	}
	// If there is no pool for the origin, the request uses a connection of its own and closes it afterwards.
	c := new(conn)
	use(c)
	_ = c.Close()
}

// poolOf returns the pool of an origin, and creates it if needed. It returns nil if new pools are being created too quickly.
func (ps *pools) poolOf(o origin) *pool {
	if known, ok := ps.byOrigin.Get(o); ok {
		return known
	}
	if !ps.newOrigins.Allow() {
		return nil
	}
	created := &pool{HostClient: fasthttp.HostClient{
		Addr: o.address(),
		// fasthttp's Dial takes no context, so it returns an unconnected conn, which the request then dials with its own context.
		Dial: func(string) (net.Conn, error) { return new(conn), nil },
		// The dispatcher limits the requests in flight.
		MaxConns:            1 << 30,
		MaxIdleConnDuration: ps.limits.idleTime,
		// Reusing the newest connection first lets the surplus ones from a burst stay idle until they are closed.
		ConnPoolStrategy: fasthttp.LIFO,
	}}
	if other, ok, _ := ps.byOrigin.PeekOrAdd(o, created); ok {
		return other
	}
	return created
}

// makeRoom reports whether one more connection to o may be idle. If too many
// are, it first closes those of the origins that were called longer ago than o.
func (ps *pools) makeRoom(o origin) bool {
	for range ps.limits.origins {
		if ps.idleBytes.Load() < ps.limits.idleBytes {
			return true
		}
		oldest, p, ok := ps.byOrigin.GetOldest()
		if !ok || oldest == o {
			return false
		}
		p.CloseIdleConnections()
		// Get marks the origin as recently used, so that the next round picks another one.
		ps.byOrigin.Get(oldest)
	}
	return false
}

func (ps *pools) close() {
	ps.closed.Store(true)
	ps.byOrigin.Purge()
}
