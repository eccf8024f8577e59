package sim

import (
	"flag"
	"fmt"
	"hash"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

var traceFlag = flag.Bool("trace", false, "print all that happens")

const (
	timeout = 30 * time.Second
	// maxLag is how long a node may take to hear of what another has changed.
	maxLag = time.Second
)

func defaultSchedule() []time.Duration {
	return []time.Duration{time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour}
}

// world is one run: a store, its nodes one after another, receivers and users.
type world struct {
	*clock
	t    testing.TB
	seed uint64
	fake *fakeStore
	// store is the fake, or a twin around it.
	store    store
	schedule []time.Duration
	limits   budget.Limits
	ids      models.IDSource

	nodes []*node
	// owner is the node that has the lanes, or nil between two.
	owner *node
	hooks []*hook
	byID  map[models.LaneID]*hook

	// readFaults and commitFaults are the shares of each that fail, and lag how late the owner hears of others' changes.
	readFaults, commitFaults float64
	lag                      time.Duration
	faults                   int
	// filtersAreConditions makes a scan report events that a filter leaves out as refused by a condition, which the store does not know.
	filtersAreConditions bool
	// steppedAt is when the time of day last jumped.
	steppedAt time.Duration

	// second and steps count the steps of the present second, and digest sums up all requests.
	second time.Duration
	steps  int
	digest hash.Hash64
}

func newWorld(t testing.TB, seed uint64) *world {
	w := &world{
		clock: &clock{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Second}, t: t, seed: seed, fake: newFakeStore(),
		schedule: defaultSchedule(), limits: budget.Default(), byID: map[models.LaneID]*hook{}, digest: fnv.New64a(), steppedAt: -time.Hour,
	}
	w.store = w.fake
	return w
}

// fail ends the run with a verdict.
func (w *world) fail(verdict, format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("seed %d, at %v: %s: %s", w.seed, w.now, verdict, fmt.Sprintf(format, args...))
}

func (w *world) trace(format string, args ...any) {
	if *traceFlag {
		fmt.Printf("%14v  %s\n", w.now, fmt.Sprintf(format, args...))
	}
}

func (w *world) databaseTime() time.Duration {
	return w.between(100*time.Microsecond, 2*time.Millisecond)
}

func (w *world) faultChance(p float64) bool {
	if p == 0 || !w.chance(p) {
		return false
	}
	w.faults++
	return true
}

// announce tells the nodes of the lanes that the store has changed. The one that made the change hears at once.
func (w *world) announce(by *node) {
	for _, id := range w.fake.announced {
		w.tell(by, func(n *node) { n.hearOfChange(id) })
	}
	w.fake.announced = nil
}

func (w *world) tell(by *node, hear func(*node)) {
	for _, n := range w.nodes {
		switch {
		case n.dead || n.stopped:
		case n == by:
			n.later(0, func() { hear(n) })
		default:
			n.later(w.between(0, w.lag), func() { hear(n) })
		}
	}
}

func (w *world) hookOf(id models.LaneID) *hook { return w.byID[id] }

func (w *world) addHook(id models.LaneID) *hook {
	h := newHook(w, id)
	w.hooks = append(w.hooks, h)
	w.byID[id] = h
	return h
}

// webhook registers one with a format's defaults, and then the changes.
func (w *world) webhook(account int64, format string, changes ...func(*models.Webhook)) *hook {
	known, _ := wire.Lookup(format)
	settings := models.Webhook{
		ID: fmt.Sprint(len(w.hooks)), Format: format, MaxBatchSize: 100, MaxConcurrency: known.Concurrency, Filters: filter.Set{filter.All},
		Target: models.Target{URI: "https://shop.example/0", Secret: "secret"},
	}
	for _, change := range changes {
		change(&settings)
	}
	h := w.addHook(w.store.addWebhook(account, settings))
	h.ordered = settings.Ordered
	w.announce(nil)
	return h
}

// publish appends events of a size in one call, and returns their positions.
func (w *world) publish(account int64, size int, names ...string) []int64 {
	events := make([]models.Event, len(names))
	seqs := make([]int64, len(names))
	for i, name := range names {
		seqs[i] = w.fake.log(account).head() + 1 + int64(i)
		events[i] = models.Event{Name: name, Size: size, CreatedAt: w.wall()}
	}
	w.store.publish(account, events)
	for _, h := range w.hooks {
		if l := w.fake.lanes[h.id]; h.id.Account() == account && !h.id.Direct() && !l.deleted {
			for i, name := range names {
				if l.webhook.Filters.Match(name) {
					h.owe(seqs[i])
				}
			}
		}
	}
	w.tell(nil, func(n *node) { n.hearOfLog(account) })
	return seqs
}

// origin returns the receiver of an account's direct sends to one origin.
func (w *world) origin(account int64, name string) *hook {
	id := models.DirectLane(account, name)
	if w.byID[id] == nil {
		w.addHook(id)
	}
	return w.byID[id]
}

func (h *hook) send(url string) {
	d := models.NewDelivery(h.newID(&h.ids), h.id, nil, 100)
	h.sends[d.ID] = url
	h.store.addSend(d, url)
	h.announce(nil)
}

func (w *world) stepClock(skew time.Duration) {
	w.trace("the clock is off by %v", skew)
	w.skew = skew
	w.steppedAt = w.now
}

func (w *world) crash(downFor time.Duration) {
	w.trace("node %d crashes", w.owner.number)
	w.owner.dead = true
	w.owner = nil
	w.after(downFor, w.startNode)
}

// handOver stops the owner in good order. The next node starts once all lanes are released, or after 3 s.
func (w *world) handOver() {
	n := w.owner
	w.trace("node %d hands over", n.number)
	w.owner = nil
	n.stop(true)
	giveUpAt := w.now + 3*time.Second
	var look func()
	look = func() {
		for _, r := range n.inOrder() {
			if !r.last.Released && w.now < giveUpAt {
				w.after(50*time.Millisecond, look)
				return
			}
		}
		w.startNode()
	}
	w.after(time.Millisecond, look)
}

// freeze stops the owner past its lease. When it wakes, it goes on for a moment beside the next.
func (w *world) freeze(d time.Duration) {
	n := w.owner
	w.trace("node %d freezes for %v", n.number, d)
	w.owner = nil
	n.frozenUntil = w.now + d
	w.after(10*time.Second, func() {
		n.leaseLost = true
		w.startNode()
	})
	n.later(d+w.between(0, 300*time.Millisecond), func() { n.stop(false) })
}

// describe puts a Progress into a line of the trace.
type describe struct{ *models.Progress }

func (p describe) String() string {
	var parts []string
	if p.Formed != nil {
		for _, d := range p.Formed.Deliveries {
			parts = append(parts, fmt.Sprintf("forms %s %v", short(d.ID), d.Seqs))
		}
	}
	for _, c := range p.Claims {
		parts = append(parts, "claims "+short(c.ID))
	}
	for _, r := range p.Releases {
		parts = append(parts, "releases "+short(r.ID))
	}
	for _, r := range p.Results {
		d := r.Delivery
		parts = append(parts, fmt.Sprintf("%s is in state %d, due %d, split %t, doubtful %t", short(d.ID), d.State, d.DueAt, r.Split, d.Doubtful))
	}
	if p.Health != nil {
		parts = append(parts, fmt.Sprintf("outage %t %s", p.Health.Outage, p.Health.Learnt))
	}
	return fmt.Sprintf("%s; revives %v, pause %t, leaving %t, clock %d", strings.Join(parts, "; "), p.Revivals, p.Pause, p.Leaving, p.AttemptedAfter)
}

func short(id models.ID) string { return id.String()[24:] }
