package lane

import (
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// idleStride is how far a cursor moves over unwanted events before that alone is worth a write.
	idleStride = 4096
	// refusedFor is how long it may stay before events that a condition has refused.
	refusedFor = time.Second
)

// cursor is a stored cursor and what the lane has seen beyond it.
type cursor struct {
	models.Cursor
	// scanned is how far the lane has looked, and open has the wanted events up to there.
	scanned int64
	open    []Entry
	// erasures is the log's count from before the first of open was read.
	erasures int64
	// openedAt is the steady time at which open last stopped being empty.
	openedAt time.Duration
	// storeAt is the steady time by which the cursor is stored past refused events, and 0 if it has passed none.
	storeAt time.Duration
	// justScanned and caughtUp hold for the step that took in a scan: the second if it got as far as it was asked.
	justScanned, caughtUp bool
}

func (c *cursor) isReplay() bool { return c.ID != models.ID{} }

// behind reports whether the log has events at which the cursor has not looked.
func (c *cursor) behind(head int64) bool { return !c.caughtUp && c.scanned < min(head, c.Last) }

// scan returns the read for up to so many more events.
func (c *cursor) scan(head int64, limit int, batched bool) *Scan {
	rest := c.Cursor
	rest.Position = c.scanned
	return &Scan{Cursor: rest, UpTo: min(head, c.Last), Limit: limit, Batched: batched}
}

func (c *cursor) add(now time.Duration, asked *Scan, found Scanned) {
	if len(c.open) == 0 {
		c.open = found.Entries
		c.erasures = found.Erasures
		c.openedAt = now
	} else {
		c.open = append(c.open, found.Entries...)
	}
	if found.Refused && c.storeAt == 0 {
		c.storeAt = now + refusedFor
	}
	c.scanned = found.UpTo
	c.justScanned = true
	c.caughtUp = found.UpTo >= asked.UpTo
}

// nextBatch returns how many of the open events fit into one batch, their size, and whether the batch is full.
func (c *cursor) nextBatch(maxEvents, maxBytes int) (events, bytes int, full bool) {
	for _, entry := range c.open {
		if events > 0 && bytes+entry.Size > maxBytes {
			return events, bytes, true
		}
		events++
		bytes += entry.Size
		if events == maxEvents {
			return events, bytes, true
		}
	}
	return events, bytes, false
}

// take removes the first events from open, and returns their positions.
func (c *cursor) take(events int) []int64 {
	seqs := make([]int64, events)
	for i := range seqs {
		seqs[i] = c.open[i].Seq
	}
	c.open = c.open[events:]
	if len(c.open) == 0 {
		c.open = nil
	}
	return seqs
}

// windowLeft returns how long the open batch may still wait to fill. It is counted
// from publishing, or from when the lane saw the event if that time is in the future.
func (c *cursor) windowLeft(now Time, window time.Duration) time.Duration {
	if c.isReplay() || window == 0 {
		return 0
	}
	age := time.Duration(now.Wall-c.open[0].CreatedAt) * time.Millisecond
	if age < 0 {
		age = now.Steady - c.openedAt
	}
	return window - age
}

// passed returns the position up to which no event is left for the cursor.
func (c *cursor) passed() int64 {
	if len(c.open) > 0 {
		return c.open[0].Seq - 1
	}
	return c.scanned
}

// backlog is a webhook's events that no delivery carries yet. Its own cursor takes
// turns with its oldest replay, and the other replays wait, holding nothing.
type backlog struct {
	own     *cursor
	replays []models.Cursor
	replay  *cursor
	// replayFirst says whose turn it is.
	replayFirst bool
	head        int64
}

func (b *backlog) load(cursors []models.Cursor) {
	*b = backlog{head: b.head, replayFirst: b.replayFirst}
	if len(cursors) > 0 {
		b.own = &cursor{Cursor: cursors[0], scanned: cursors[0].Position}
		b.replays = cursors[1:]
		b.nextReplay()
	}
}

func (b *backlog) nextReplay() {
	b.replay = nil
	if len(b.replays) > 0 {
		b.replay = &cursor{Cursor: b.replays[0], scanned: b.replays[0].Position}
		b.replays = b.replays[1:]
	}
}

// inTurn returns the cursors, with the one whose turn it is first. Either may be nil.
func (b *backlog) inTurn() [2]*cursor {
	if b.replayFirst {
		return [2]*cursor{b.replay, b.own}
	}
	return [2]*cursor{b.own, b.replay}
}

// moved takes in that a cursor has been stored at a new position.
func (b *backlog) moved(c *cursor, to int64) {
	c.Position = to
	if to == c.scanned {
		c.storeAt = 0
	}
	b.replayFirst = !c.isReplay()
	if c == b.replay && to == c.Last {
		b.nextReplay()
	}
}

// endStep forgets what held only for the step that took in a scan.
func (b *backlog) endStep() {
	for _, c := range b.inTurn() {
		if c != nil {
			c.justScanned = false
			c.caughtUp = false
		}
	}
}

func (b *backlog) openEvents() (count int) {
	for _, c := range b.inTurn() {
		if c != nil {
			count += len(c.open)
		}
	}
	return count
}
