package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/models"
)

// startOfTime is the time of day at which every run begins.
const startOfTime models.Millis = 1_800_000_000_000

// clock runs what is planned, in the order of its times. It is also the only source of chance.
type clock struct {
	*rand.Rand
	now time.Duration
	// skew is how far the time of day is wrong.
	skew    time.Duration
	planned plans
	count   int
}

type plan struct {
	at    time.Duration
	order int
	do    func()
}

type plans []plan

func (p plans) Len() int      { return len(p) }
func (p plans) Swap(i, j int) { p[i], p[j] = p[j], p[i] }
func (p *plans) Push(x any)   { *p = append(*p, x.(plan)) }

func (p plans) Less(i, j int) bool {
	return p[i].at < p[j].at || p[i].at == p[j].at && p[i].order < p[j].order
}

func (p *plans) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}

func (c *clock) time() lane.Time { return lane.Time{Wall: c.wall(), Steady: c.now} }

func (c *clock) wall() models.Millis { return startOfTime.Add(c.now + c.skew) }

func (c *clock) after(d time.Duration, do func()) {
	c.count++
	heap.Push(&c.planned, plan{c.now + max(d, 0), c.count, do})
}

// runUntil lets up to so much time pass, and reports whether done came true. It asks done once a second.
func (c *clock) runUntil(most time.Duration, done func() bool) bool {
	for end := c.now + most; c.now < end && !done(); {
		c.run(min(time.Second, end-c.now))
	}
	return done()
}

func (c *clock) run(d time.Duration) {
	end := c.now + d
	for len(c.planned) > 0 && c.planned[0].at <= end {
		next := heap.Pop(&c.planned).(plan)
		c.now = next.at
		next.do()
	}
	c.now = end
}

func (c *clock) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.Int64N(int64(most-least)+1))
}

func (c *clock) chance(p float64) bool { return c.Float64() < p }

func pick[T any](c *clock, choices ...T) T { return choices[c.IntN(len(choices))] }
