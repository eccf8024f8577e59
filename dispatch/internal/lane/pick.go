package lane

import (
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// These are the bytes that the budget is charged for a lane's record of a delivery, and for each event in it.
const (
	deliveryBytes = 512
	entryBytes    = 32
)

// found is the result of looking for the next delivery in one source: the retries, the untried deliveries, or a cursor.
type found int

const (
	// nothing says that the source has none now.
	nothing found = iota
	// picked says that one more is ready.
	picked
	// waiting says that the source has one, or may have, once a read or a write is done.
	// No other source may go first, or the order would depend on the database's timing.
	waiting
)

// pick makes deliveries ready: for the requests that can start now, and some ahead for a quick receiver.
func (l *Lane) pick() {
	if until := l.health.Holds.next(l.now.Wall); until != 0 {
		l.wakeAtWall(until)
	}
	if !l.watchHolds() {
		return
	}
	wanted := l.freeRequests() + l.ahead()
	// Waiting until at most half of the wanted deliveries are ready lets each commit store more of them.
	if wanted == 0 || len(l.hands.ready) > wanted/2 {
		return
	}
	for room := l.charge(wanted - len(l.hands.ready)); room > 0; room-- {
		if l.pickOne(room) != picked || !l.watchHolds() {
			return
		}
	}
}

// watchHolds reports whether the holds allow anything to be picked. A hold stops a webhook's lane entirely. A lane of direct sends only
// leaves out the held URLs, and reads their sends again when they are free.
func (l *Lane) watchHolds() bool {
	blocked := l.health.Holds.blocked(l.now.Wall)
	if !l.id.Direct() {
		return len(blocked) == 0
	}
	l.queue.leaveOut(blocked)
	return true
}

// freeRequests returns how many requests could start now.
func (l *Lane) freeRequests() int {
	free := max(l.loaded.concurrency-l.hands.inFlight, 0)
	allowed, wait := l.limiter.allowed(l.now.Steady)
	if free > 0 && allowed == 0 {
		l.wakeAt(l.now.Steady + wait)
	}
	return min(free, allowed)
}

// ahead returns how many deliveries to have ready beyond the free requests. A ready batch is
// stored as doubtful, so after a crash it can no longer be halved automatically. A lane
// therefore keeps none ahead if its receiver has lately rejected a batch, or is in an outage.
func (l *Lane) ahead() int {
	if l.health.Outage || l.now.Wall < l.health.CarefulUntil {
		return 0
	}
	return l.throughput.ahead(l.now.Steady)
}

// charge asks the budget for room for more deliveries, and returns how many were granted. A lane with none ready always gets one.
func (l *Lane) charge(wanted int) int {
	granted := l.share.Keep(l.recordBytes(), wanted*l.bytesPerRecord()) / l.bytesPerRecord()
	if len(l.hands.ready) == 0 {
		return max(granted, 1)
	}
	return granted
}

func (l *Lane) bytesPerRecord() int { return deliveryBytes + entryBytes*l.loaded.batchSize }

// recordBytes returns the memory that the lane holds apart from its requests in flight, plus what a read under way will add.
func (l *Lane) recordBytes() int {
	if l.loaded == nil {
		return 0
	}
	records := len(l.hands.all) + l.queue.length()
	if l.reading != nil {
		records += l.reading.records
	}
	return records*l.bytesPerRecord() + l.backlog.openEvents()*entryBytes + l.journal.responseBytes()
}

// pickOne picks the next delivery. room is how many the lane has use for, which sizes its reads.
func (l *Lane) pickOne(room int) found {
	if l.loaded.ordered {
		return l.pickHead(room)
	}
	if result := l.pickOldestFailed(); result != nothing {
		return result
	}
	if l.health.Outage {
		return l.pickInOutage(room)
	}
	if !l.turn.isFresh(l.now.Steady) {
		if result := l.pickRetry(room); result != nothing {
			return result
		}
		return l.pickFresh(room, false)
	}
	result := l.pickFresh(1, false)
	if result == nothing {
		return l.pickRetry(room)
	}
	if result == picked {
		l.turn.take()
	}
	return result
}

// pickHead picks for an ordered lane, which sends only its oldest
// delivery. It forms a new one only when no stored one is left to pick.
func (l *Lane) pickHead(room int) found {
	q := &l.queue
	if len(q.untried) == 0 {
		if q.moreUntried {
			return l.readQueue(models.ByAge, room)
		}
		if l.reading != nil && l.reading.Queue != nil {
			return waiting
		}
		l.probes.oldest = false
		return l.form(room, false)
	}
	if dueAt := q.untried[0].DueAt; dueAt > l.now.Wall && !l.probes.oldest {
		l.wakeAtWall(dueAt)
		return nothing
	}
	result := l.pickStored(&q.untried, false)
	if result == picked {
		l.probes.oldest = false
	}
	return result
}

// pickInOutage finishes a round of probes first. Scheduled retries then take turns with the next round.
func (l *Lane) pickInOutage(room int) found {
	p := &l.probes
	if p.events > 0 {
		result := l.pickFresh(min(room, p.events), true)
		if result == picked {
			p.events--
		}
		if result != nothing {
			return result
		}
	}
	roundDue := p.held == 0 && l.now.Steady >= p.nextAt
	if !roundDue || !l.turn.isFresh(l.now.Steady) {
		if result := l.pickRetry(room); result != nothing {
			return result
		}
	}
	if roundDue {
		l.turn = turn{}
		p.begin(l.now.Steady, l.health.Probed)
		return l.pickOldestFailed()
	}
	if p.held == 0 {
		l.wakeAt(p.nextAt)
	}
	return nothing
}

// pickOldestFailed picks the delivery that a round of probes, or a repair, begins with.
func (l *Lane) pickOldestFailed() found {
	switch {
	case len(l.queue.oldest) > 0:
		return l.pickStored(&l.queue.oldest, true)
	case l.reading != nil && l.reading.Queue != nil && l.reading.Queue.Order == models.OldestFailed:
		return waiting
	case l.probes.oldest:
		return l.readQueue(models.OldestFailed, 1)
	default:
		return nothing
	}
}

// foundNothingToProbeWith handles a read that found no failed delivery to probe with. After a repair during an outage, it revives the
// deliveries whose schedule the outage has used up, so that there is something to send.
func (l *Lane) foundNothingToProbeWith() {
	if l.probes.repaired && l.health.Outage {
		l.revive(&models.Revival{After: l.health.Cleared, UpTo: l.health.Failures})
	}
	l.probes.repaired = false
}

func (l *Lane) pickRetry(room int) found {
	q := &l.queue
	switch {
	case len(q.retries) > 0:
		return l.pickStored(&q.retries, false)
	case q.hasDueRetry(l.now.Wall):
		return l.readQueue(models.RetriesByTime, room)
	case l.reading != nil && l.reading.Queue != nil && l.reading.Queue.Order == models.RetriesByTime:
		return waiting
	case q.retryAt != 0:
		l.wakeAtWall(q.retryAt)
	}
	return nothing
}

// pickFresh picks what was never tried: first the deliveries that are stored, and then new ones.
func (l *Lane) pickFresh(room int, probe bool) found {
	q := &l.queue
	switch {
	case len(q.untried) > 0:
		return l.pickStored(&q.untried, probe)
	case q.moreUntried:
		return l.readQueue(models.UntriedFirst, room)
	case l.reading != nil && l.reading.Queue != nil && l.reading.Queue.Order == models.UntriedFirst:
		return waiting
	default:
		return l.form(room, probe)
	}
}

// readQueue starts a read of pending deliveries. The database also has those in the lane's hands as pending, so the limit allows for them.
func (l *Lane) readQueue(order models.QueueOrder, wanted int) found {
	if l.reading != nil {
		return waiting
	}
	if l.changed && !l.queue.checked {
		// Between two reads of its queue, a lane of direct sends reads its state if that
		// has changed. Otherwise a long queue would keep it from noticing a new epoch.
		l.queue.checked = true
		l.readState()
		return waiting
	}
	query := &models.QueueQuery{Lane: l.id, Order: order, Limit: wanted, After: l.queue.after, ExceptURLs: l.queue.leftOut}
	switch order {
	case models.OldestFailed:
		l.probes.oldest = false
	case models.UntriedFirst, models.RetriesByTime:
		query.Limit += len(l.hands.all)
	case models.ByAge:
	}
	l.queue.asking(order)
	l.ask(&read{Read: Read{Queue: query}, records: wanted})
	return waiting
}

// form makes a new delivery from one of the cursors. A probe has one event.
func (l *Lane) form(room int, probe bool) found {
	if l.backlog.own == nil {
		return nothing
	}
	for _, c := range l.backlog.inTurn() {
		if c == nil {
			continue
		}
		if result := l.formFrom(c, room, probe); result != nothing {
			return result
		}
	}
	l.effects.Listening = true
	return nothing
}

func (l *Lane) formFrom(c *cursor, room int, probe bool) found {
	maxEvents := l.loaded.batchSize
	if probe {
		maxEvents = 1
	}
	behind := c.behind(l.backlog.head)
	events, bytes, full := c.nextBatch(maxEvents, l.sizeLimit.within(wire.MaxBatchBytes)-l.loaded.envelopeBytes)
	forming := l.journal.next != nil && l.journal.next.Formed != nil
	// The lane scans for more events before it forms a write's first batch,
	// so that the write can store as many batches as there is room for.
	if behind && (!full || len(c.open) < room*maxEvents && !c.justScanned && !forming) {
		return l.scan(c, room, room*maxEvents-len(c.open))
	}
	if events == 0 || !full && !l.mayGoPartial(c) {
		l.passUnwanted(c)
		return nothing
	}
	if !l.mayMove(c) {
		return waiting
	}
	id := l.config.NewID()
	if l.loaded.ordered && len(l.hands.all) > 0 && id.Compare(l.hands.newest) <= 0 {
		// The clock went back. Stored deliveries go out by their ids, so this one waits until it is the only one.
		return waiting
	}
	erasures := c.erasures
	d := models.NewDelivery(id, l.id, c.take(events), l.loaded.envelopeBytes+bytes)
	l.pickFormed(c, d, erasures, probe, room)
	return picked
}

func (l *Lane) scan(c *cursor, records, events int) found {
	if l.reading == nil {
		scan := c.scan(l.backlog.head, max(events, 1), l.loaded.format.Batches)
		l.ask(&read{Read: Read{Scan: scan}, cursor: c, records: records})
	}
	l.passUnwanted(c)
	return waiting
}

// passUnwanted stores a cursor that has only moved over events that the webhook does not get. It does so after idleStride events, at the
// end of a replay, or when storeAt has come.
func (l *Lane) passUnwanted(c *cursor) {
	switch passed := c.passed(); {
	case passed == c.Position:
	case passed-c.Position >= idleStride, passed == c.Last, c.storeAt != 0 && l.now.Steady >= c.storeAt:
		l.moveCursor(c)
	case c.storeAt != 0:
		l.wakeAt(c.storeAt)
	}
}

// mayGoPartial reports whether a batch goes out although it is not full: it can start now, and its window is over.
func (l *Lane) mayGoPartial(c *cursor) bool {
	if len(l.hands.ready) >= l.freeRequests() {
		return false
	}
	left := c.windowLeft(l.now, l.loaded.window)
	if left > 0 {
		l.wakeAt(l.now.Steady + min(left, maxSleep))
	}
	return left <= 0
}
