package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/models"
)

// The verdicts lost, doubled, changed, stray and reordered are those of e2e/faults. Here they also
// allow for what users do: a replay is one more arrival, and a skip or an erasure one less.

// maxStepsPerSecond is far beyond what any run needs, unless a lane goes round in circles.
const maxStepsPerSecond = 300_000

// ledger is what a receiver is owed, from what publishers and users did. None of it comes from a lane.
type ledger struct {
	events map[int64]*account
	// first has the events of each id's first send.
	first map[models.ID][]int64
	// ordered is set while the webhook has been Ordered all along, and newest is the latest event that it processed.
	ordered bool
	newest  int64
	// silentFrom is since when the webhook is paused or deleted, or 0.
	silentFrom time.Duration
	// excused are the direct sends that were cancelled.
	excused map[models.ID]bool
}

// account is one event's, for one receiver.
type account struct {
	// It must be processed at least owed times, and at most allowed times.
	owed, allowed, processed int
	// skippedAt is when it was skipped, or 0 once someone has named it again. trimmed stays set.
	skippedAt time.Duration
	trimmed   bool
	// named is set if a user has asked for it out of order.
	named bool
}

func newLedger() ledger {
	return ledger{events: map[int64]*account{}, first: map[models.ID][]int64{}, excused: map[models.ID]bool{}}
}

func (l *ledger) of(seq int64) *account {
	if l.events[seq] == nil {
		l.events[seq] = &account{}
	}
	return l.events[seq]
}

func (l *ledger) owe(seq int64) {
	l.of(seq).owed++
	l.of(seq).allowed++
}

// name notes that a user has asked for some events.
func (l *ledger) name(seqs []int64) {
	for _, seq := range seqs {
		l.of(seq).named = true
		l.of(seq).skippedAt = 0
	}
}

func (l *ledger) excuse(seq int64) { l.of(seq).owed = min(l.of(seq).owed, l.of(seq).processed) }

// obeyed reports whether a change at a time must have reached the node that sends a request.
func (h *hook) obeyed(changedAt time.Duration, a arrival) bool {
	return changedAt != 0 && !a.overlaps && h.now > changedAt+maxLag+10*time.Millisecond
}

func (h *hook) checkArrival(a arrival) {
	id := a.Delivery.ID
	if h.obeyed(h.silentFrom, a) {
		h.fail("unwanted", "%x got %s while it was paused or deleted", h.id, short(id))
	}
	if !slices.IsSorted(a.seqs) {
		h.fail("reordered", "%s has the events %v", short(id), a.seqs)
	}
	first, repeat := h.first[id]
	if !repeat {
		h.first[id] = a.seqs
		first = a.seqs
	}
	for _, seq := range a.seqs {
		switch e := h.of(seq); {
		case e.allowed == 0:
			h.fail("stray", "%x got the event %d", h.id, seq)
		case h.obeyed(e.skippedAt, a):
			h.fail("unwanted", "%x got the event %d, which was skipped", h.id, seq)
		case !slices.Contains(first, seq) && !e.trimmed:
			h.fail("changed", "%s had %v, and now has %v", short(id), first, a.seqs)
		}
	}
	for _, seq := range first {
		if !slices.Contains(a.seqs, seq) && !h.of(seq).trimmed {
			h.fail("changed", "%s had %v, and now has %v", short(id), first, a.seqs)
		}
	}
}

func (h *hook) checkProcessing(a arrival) {
	for _, seq := range a.seqs {
		e := h.of(seq)
		e.processed++
		if e.processed > e.allowed {
			h.fail("doubled", "%x processed the event %d for time number %d, as %s", h.id, seq, e.processed, short(a.Delivery.ID))
		}
		// A node that has lost its lease may still send what has been given up or skipped since.
		if !h.ordered || e.named || a.overlaps {
			continue
		}
		if seq < h.newest {
			h.fail("reordered", "%x processed the event %d after %d", h.id, seq, h.newest)
		}
		h.newest = seq
	}
}

// checkStart holds a lane to its webhook's limits.
func (w *world) checkStart(r *runner, request *lane.Request) {
	if hook := request.Webhook; hook != nil && (r.inFlight > hook.MaxConcurrency || hook.Ordered && r.inFlight > 1) {
		w.fail("rude", "%x has %d requests in flight", r.id, r.inFlight)
	}
	until := r.quietUntil[w.urlOf(request)]
	if w.now < until && w.steppedAt < until-time.Hour {
		w.fail("rude", "%x sends %v before the end of a Retry-After", r.id, until-w.now)
	}
}

func (w *world) checkBudget(b *budget.Budget) {
	if requests, _ := b.Used(); requests > w.limits.First+w.limits.Prompt+w.limits.Common+w.limits.Floor {
		w.fail("overdrawn", "requests hold %d bytes", requests)
	}
}

func (w *world) countStep() {
	if second := w.now.Truncate(time.Second); second != w.second {
		w.second = second
		w.steps = 0
	}
	w.steps++
	if w.steps > maxStepsPerSecond {
		w.fail("spinning", "the lanes took %d steps in a second", w.steps)
	}
}

// unfinished returns a lane that still has work, or 0.
func (w *world) unfinished() models.LaneID {
	for _, h := range w.hooks {
		state := w.fake.state(h.id)
		if state == nil {
			continue
		}
		if state.DueAt != 0 {
			return h.id
		}
		for _, c := range state.Cursors() {
			if w.fake.waiting(c, w.fake.log(h.id.Account()).head()) > 0 {
				return h.id
			}
		}
	}
	return 0
}

// requireIdle is the check of progress: with nothing in their way, the lanes must finish by themselves.
func (w *world) requireIdle(within time.Duration) {
	if !w.runUntil(within, func() bool { return w.unfinished() == 0 }) {
		l := w.fake.lanes[w.unfinished()]
		w.fail("stuck", "%x has work left at %d: %+v, and first in its queue %+v", l.ID, w.wall(), l.Lane, w.fake.queue(models.QueueQuery{Lane: l.ID, Limit: 2}))
	}
}

func (h *hook) requireAll() {
	for _, seq := range slices.Sorted(maps.Keys(h.events)) {
		if e := h.events[seq]; e.processed < e.owed {
			h.fail("lost", "%x processed the event %d %d times, and not %d", h.id, seq, e.processed, e.owed)
		}
	}
	for id := range h.sends {
		if !h.seen[id] && !h.excused[id] {
			h.fail("lost", "the direct send %s never arrived", short(id))
		}
	}
}

// requireNothingHeld checks that the living nodes have given back all memory, and that stopped lanes have ended.
func (w *world) requireNothingHeld() {
	for _, n := range w.nodes {
		if n.dead {
			continue
		}
		if requests, records := n.budget.Used(); requests != 0 || records != 0 {
			w.fail("leaked", "the idle node %d holds %d bytes for requests and %d for records", n.number, requests, records)
		}
		for _, r := range n.inOrder() {
			if n.stopped && !r.last.Finished {
				w.fail("stuck", "the lane %x of the stopped node %d has not finished", r.id, n.number)
			}
		}
	}
}
