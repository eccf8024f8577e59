// Package lane decides what is sent to one receiver, and when.
//
// A Lane is a state machine without I/O and without a clock. Its caller gives it
// inputs and the time, and carries out the effects that it returns. lane.go has the
// phases, pick.go chooses what goes next, and delivery.go follows a delivery from
// there until its result is stored. docs/architecture.md has the picture.
package lane

import (
	"errors"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/models"
)

const (
	// troubleRest is the pause after the database failed, and damageRest the pause after it returned damaged data.
	troubleRest = 500 * time.Millisecond
	damageRest  = time.Minute
	// maxSleep bounds the wait for a time of day, in case the clock is corrected meanwhile.
	maxSleep = 30 * time.Second
	// clockSlack is how far the clocks of two nodes may differ before one is taken to have been wrong.
	clockSlack = 10 * time.Second
)

// Config is what all lanes of a node share. NewID and Random are a lane's only sources of randomness.
type Config struct {
	// Schedule has the gaps between a delivery's attempts.
	Schedule []time.Duration
	// Timeout bounds one attempt.
	Timeout time.Duration
	NewID   func() models.ID
	// Random returns a number from 0 up to but not including its argument.
	Random func(int64) int64
}

// phase is what a lane is doing as a whole. Requests in flight end in any phase.
type phase int

const (
	// settling waits until the lane's writes are stored, so that the state that it reads next includes them.
	settling phase = iota
	// loading reads the lane's state.
	loading
	// running picks deliveries and sends them.
	running
	// resting waits after the database failed, and then settles.
	resting
	// leaving sends nothing more, and only stores the results of the requests that are still in flight.
	leaving
)

// Lane sends one webhook's deliveries, or one origin's direct sends. It is not for concurrent use.
type Lane struct {
	id     models.LaneID
	config *Config
	share  *budget.Share

	phase     phase
	restUntil time.Duration
	// loaded is the state as it was last read, and nil before that.
	loaded *loadedState
	// changed is set if something was stored for the lane since its state was asked for.
	changed bool
	reading *read

	queue   queue
	backlog backlog
	hands   hands
	journal journal

	health     health
	probes     probes
	turn       turn
	throughput throughput
	sizeLimit  sizeLimit
	limiter    limiter

	// now and effects belong to the step that is being taken.
	now     Time
	effects Effects
}

// loadedState is the part of the stored state that only others change.
type loadedState struct {
	settings
	epoch, repairs int64
	// damaged is set if the webhook's row could not be read.
	damaged bool
}

// read is a Read under way.
type read struct {
	Read
	// cursor is the cursor that a scan is for. records is how many deliveries the budget is charged for during the read.
	cursor  *cursor
	records int
	// void is set if the lane has started over since, and has no use for the answer.
	void bool
}

// New returns a lane that begins by reading its state.
func New(id models.LaneID, config *Config, share *budget.Share) *Lane {
	return &Lane{id: id, config: config, share: share, journal: journal{lane: id}, hands: hands{all: map[models.ID]*Request{}}}
}

// NewLoading returns a lane whose caller has read its state already, and passes that as the first Loaded.
func NewLoading(id models.LaneID, config *Config, share *budget.Share) *Lane {
	l := New(id, config, share)
	l.phase = loading
	l.reading = &read{}
	return l
}

// Step applies the inputs at the given time, and returns the effects that the caller must carry out.
func (l *Lane) Step(now Time, inputs ...Input) *Effects {
	l.now = now
	clear(l.effects.Send)
	l.effects = Effects{Send: l.effects.Send[:0], Judged: l.effects.Judged[:0]}
	for _, input := range inputs {
		l.takeIn(input)
	}
	l.advance()
	l.flush()
	l.backlog.endStep()
	l.share.Keep(l.recordBytes(), 0)
	l.reportEnd()
	return &l.effects
}

