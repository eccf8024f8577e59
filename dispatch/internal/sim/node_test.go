package sim

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/models"
)

var errDatabase = errors.New("the database failed")

// node does for its lanes what the package dispatch does, in the world's time and with its faults.
type node struct {
	*world
	number  int
	config  lane.Config
	budget  *budget.Budget
	shares  map[int64]*budget.Account
	runners map[models.LaneID]*runner
	// heads and erasures are by account, and lag the store.
	heads, erasures map[int64]int64

	dead, stopped bool
	// leaseLost is set once another node has taken over without this one's consent.
	leaseLost   bool
	frozenUntil time.Duration
}

type runner struct {
	node     *node
	id       models.LaneID
	lane     *lane.Lane
	inbox    []lane.Input
	planned  bool
	wakeAt   time.Duration
	changes  int
	inFlight int
	last     lane.Effects
	stopped  bool
	// quietUntil is, for each URL, when the Retry-After ends that this lane was told.
	quietUntil map[string]time.Duration
	// repairsRead is the count of repairs in the state that was read last, and repairsAtSend that count at the last request.
	repairsRead, repairsAtSend int64
}

// startNode gives all lanes to a new node.
func (w *world) startNode() {
	n := &node{
		world: w, number: len(w.nodes), budget: budget.New(w.limits), shares: map[int64]*budget.Account{},
		runners: map[models.LaneID]*runner{}, heads: map[int64]int64{}, erasures: map[int64]int64{},
	}
	ids := &models.IDSource{}
	n.config = lane.Config{Schedule: w.schedule, Timeout: timeout, Random: w.Int64N, NewID: func() models.ID { return w.newID(ids) }}
	w.nodes = append(w.nodes, n)
	w.owner = n
	for account := range int64(len(w.fake.logs)) {
		n.hearOfLog(account + 1)
	}
	for _, id := range slices.Sorted(maps.Keys(w.fake.lanes)) {
		n.hearOfChange(id)
	}
}

func (w *world) newID(ids *models.IDSource) models.ID {
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], w.Uint64())
	return ids.Next(w.wall(), random)
}

// later plans something that happens inside the node, and so not while it is frozen or once it is dead.
func (n *node) later(d time.Duration, do func()) {
	n.after(d, func() {
		switch {
		case n.dead:
		case n.now < n.frozenUntil:
			n.later(n.frozenUntil-n.now, do)
		default:
			do()
		}
	})
}

func (n *node) inOrder() (runners []*runner) {
	for _, id := range slices.Sorted(maps.Keys(n.runners)) {
		runners = append(runners, n.runners[id])
	}
	return runners
}

func (n *node) hearOfLog(account int64) {
	n.heads[account] = n.fake.log(account).head()
	n.erasures[account] = n.fake.log(account).erasures
	for _, r := range n.inOrder() {
		if r.id.Account() == account && r.last.Listening {
			r.post(lane.Tick{})
		}
	}
}

func (n *node) hearOfChange(id models.LaneID) {
	switch r := n.runners[id]; {
	case n.stopped:
	case r != nil:
		r.changes++
		r.post(lane.Changed{})
	default:
		if n.shares[id.Account()] == nil {
			n.shares[id.Account()] = &budget.Account{}
		}
		r = &runner{node: n, id: id, quietUntil: map[string]time.Duration{}}
		r.lane = lane.New(id, &n.config, n.budget.Share(n.shares[id.Account()], func() { r.post(lane.Tick{}) }))
		n.runners[id] = r
		r.post(lane.Tick{})
	}
}

func (n *node) stop(handOver bool) {
	n.stopped = true
	for _, r := range n.inOrder() {
		r.stopped = true
		r.post(lane.Stopped{HandOver: handOver})
	}
}

func (r *runner) post(input lane.Input) {
	r.inbox = append(r.inbox, input)
	if !r.planned {
		r.planned = true
		r.node.later(r.node.between(time.Microsecond, 100*time.Microsecond), r.step)
	}
}

func (r *runner) step() {
	n := r.node
	inputs := append([]lane.Input{lane.Appended{Head: n.heads[r.id.Account()]}}, r.inbox...)
	r.inbox = nil
	r.planned = false
	n.countStep()
	for _, input := range inputs {
		if answered, ok := input.(lane.Answered); ok {
			r.noteAnswer(answered)
		}
		if loaded, ok := input.(lane.Loaded); ok && loaded.State != nil {
			r.noteState(loaded.State)
		}
	}
	r.last = *r.lane.Step(n.time(), inputs...)
	n.checkBudget(n.budget)

	for _, request := range r.last.Send {
		r.repairsAtSend = r.repairsRead
		r.send(request)
	}
	if r.last.Commit != nil {
		r.commit(r.last.Commit)
	}
	if r.last.Read != nil {
		r.read(*r.last.Read)
	}
	if at := r.last.WakeAt; at != 0 && (r.wakeAt <= n.now || at < r.wakeAt) {
		r.wakeAt = at
		n.later(at-n.now, func() {
			if r.wakeAt == at {
				r.post(lane.Tick{})
			}
		})
	}
	if (r.last.Idle || r.last.Gone) && n.runners[r.id] == r {
		delete(n.runners, r.id)
		r.post(lane.Stopped{})
	}
}

