package lane

import (
	"slices"

	"github.com/waggle/waggle/models"
)

// queue is what a lane knows of its pending deliveries that it does not hold.
// The database has them all. The lane reads a few at a time, just before it needs them.
type queue struct {
	// untried are stored deliveries that were never sent, and retries are failed
	// ones that are due. An ordered lane keeps both kinds in untried, oldest first.
	untried, retries []models.Delivery
	// oldest is the delivery that was read to probe with, if one was.
	oldest []models.Delivery
	// moreUntried is set while the database may have more untried ones.
	moreUntried bool
	// retryAt is when the lane next looks for a due retry. It may be too early, but never too late. It is 0 if there is no retry.
	retryAt models.Millis
	// after is the last id that an ordered lane has read.
	after models.ID
	// leftOut are the URLs whose direct sends the reads pass over, since they are held.
	leftOut []uint32
	// checked is set once the lane has read its state to look for changes, and cleared by the next read of the queue.
	checked bool
}

// reset empties the queue. earliestDue is the earliest due time of the lane's pending deliveries, or 0 if it has none.
func (q *queue) reset(earliestDue models.Millis) {
	// Reading the untried ones also finds the first retry.
	*q = queue{moreUntried: earliestDue != 0}
	if earliestDue != 0 {
		q.retryAt = max(earliestDue, models.AtOnce)
	}
}

func (q *queue) noteRetry(dueAt models.Millis) {
	if dueAt != 0 && (q.retryAt == 0 || dueAt < q.retryAt) {
		q.retryAt = dueAt
	}
}

func (q *queue) hasDueRetry(now models.Millis) bool { return q.retryAt != 0 && q.retryAt <= now }

// asking is called when a read of the queue starts. It clears moreUntried or retryAt, whichever the read will find
// out. Clearing it now, and not when the answer comes, keeps a value that is set while the read is under way.
func (q *queue) asking(order models.QueueOrder) {
	q.checked = false
	switch order {
	case models.UntriedFirst, models.ByAge:
		q.moreUntried = false
	case models.RetriesByTime:
		q.retryAt = 0
	case models.OldestFailed:
	}
}

// add puts the rows that a read returned into the queue, except for the deliveries that are already in the lane's hands.
func (q *queue) add(now models.Millis, asked *models.QueueQuery, rows []models.Delivery, isHeld func(models.ID) bool) {
	cutShort := len(rows) == asked.Limit
	for _, d := range rows {
		switch {
		case isHeld(d.ID):
		case asked.Order == models.OldestFailed:
			q.oldest = append(q.oldest, d)
		case asked.Order == models.ByAge, d.DueAt == models.Untried:
			q.untried = append(q.untried, d)
		case asked.Order == models.RetriesByTime && d.DueAt <= now:
			q.retries = append(q.retries, d)
		default:
			q.noteRetry(d.DueAt)
			return
		}
	}
	if !cutShort {
		return
	}
	last := rows[len(rows)-1]
	switch {
	case asked.Order == models.OldestFailed:
	case asked.Order == models.ByAge:
		q.moreUntried = true
		q.after = last.ID
	case last.DueAt == models.Untried:
		q.moreUntried = true
	default:
		q.noteRetry(last.DueAt)
	}
}

// leaveOut drops the direct sends to the given URLs from the queue. If a URL that was left out before is no longer among them, the queue is
// read again.
func (q *queue) leaveOut(urls []uint32) {
	if slices.ContainsFunc(q.leftOut, func(url uint32) bool { return !slices.Contains(urls, url) }) {
		q.moreUntried = true
		q.noteRetry(models.AtOnce)
	}
	q.leftOut = urls
	if len(urls) > 0 {
		isLeftOut := func(d models.Delivery) bool { return slices.Contains(urls, d.URLKey) }
		q.untried = slices.DeleteFunc(q.untried, isLeftOut)
		q.retries = slices.DeleteFunc(q.retries, isLeftOut)
	}
}

func (q *queue) length() int { return len(q.untried) + len(q.retries) + len(q.oldest) }
