package lane

import (
	"time"

	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// Time is the present on both of a node's clocks.
type Time struct {
	// Wall is the time of day, for what is stored. It may jump.
	Wall models.Millis
	// Steady is the monotonic time since an arbitrary start, for waits that are not stored. It never jumps.
	Steady time.Duration
}

// Input is something that has happened to a lane.
type Input interface{ input() }

// Tick says that the time of a WakeAt has come, or that the budget has room.
type Tick struct{}

// Appended says up to which position the account's log is committed.
type Appended struct{ Head int64 }

// Changed says that someone else has changed what is stored for the lane.
type Changed struct{}

// Stopped says that the lane is no longer this node's. It sends nothing more, and stores the results that still come.
type Stopped struct {
	// HandOver makes the lane store which requests are in flight, so that the next node does not repeat them.
	HandOver bool
}

// Loaded is the answer to a Read.
type Loaded struct {
	Err error
	// State answers a read of the state. It is nil if the webhook is gone.
	State *models.LaneState
	// Deliveries answers a read of the queue.
	Deliveries []models.Delivery
	// Scanned answers a scan.
	Scanned Scanned
}

// Committed is the answer to a Commit. Its error is one of those of models.Store.Record.
type Committed struct{ Err error }

// Answered is the end of a Send.
type Answered struct {
	Request *Request
	Answer  Answer
	// Linger is how much longer than usual a success may wait to be stored with the lane's next write.
	Linger time.Duration
}

func (Tick) input()      {}
func (Appended) input()  {}
func (Changed) input()   {}
func (Stopped) input()   {}
func (Loaded) input()    {}
func (Committed) input() {}
func (Answered) input()  {}

// Effects is what a step asks its caller to do. It is valid only until the next step, which reuses it.
type Effects struct {
	// Read is answered with Loaded, and Commit with Committed. A lane has at most one of each under way.
	Read   *Read
	Commit *models.Progress
	// Send lists the requests to make. The caller answers each with Answered.
	Send []*Request
	// WakeAt, unless it is 0, asks for a Tick at that steady time at the latest. Each step asks anew.
	WakeAt time.Duration
	// Listening is set while the lane wants to hear of new events.
	Listening bool
	// Judged has an entry for each attempt that this step took in, for the metrics.
	Judged []Judged

	// Idle is set on a lane of direct sends that has nothing left, and may be dropped.
	Idle bool
	// Gone is set once the lane's webhook no longer exists. The lane has then stopped by itself.
	Gone bool
	// Released is set once a stopped lane has no writes left, so that another node may take it. Finished is set once it has no requests or
	// reads left either.
	Released, Finished bool
}

// Judged is how an attempt was counted.
type Judged struct {
	Outcome metrics.Outcome
	Took    time.Duration
	GivenUp bool
	// Events is how many the request carried. A direct send counts as one.
	Events int
}

// Read asks for a part of the queue, or for a scan of the log. With neither field set, it asks for the lane's state.
type Read struct {
	Queue *models.QueueQuery
	Scan  *Scan
}

// Scan asks for the next events that a cursor wants.
type Scan struct {
	Cursor models.Cursor
	UpTo   int64
	Limit  int
	// Batched is set if the events' sizes are wanted as parts of a batch.
	Batched bool
}

// Scanned is all wanted events up to a position, which may fall short of the one that was asked for.
type Scanned struct {
	UpTo    int64
	Entries []Entry
	// Refused is set if the scan skipped events whose names match, because a condition or the grant refused them. They count as waiting
	// until the cursor is stored beyond them.
	Refused bool
	// Erasures is the account's count of erasures from before the events were read.
	Erasures int64
}

// Entry is an event without its contents, which only a request holds.
type Entry struct {
	Seq       int64
	CreatedAt models.Millis
	// Size is what the event adds to a body.
	Size int
}

// Answer is what came of a request.
type Answer struct {
	// Attempt is the attempt as it will be stored, except that its Number is not set yet.
	Attempt models.Attempt
	Took    time.Duration
	// RetryAfter is how long a 429 or 503 asked to wait, and 0 if it did not say.
	RetryAfter time.Duration
	// Unsent is set if no byte can have left, and Resent if the request went out twice.
	Unsent, Resent bool
	// Erasures is the account's count of erasures from before the delivery's contents were read.
	Erasures int64
	// Origin is the origin of the URL, if the attempt failed. An alert about a direct send needs it, since that has no webhook.
	Origin string
	// Held says why no attempt was made, if none was.
	Held Held
}

// Held is a reason to make no attempt.
type Held int

// The reasons to make no attempt.
const (
	NotHeld Held = iota
	// Overtaken says that something was changed or erased since the lane decided to send.
	Overtaken
	// InTrouble says that the database failed, or that the node is unsure of its lease.
	InTrouble
	// AllErased says that nothing is left to send.
	AllErased
)