func (r *runner) noteAnswer(a lane.Answered) {
	r.inFlight--
	if a.Answer.RetryAfter > 0 {
		r.quietUntil[r.node.urlOf(a.Request)] = r.node.now + a.Answer.RetryAfter
	}
}

// noteState lets a repair end a Retry-After.
func (r *runner) noteState(state *models.LaneState) {
	r.repairsRead = state.Repairs
	if r.repairsRead != r.repairsAtSend {
		clear(r.quietUntil)
	}
}

func (r *runner) read(read lane.Read) {
	n := r.node
	erasures := n.erasures[r.id.Account()]
	n.later(n.databaseTime(), func() {
		var loaded lane.Loaded
		switch {
		case n.faultChance(n.readFaults):
			loaded.Err = errDatabase
		case read.Scan != nil:
			loaded.Scanned = n.scan(read.Scan)
			loaded.Scanned.Erasures = erasures
		case read.Queue != nil:
			loaded.Deliveries = n.store.queue(*read.Queue)
		default:
			loaded.State = n.store.state(r.id)
		}
		n.later(n.databaseTime(), func() { r.post(loaded) })
	})
}

func (w *world) scan(scan *lane.Scan) (found lane.Scanned) {
	events := w.fake.log(scan.Cursor.LaneID.Account()).events
	upTo := scan.UpTo
	if w.readFaults > 0 && w.chance(0.2) {
		// A real scan ends with its page.
		upTo = min(upTo, scan.Cursor.Position+1+w.Int64N(20))
	}
	for found.UpTo = scan.Cursor.Position; found.UpTo < upTo && len(found.Entries) < scan.Limit; found.UpTo++ {
		if e := &events[found.UpTo]; scan.Cursor.Wants(e) {
			found.Entries = append(found.Entries, lane.Entry{Seq: e.Seq, CreatedAt: e.CreatedAt, Size: e.Size})
		} else {
			found.Refused = w.filtersAreConditions
		}
	}
	return found
}

// commit plans the store's part in the world's time, since a write that has left a node does not die with it.
func (r *runner) commit(progress *models.Progress) {
	n := r.node
	p := *progress
	apply := func() error {
		err := n.store.record(&p)
		n.trace("node %d stores for %x: %s → %v", n.number, p.Lane, describe{&p}, err)
		n.announce(n)
		return err
	}
	answer := func(err error) { n.later(n.databaseTime(), func() { r.post(lane.Committed{Err: err}) }) }
	n.after(n.databaseTime(), func() {
		if !n.faultChance(n.commitFaults) {
			answer(apply())
			return
		}
		answer(errDatabase)
		if n.chance(0.7) {
			// The answer is lost, or the commit arrives late.
			n.after(pick(n.clock, 0, n.between(0, 1500*time.Millisecond)), func() { _ = apply() })
		}
	})
}

func (r *runner) send(request *lane.Request) {
	n := r.node
	r.inFlight++
	n.checkStart(r, request)
	changes := r.changes
	// Reading the contents takes a moment.
	n.later(n.between(0, 200*time.Microsecond), func() {
		seqs := n.unerased(&request.Delivery)
		answer := func(a lane.Answer) {
			answered := lane.Answered{Request: request, Answer: a}
			// A database that has faults is sometimes crowded too.
			if n.readFaults > 0 && n.chance(0.2) {
				answered.Linger = n.between(0, time.Second)
			}
			n.later(0, func() { r.post(answered) })
		}
		switch {
		case n.leaseLost && n.chance(0.9) || n.faultChance(n.readFaults):
			answer(lane.Answer{Held: lane.InTrouble})
		case r.stopped || !r.id.Direct() && r.changes != changes:
			answer(lane.Answer{Held: lane.Overtaken})
		case len(seqs) == 0 && !r.id.Direct():
			answer(lane.Answer{Held: lane.AllErased})
		default:
			n.hookOf(r.id).receive(arrival{Request: request, seqs: seqs, url: n.urlOf(request), overlaps: n.leaseLost}, answer)
		}
	})
}

func (w *world) unerased(d *models.Delivery) []int64 {
	events := w.fake.log(d.LaneID.Account()).events
	return slices.DeleteFunc(slices.Clone(d.Seqs), func(seq int64) bool { return events[seq-1].Erased() })
}

func (w *world) urlOf(request *lane.Request) string {
	if request.Webhook != nil {
		return request.Webhook.URI
	}
	return w.hookOf(request.Delivery.LaneID).sends[request.Delivery.ID]
}
