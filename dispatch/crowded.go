package dispatch

import "time"

// nearlyFull is the number of new events at which holdsBack stops waiting, since a larger batch would save little.
const nearlyFull = 16

// holdsBack reports whether the lane should not yet hear that its log has grown to head. While the
// database is crowded, that lets a webhook's batch fill for the Store's CrowdedWindow.
func (r *runner) holdsBack(head int64) bool {
	to := r.target.Load()
	mayFill := to.webhook != nil && to.format.Batches && head-r.seenHead < int64(min(nearlyFull, to.webhook.MaxBatchSize))
	now := r.dispatcher.steady()
	switch {
	case !mayFill:
	case r.heldUntil > now:
		return true
	case r.heldUntil == 0:
		if window := r.dispatcher.CrowdedWindow(); window > 0 {
			r.heldUntil = now + window
			time.AfterFunc(window, func() { r.finish(nil) })
			return true
		}
	}
	r.heldUntil = 0
	return false
}
