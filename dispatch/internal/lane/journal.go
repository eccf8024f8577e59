package lane

import (
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// lingerFor is how long a success may wait to be stored together with the lane's next write. After a crash, such deliveries are sent
	// again.
	lingerFor = 50 * time.Millisecond
	// maxUnstoredBytes is how much of receivers' answers may wait for the database before the lane sends no more.
	maxUnstoredBytes = 256 << 10
)

// write is progress on its way to the database.
type write struct {
	models.Progress
	// cursor is the one that Formed moves.
	cursor *cursor
	// settled are the deliveries that leave the lane's hands with this write.
	settled []models.ID
	// responseBytes is the size of the answers in Results.
	responseBytes int
	// dueAt is the steady time until which the write may wait.
	dueAt time.Duration
	// barrier is set if the lane must not read its state before this write is done.
	barrier bool
}

// journal keeps a lane's writes in order. One is under way at a time, and the next takes all that piles up meanwhile.
type journal struct {
	lane models.LaneID
	next *write
	// current is the write that the store is working on. If failed is set, it has failed and waits to be tried again.
	current *write
	failed  bool
	// lastResults is how many results the latest write had.
	lastResults int
}

// soon returns the next write. A new one may wait for lingerFor, so that more can be added to it.
func (j *journal) soon(now time.Duration) *write {
	if j.next == nil {
		j.next = &write{Progress: models.Progress{Lane: j.lane}, dueAt: now + lingerFor}
	}
	return j.next
}

// now returns the next write, which starts as soon as it can.
func (j *journal) now() *write {
	w := j.soon(0)
	w.dueAt = 0
	return w
}

// raiseBarrier marks the current and the next write as ones that must finish before the lane reads its state again.
func (j *journal) raiseBarrier() {
	if j.next != nil {
		j.now().barrier = true
	}
	if j.current != nil {
		j.current.barrier = true
	}
}

func (j *journal) hasBarrier() bool {
	return j.next != nil && j.next.barrier || j.current != nil && j.current.barrier
}

func (j *journal) isEmpty() bool { return j.next == nil && j.current == nil }

func (j *journal) responseBytes() (bytes int) {
	for _, w := range []*write{j.next, j.current} {
		if w != nil {
			bytes += w.responseBytes
		}
	}
	return bytes
}

// willPause reports whether a pause is on its way to the database.
func (j *journal) willPause() bool {
	return j.next != nil && j.next.Pause || j.current != nil && j.current.Pause
}

// fail keeps the current write to be tried again. It may have been stored all the same, so the parts that must not happen twice, the formed
// deliveries and the claims, are dropped. The lane learns what became of them when it reads its state.
func (j *journal) fail() {
	again := *j.current
	again.Formed = nil
	again.Claims = nil
	again.cursor = nil
	j.current = &again
	j.failed = true
}
