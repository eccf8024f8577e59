package sim

import (
	"flag"
	"net/http"
	"testing"
	"time"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

var (
	faultsFlag = flag.Int("faults", 8000, "go on with further seeds until there have been this many faults")
	seedFlag   = flag.Uint64("seed", 0, "run only this seed")
	fromFlag   = flag.Uint64("from", 1, "the first seed")
)

// A fault is a failed read or commit, a crash, a takeover, a jump of the clock, or a receiver that turns bad.
func TestRandomRuns(t *testing.T) {
	rig.SQLiteOnly(t)
	if *seedFlag != 0 {
		newWorld(t, *seedFlag).runRandomly(actionsPerRun)
		return
	}
	var runs, faults, requests int
	for ; faults < *faultsFlag; runs++ {
		w := newWorld(t, *fromFlag+uint64(runs))
		w.runRandomly(actionsPerRun)
		faults += w.faults
		for _, h := range w.hooks {
			requests += len(h.log)
		}
	}
	t.Logf("%d runs, %d faults, %d requests", runs, faults, requests)
}

func TestASeedRepeatsItsRun(t *testing.T) {
	rig.SQLiteOnly(t)
	digest := func(seed uint64) uint64 {
		w := newWorld(t, seed)
		w.runRandomly(actionsPerRun)
		return w.digest.Sum64()
	}
	for seed := range uint64(5) {
		first, again, other := digest(seed), digest(seed), digest(seed+100)
		if first != again || first == other {
			t.Errorf("the seed %d gave %x and then %x, and another %x", seed, first, again, other)
		}
	}
}

const actionsPerRun = 150

// runRandomly mixes all that can happen, heals everything, and then demands that all arrives.
func (w *world) runRandomly(actions int) {
	w.setUpRandomly()
	for range actions {
		w.actRandomly()
		w.run(pick(w.clock, 0, w.between(0, 5*time.Millisecond), w.between(0, 200*time.Millisecond), w.between(0, 3*time.Second), w.between(0, 20*time.Second)))
	}
	w.heal()
	// This is less than the hour by which the clock jumps.
	const patience = 25 * time.Minute
	w.requireIdle(patience)
	// A stopped node may still have a request in flight.
	w.run(2 * timeout)
	for _, h := range w.hooks {
		h.retryFailed()
	}
	w.requireIdle(patience)
	// Any later event would wake a lane that has missed one. So only events that are followed by silence can show such a stall.
	for range 5 {
		w.publishInQuickSuccession()
		w.requireIdle(patience)
	}
	w.run(2 * timeout)
	for _, h := range w.hooks {
		h.requireAll()
	}
	w.requireNothingHeld()
}

func (w *world) setUpRandomly() {
	w.schedule = pick(w.clock, nil, []time.Duration{time.Second, 2 * time.Second}, []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute})
	w.readFaults = pick(w.clock, 0, 0.002, 0.02)
	w.commitFaults = pick(w.clock, 0, 0.01, 0.05)
	w.filtersAreConditions = w.chance(0.5)
	w.lag = pick(w.clock, 0, 50*time.Millisecond, maxLag)
	if w.chance(0.3) {
		w.limits = budget.Limits{First: 300 << 10, Prompt: 300 << 10, Common: 300 << 10, Floor: 150 << 10, AccountFloor: 120 << 10, Records: 16 << 10}
	}
	for range 1 + w.IntN(2) {
		account := w.store.addAccount()
		for range 1 + w.IntN(2) {
			w.webhook(account, pick(w.clock, wire.Billbee, wire.Billbee, wire.Standard), w.randomPacing, func(hook *models.Webhook) { hook.Ordered = w.chance(0.3) })
		}
	}
	w.origin(1, "partner")
	w.startNode()
}

func (w *world) randomPacing(hook *models.Webhook) {
	hook.MaxBatchSize = pick(w.clock, 1, 4, 100)
	hook.MaxConcurrency = pick(w.clock, 1, 1, 3, 16)
	hook.BatchWindowMs = pick(w.clock, 0, 0, 500)
	hook.MaxPerSecond = pick(w.clock, 0, 0, 0, 20.0)
}

func (w *world) actRandomly() {
	h := pick(w.clock, w.hooks...)
	switch choice := w.IntN(100); {
	case choice < 40:
		h.publishRandomly()
	case choice < 58:
		h.changeMood()
	case choice < 68 && w.owner != nil:
		w.faults++
		pick(w.clock, func() { w.crash(w.between(0, 12*time.Second)) }, w.handOver, func() { w.freeze(w.between(11*time.Second, 40*time.Second)) })()
	case choice < 71 && w.skew == 0:
		w.faults++
		w.stepClock(pick(w.clock, time.Hour, -time.Hour))
		w.after(pick(w.clock, time.Second, 40*time.Second), func() { w.stepClock(0) })
	case choice < 82 || h.id.Direct():
		h.repairRandomly()
	case !w.fake.lanes[h.id].deleted:
		h.changeRandomly()
	}
}

