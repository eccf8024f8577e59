package sim

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/models"
)

// hook is a webhook or an origin with its receiver, which drops the ids that it has processed.
type hook struct {
	*world
	ledger
	id models.LaneID
	// mood answers before the receiver's own code does, unless it returns the zero reply.
	mood func(arrival) reply
	// bad has the answer to any request with such an event.
	bad   map[int64]reply
	takes time.Duration
	// sends has the URL of each direct send.
	sends map[models.ID]string
	seen  map[models.ID]bool
	// log has every request.
	log []logged
}

// arrival is a request as the receiver gets it.
type arrival struct {
	*lane.Request
	seqs []int64
	url  string
	// overlaps is set if its node has lost its lease.
	overlaps bool
}

type reply struct {
	// status is an HTTP status, or one of the two below.
	status     int
	retryAfter time.Duration
	// processes has the receiver do the work although it answers with an error.
	processes bool
}

const (
	refused = -1
	hangs   = -2
)

type logged struct {
	at     time.Duration
	id     models.ID
	seqs   []int64
	url    string
	status int
}

func newHook(w *world, id models.LaneID) *hook {
	return &hook{
		world: w, ledger: newLedger(), id: id, takes: 20 * time.Millisecond,
		bad: map[int64]reply{}, sends: map[models.ID]string{}, seen: map[models.ID]bool{},
	}
}

// always is the mood that gives one answer.
func always(status int) func(arrival) reply {
	return func(arrival) reply { return reply{status: status} }
}

func (h *hook) decide(a arrival) reply {
	if h.mood != nil {
		if r := h.mood(a); r != (reply{}) {
			return r
		}
	}
	if i := slices.IndexFunc(a.seqs, func(seq int64) bool { return h.bad[seq] != reply{} }); i >= 0 && !h.seen[a.Delivery.ID] {
		return h.bad[a.seqs[i]]
	}
	return reply{status: http.StatusOK}
}

func (h *hook) receive(a arrival, answer func(lane.Answer)) {
	id := a.Delivery.ID
	r := h.decide(a)
	h.trace("%x gets %s %v and answers %+v", h.id, short(id), a.seqs, r)
	h.log = append(h.log, logged{h.now, id, a.seqs, a.url, r.status})
	_, _ = fmt.Fprint(h.digest, h.now, id, r.status)
	h.checkArrival(a)
	if (r.status == http.StatusOK || r.processes) && !h.seen[id] {
		h.seen[id] = true
		h.checkProcessing(a)
	}

	result := lane.Answer{Took: h.between(h.takes*9/10, h.takes), RetryAfter: r.retryAfter, Unsent: r.status == refused, Erasures: h.fake.log(h.id.Account()).erasures}
	result.Attempt = models.Attempt{StartedAt: h.wall(), Status: max(r.status, 0)}
	if r.status == hangs {
		result.Took = timeout
	}
	if r.status != http.StatusOK {
		result.Attempt.Error = "it failed"
	}
	h.after(result.Took, func() { answer(result) })
}

// rejects has the receiver answer these events with a status.
func (h *hook) rejects(status int, seqs ...int64) {
	for _, seq := range seqs {
		h.bad[seq] = reply{status: status}
	}
}

// has reports whether all these events were processed.
func (h *hook) has(seqs ...int64) func() bool {
	return func() bool {
		return !slices.ContainsFunc(seqs, func(seq int64) bool { return h.of(seq).processed == 0 })
	}
}

// accepted returns the events of the requests that were answered with 200, in their order.
func (h *hook) accepted() (seqs []int64) {
	for _, request := range h.log {
		if request.status == http.StatusOK {
			seqs = append(seqs, request.seqs...)
		}
	}
	return seqs
}