func (l *Lane) takeIn(input Input) {
	switch input := input.(type) {
	case Appended:
		l.backlog.head = max(l.backlog.head, input.Head)
	case Changed:
		l.changed = true
		// Every new direct send counts as a change, so starting over each time would be too costly. A lane of direct sends reads its state
		// instead, and starts over only if its epoch has changed.
		if !l.id.Direct() {
			l.startOver()
		}
	case Stopped:
		l.stop(input.HandOver)
	case Loaded:
		l.takeLoaded(input)
	case Committed:
		l.committed(input.Err)
	case Answered:
		l.answered(input.Request, &input.Answer, input.Linger)
	case Tick:
	}
}

// advance goes through the phases as far as it can.
func (l *Lane) advance() {
	if l.phase == running {
		l.checkClock()
	}
	if l.phase == resting && l.now.Steady >= l.restUntil {
		l.phase = settling
	}
	if l.phase == settling && !l.journal.hasBarrier() && l.reading == nil {
		l.phase = loading
		l.readState()
	}
	if l.phase == resting {
		l.wakeAt(l.restUntil)
	}
	if l.phase != running || l.loaded.paused || l.loaded.damaged {
		l.share.StopWaiting()
		return
	}
	l.send()
	l.pick()
	l.send()
	if l.changed && l.reading == nil {
		l.readState()
	}
}

// startOver drops everything that is not in flight. Once its writes are stored, the lane reads its state from the database and goes on from
// there.
func (l *Lane) startOver() {
	l.dropReady()
	l.queue = queue{}
	l.backlog.load(nil)
	if l.reading != nil {
		l.reading.void = true
	}
	l.journal.raiseBarrier()
	if l.phase == loading || l.phase == running {
		l.phase = settling
	}
}

// rest has the lane start over after a pause.
func (l *Lane) rest(pause time.Duration) {
	l.startOver()
	l.restUntil = l.now.Steady + pause
	if l.phase != leaving {
		l.phase = resting
	}
}

func (l *Lane) stop(handOver bool) {
	if l.phase == leaving {
		return
	}
	l.startOver()
	l.phase = leaving
	if handOver {
		l.handOver()
	}
}

func (l *Lane) ask(r *read) {
	l.reading = r
	l.effects.Read = &r.Read
}

func (l *Lane) readState() {
	l.changed = false
	l.ask(&read{})
}

func (l *Lane) takeLoaded(answer Loaded) {
	r := l.reading
	l.reading = nil
	defer l.hands.forgetSettled()
	switch {
	case r.void:
	case errors.Is(answer.Err, models.ErrDamaged) && l.loaded != nil:
		l.raise(api.AlertWebhookDamaged, answer.Err.Error())
		l.rest(damageRest)
	case answer.Err != nil:
		l.rest(troubleRest)
	case r.Queue != nil:
		l.queueLoaded(r.Queue, answer.Deliveries)
	case r.Scan != nil:
		r.cursor.add(l.now.Steady, r.Scan, answer.Scanned)
	case answer.State == nil && l.changed:
		// Retention had removed a lane of direct sends, and a new send has made it again.
		l.startOver()
	case answer.State == nil:
		l.stop(false)
		l.effects.Gone = true
	case l.phase == loading:
		l.load(answer.State)
	case answer.State.Epoch != l.loaded.epoch:
		l.startOver()
	default:
		l.queue.moreUntried = l.queue.moreUntried || answer.State.DueAt == models.Untried
	}
}

func (l *Lane) queueLoaded(asked *models.QueueQuery, deliveries []models.Delivery) {
	l.queue.add(l.now.Wall, asked, deliveries, l.hands.has)
	for i := range deliveries {
		// The attempt may be another node's, whose clock was wrong. This lets checkClock notice that too.
		l.health.LatestAt = max(l.health.LatestAt, deliveries[i].AttemptedAt)
	}
	if asked.Order == models.OldestFailed && len(deliveries) == 0 {
		l.foundNothingToProbeWith()
	}
}