func (h *hook) publishRandomly() {
	count := pick(h.clock, 1, 1, 3, 10, 40)
	if h.id.Direct() {
		for range count {
			h.send(pick(h.clock, "/a", "/a", "/b"))
		}
		return
	}
	names := make([]string, count)
	for i := range names {
		names[i] = pick(h.clock, "order.created", "order.updated", "article.created")
	}
	for _, seq := range h.publish(h.id.Account(), pick(h.clock, 100, 1000, 20_000), names...) {
		if h.chance(0.04) {
			h.bad[seq] = pick(h.clock, reply{status: 400}, reply{status: 422}, reply{status: 403}, reply{status: 500}, reply{status: 503, retryAfter: time.Second}, reply{status: hangs})
		}
	}
}

// publishInQuickSuccession publishes two events so close together that the second may come while a lane reads, stores or sends the first.
func (w *world) publishInQuickSuccession() {
	account := pick(w.clock, w.hooks...).id.Account()
	for range 2 {
		w.publish(account, 100, pick(w.clock, "order.created", "article.created"))
		w.run(w.between(0, 5*time.Millisecond))
	}
}

func (h *hook) changeMood() {
	h.takes = pick(h.clock, time.Millisecond, 20*time.Millisecond, 1500*time.Millisecond)
	h.mood = nil
	if h.chance(0.45) {
		return
	}
	h.faults++
	r := pick(h.clock,
		reply{status: refused}, reply{status: 503}, reply{status: 429}, reply{status: 410}, reply{status: 301},
		reply{status: 400}, reply{status: 403}, reply{status: 500}, reply{status: 413},
		reply{status: 429, retryAfter: time.Second}, reply{status: 503, retryAfter: 20 * time.Second},
		reply{status: hangs}, reply{status: hangs, processes: true}, reply{status: 502, processes: true}, reply{status: 504, processes: true},
	)
	share := pick(h.clock, 1, 1, 0.3)
	// Only this URL is throttled, so that the others can be seen to go on.
	url := pick(h.clock, "/a", "/b")
	h.mood = func(a arrival) reply {
		spared := r.status == http.StatusRequestEntityTooLarge && len(a.seqs) < 3 || h.id.Direct() && r.retryAfter > 0 && a.url != url
		if spared || !h.chance(share) {
			return reply{}
		}
		return r
	}
}

func (h *hook) repairRandomly() {
	all := h.deliveries(models.Pending, models.Failed, pick(h.clock, models.Pending, models.Cancelled, models.Delivered))
	switch choice := h.IntN(10); {
	case len(all) == 0:
	case choice < 4:
		h.retry(pick(h.clock, all...))
	case choice < 6:
		h.retryFailed()
	case choice < 9:
		h.split(pick(h.clock, all...))
	default:
		h.cancel()
	}
}

func (h *hook) changeRandomly() {
	head := h.fake.log(h.id.Account()).head()
	switch choice := h.IntN(100); {
	case choice < 30:
		h.setPaused(h.chance(0.3))
	case choice < 40:
		changed := *h.settings()
		h.randomPacing(&changed)
		changed.Ordered = changed.Ordered != h.chance(0.2)
		changed.Filters = pick(h.clock, filter.Set{"*"}, filter.Set{"*"}, filter.Set{"order.*"})
		h.update(func(w *models.Webhook) { copySettings(w, &changed) })
	case choice < 48:
		h.changeURL()
	case choice < 56:
		h.testSucceeds()
	case head == 0:
	case choice < 66:
		h.skip(pick(h.clock, 0, h.endOfCall(1+h.Int64N(head))))
	case choice < 82 && len(h.fake.lanes[h.id].replays) < 50:
		var seqs []int64
		for seq := 1 + h.Int64N(head); seq <= head && len(seqs) < 20; seq += 1 + h.Int64N(3) {
			seqs = append(seqs, seq)
		}
		h.replay(seqs)
	case choice < 98:
		h.erase(h.id.Account(), max(head-h.Int64N(30), 1))
	default:
		h.remove()
	}
}

func copySettings(to, from *models.Webhook) {
	to.MaxBatchSize = from.MaxBatchSize
	to.MaxConcurrency = from.MaxConcurrency
	to.BatchWindowMs = from.BatchWindowMs
	to.MaxPerSecond = from.MaxPerSecond
	to.Ordered = from.Ordered
	to.Filters = from.Filters
}

// endOfCall returns the last event that was published together with one. A skip goes by time, and so cannot part those.
func (h *hook) endOfCall(seq int64) int64 {
	events := h.fake.log(h.id.Account()).events
	for seq < int64(len(events)) && events[seq].CreatedAt == events[seq-1].CreatedAt {
		seq++
	}
	return seq
}

func (w *world) heal() {
	w.trace("all heals")
	w.readFaults = 0
	w.commitFaults = 0
	for _, h := range w.hooks {
		h.mood = nil
		h.takes = time.Millisecond
		clear(h.bad)
	}
	// The clock comes back, a node takes over, and the last 410 is stored.
	w.run(2 * time.Minute)
	for _, h := range w.hooks {
		if l := w.fake.lanes[h.id]; !h.id.Direct() && !l.deleted && l.webhook.Paused {
			h.setPaused(false)
		}
	}
	if w.owner == nil || w.skew != 0 {
		w.fail("unhealed", "a fault has outlasted the run")
	}
}
