package lane

import (
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// idleStride is how far a cursor moves over unwanted events before that alone is worth a write.
	idleStride = 4096
	// refusedFor is how long the stored cursor may stay behind events that a condition or the grant has refused. Until it is stored past
	// them, they count as waiting.
	refusedFor = time.Second
)

// cursor is a stored cursor and what the lane has seen beyond it.
type cursor struct {
	models.Cursor
	// scanned is the position up to which the lane has read the log. open has the events up to there that the webhook wants and that no
	// delivery carries yet.
	scanned int64
	open    []Entry
	// erasures is the account's count of erasures from before the first event in open was read.
	erasures int64
	// openedAt is the steady time at which open last stopped being empty.
	openedAt time.Duration
	// storeAt is the steady time by which the cursor must be stored past the refused events that it has scanned, or 0 if there are none.
	storeAt time.Duration
	// justScanned is set during the step that received a scan's result. caughtUp is set with it if the scan reached the position that was
	// asked for.
	justScanned, caughtUp bool
}

func (c *cursor) isReplay() bool { return c.ID != models.ID{} }

// behind reports whether the cursor should look at more of the log. One that has just caught up first has its open events formed, although
// the log may have grown since. If it has none, no commit would bring the lane another step, so it must look again at once.
func (c *cursor) behind(head int64) bool {
	formsFirst := c.caughtUp && len(c.open) > 0
	return !formsFirst && c.scanned < min(head, c.Last)
}

// scan returns the request to read up to limit more events for the cursor.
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

// passed returns the position to which the cursor can move: just before its first open event, or else as far as it has scanned.
func (c *cursor) passed() int64 {
	if len(c.open) > 0 {
		return c.open[0].Seq - 1
	}
	return c.scanned
}

// backlog is a webhook's events that no delivery carries yet. The webhook's own cursor takes turns with that of its oldest replay. The
// other replays wait, and no events are read for them.
type backlog struct {
	own     *cursor
	replays []models.Cursor
	replay  *cursor
	// replayFirst is set when it is the replay's turn.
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

// moved records that a cursor has been stored at a new position, and gives the turn to the other cursor.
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

// endStep clears the flags that are valid only during the step that received a scan's result.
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