// load begins to run from a stored state.
func (l *Lane) load(state *models.LaneState) {
	before := l.loaded
	l.loaded = &loadedState{settings: newSettings(state.Webhook), epoch: state.Epoch, repairs: state.Repairs, damaged: state.Damage != ""}
	l.phase = running
	l.queue.reset(state.DueAt)
	l.backlog.load(state.Cursors())

	if before == nil {
		// From here on, the lane knows its receiver's health better than the database does.
		l.health = loadHealth(state.Health)
		l.throughput.prompt = state.LastSuccessAt != 0 && state.FailingSince == 0
		before = &loadedState{settings: settings{webhook: state.Webhook, paused: true}, repairs: state.Repairs}
	}
	if before.perSecond != l.loaded.perSecond {
		l.limiter = newLimiter(l.loaded.perSecond)
	}
	if before.url() != l.loaded.url() {
		l.forgetURL()
	} else {
		l.health.adopt(state.Health, l.now.Wall)
	}
	if !l.loaded.damaged && (state.FailingSince != l.health.FailingSince || state.Outage != l.health.Outage) {
		// The stored health, which users see, differs from this lane's: a late write of the previous node has replaced it. Store it again.
		l.health.changed = true
		l.journal.now()
	}
	if before.paused {
		l.probes.restart(l.now.Steady + firstProbeGap)
	}
	if before.repairs != l.loaded.repairs && l.health.FailingSince != 0 {
		l.probeAfterRepair()
	}
	if l.loaded.damaged && !before.damaged {
		l.raise(api.AlertWebhookDamaged, state.Damage)
	}
}

// probeAfterRepair tries a failing receiver at once, after a sign that it may be fixed, such as a successful test. Any Retry-After ends
// too, so that one request goes alone and shows whether the receiver still asks for time.
func (l *Lane) probeAfterRepair() {
	l.probes.restart(l.now.Steady)
	l.probes.oldest = true
	l.probes.repaired = true
	if l.health.Holds.next(l.now.Wall) != 0 {
		l.health.Holds.end(l.now.Wall)
		l.health.changed = true
		l.journal.now()
	}
}

// forgetURL drops what was learnt of a URL that the webhook no longer has.
func (l *Lane) forgetURL() {
	l.health.Holds = nil
	l.sizeLimit = sizeLimit{}
	l.health.changed = true
	l.journal.now().Pause = false
}

// checkClock detects that stored deadlines were counted from a time in the future, which means that a clock was wrong, and resets them.
func (l *Lane) checkClock() {
	h := &l.health
	if h.LatestAt <= l.now.Wall.Add(clockSlack) {
		return
	}
	h.LatestAt = l.now.Wall
	h.FailingSince = min(h.FailingSince, l.now.Wall)
	h.CarefulUntil = min(h.CarefulUntil, l.now.Wall.Add(carefulFor))
	h.Holds = nil
	h.changed = true
	l.journal.now().AttemptedAfter = l.now.Wall.Add(clockSlack / 2)
	l.startOver()
}

func (l *Lane) raise(kind api.AlertKind, detail string) {
	w := l.journal.now()
	w.Alerts = append(w.Alerts, l.loaded.alert(l.id, kind, "", detail))
}

// wakeAt asks for another step at a steady time, or earlier.
func (l *Lane) wakeAt(at time.Duration) {
	if l.effects.WakeAt == 0 || at < l.effects.WakeAt {
		l.effects.WakeAt = at
	}
}

// wakeAtWall is wakeAt for a time of day.
func (l *Lane) wakeAtWall(at models.Millis) {
	wait := time.Duration(min(at-l.now.Wall, models.Millis(maxSleep.Milliseconds()))) * time.Millisecond
	l.wakeAt(l.now.Steady + wait)
}

// reportEnd tells the caller when it may let go of the lane.
func (l *Lane) reportEnd() {
	if !l.journal.isEmpty() {
		return
	}
	nothingLeft := len(l.hands.all) == 0 && l.reading == nil
	if l.phase == leaving {
		l.effects.Released = true
		l.effects.Finished = nothingLeft
	}
	queueEmpty := l.queue.length() == 0 && !l.queue.moreUntried && l.queue.retryAt == 0
	l.effects.Idle = l.id.Direct() && l.phase == running && nothingLeft && queueEmpty && l.health.Holds.next(l.now.Wall) == 0
}
