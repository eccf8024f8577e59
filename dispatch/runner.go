package dispatch

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// runner steps one lane and carries out its effects. Others post inputs to it, and it has
// a goroutine only while there are some, so an idle lane costs memory and nothing else.
type runner struct {
	dispatcher *Dispatcher
	account    *account
	id         models.LaneID

	// revision is the revision of the lane's state as it was last read. changes counts the changes that were announced to the runner.
	revision, changes atomic.Int64
	// interest is the webhook's filters while the lane waits for new events, and else nil.
	interest atomic.Pointer[filter.Set]
	// target is the webhook as it was last read. Before the first read, and in a lane of direct sends, it is the dispatcher's directTarget.
	target atomic.Pointer[target]
	// failing is set from a failed attempt until a success, so that only the first is logged.
	failing atomic.Bool
	// failingSince and damaged are as they were last read or written, for the gauges.
	failingSince atomic.Int64
	damaged      atomic.Bool
	// waitsFor is the head at which the runner's batch is full while it is in the waiting room, and else 0.
	waitsFor atomic.Int64
	// stopping is set once the runner has been removed from its account's runners.
	stopping atomic.Pointer[stopping]

	mailbox sync.Mutex
	inbox   []lane.Input
	poked   bool
	running bool

	// The rest belongs to the goroutine that drains the mailbox.
	lane        *lane.Lane
	inputs      []lane.Input
	seenChanges int64
	seenHead    int64
	inOutage    bool
	timer       *time.Timer
	// timerAt is the steady time at which the timer fires or has fired.
	timerAt time.Duration
	// holding is set while the lane does not hear of the events after seenHead.
	holding bool
}

// stopping has the callbacks of a stopped lane: released for when another node may take it, and finished for when it has no work left. Each
// takes effect only once.
type stopping struct{ released, finished func() }

// start adds a lane to an account whose mu is held. Without a state, the lane reads its own.
func (d *Dispatcher) start(a *account, id models.LaneID, state *models.LaneState) {
	r := &runner{dispatcher: d, account: a, id: id}
	r.target.Store(d.directTarget)
	a.runners[id] = r
	share := d.budget.Share(&a.budget, r.wake)
	if state == nil {
		r.lane = lane.New(id, &d.laneConfig, share)
		r.wake()
		return
	}
	r.lane = lane.NewLoading(id, &d.laneConfig, share)
	r.post(r.stateLoaded(state))
}

// stop ends a lane. Its account's mu is held.
func (r *runner) stop(handOver bool, released *sync.WaitGroup) {
	delete(r.account.runners, r.id)
	r.dispatcher.leaving.Add(1)
	released.Add(1)
	r.stopping.Store(&stopping{released: sync.OnceFunc(released.Done), finished: sync.OnceFunc(r.dispatcher.leaving.Done)})
	r.post(lane.Stopped{HandOver: handOver})
}

// wake has the lane take a step.
func (r *runner) wake() { r.post(nil) }

func (r *runner) post(input lane.Input) {
	if r.enqueue(input) {
		go r.drain()
	}
}

// finish is like post, but drains the mailbox on the caller's goroutine. It is for callers that have nothing else to do.
func (r *runner) finish(input lane.Input) {
	if r.enqueue(input) {
		r.drain()
	}
}

// enqueue adds an input, unless it is nil, and asks for a step. It returns true if the runner was idle, and the caller must then have drain
// run.
func (r *runner) enqueue(input lane.Input) bool {
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	if input != nil {
		r.inbox = append(r.inbox, input)
	}
	wasIdle := !r.running
	r.poked = true
	r.running = true
	return wasIdle
}

func (r *runner) drain() {
	for r.collect() {
		effects := r.lane.Step(r.dispatcher.now(), r.inputs...)
		clear(r.inputs)
		r.carryOut(effects)
	}
}

// collect moves the waiting inputs into r.inputs, and reports whether there is another step to take.
func (r *runner) collect() bool {
	r.mailbox.Lock()
	defer r.mailbox.Unlock()
	r.running = r.poked
	if !r.poked {
		return false
	}
	r.poked = false
	r.inputs = r.inputs[:0]
	if changes := r.changes.Load(); changes != r.seenChanges {
		r.seenChanges = changes
		r.inputs = append(r.inputs, lane.Changed{})
	}
	if head := r.account.log.Head(); head != r.seenHead && !r.holdsBack(head) {
		r.seenHead = head
		r.inputs = append(r.inputs, lane.Appended{Head: head})
	}
	r.inputs = append(r.inputs, r.inbox...)
	clear(r.inbox)
	r.inbox = r.inbox[:0]
	return true
}

func (r *runner) carryOut(effects *lane.Effects) {
	to := r.target.Load()
	for _, request := range effects.Send {
		go r.attempt(request, r.seenChanges)
	}
	if effects.Commit != nil {
		r.commit(effects.Commit)
	}
	if effects.Read != nil {
		r.read(*effects.Read)
	}
	r.dispatcher.count(r.account.id, to.holder, effects.Judged)
	r.listen(effects.Listening, to)
	r.setTimer(effects.WakeAt)
	if effects.Idle || effects.Gone {
		r.retire(effects.Gone)
	}
	if s := r.stopping.Load(); s != nil && effects.Released {
		s.released()
		if effects.Finished {
			s.finished()
		}
	}
}

func (r *runner) commit(progress *models.Progress) {
	d := r.dispatcher
	health := progress.Health
	if health != nil {
		r.failingSince.Store(int64(health.FailingSince))
	}
	if health != nil && health.Outage != r.inOutage {
		r.inOutage = health.Outage
		if r.inOutage {
			r.logger().Warn("outage: new events wait until a probe succeeds", "error", health.LastError)
		} else {
			r.logger().Info("outage over")
		}
	}
	d.Store.Record(progress, func(err error) {
		if _, refused := errors.AsType[models.RefusalError](err); !refused {
			d.trouble("store a lane's progress", err)
		}
		r.post(lane.Committed{Err: err})
	})
}

func (r *runner) listen(listening bool, to *target) {
	if !listening {
		r.interest.Store(nil)
		return
	}
	r.interest.Store(&to.filters)
	// Events that were appended during the step did not wake the lane, since its interest was not set yet.
	if r.account.log.Head() != r.seenHead && !r.holding {
		r.enqueue(nil)
	}
}

// setTimer has the lane woken at a steady time, or not at all for 0. A timer that is set to fire earlier is left alone, since a busy lane
// would otherwise reset it with every step.
func (r *runner) setTimer(at time.Duration) {
	if at == 0 && r.timerAt == 0 {
		return
	}
	now := r.dispatcher.steady()
	switch {
	case at == 0:
		r.timer.Stop()
	case r.timerAt > now && r.timerAt <= at:
		return
	case r.timer == nil:
		r.timer = time.AfterFunc(at-now, func() { r.finish(nil) })
	default:
		r.timer.Reset(at - now)
	}
	r.timerAt = at
}

// retire drops a lane that has sent all direct sends, or whose webhook is gone.
func (r *runner) retire(gone bool) {
	a := r.account
	// Under this lock, a new direct send has either been announced to this lane, or will start another.
	a.mu.Lock()
	defer a.mu.Unlock()
	changed := r.changes.Load() != r.seenChanges
	if a.runners[r.id] != r || changed && !gone {
		return
	}
	r.stop(false, &sync.WaitGroup{})
	if changed {
		r.dispatcher.start(a, r.id, nil)
	}
}
