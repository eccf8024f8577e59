package models

import "time"

// A few publishers that each call again as soon as they are answered fall into two groups.
// They take turns, since each just misses the commit that starts when its own ends. Where a
// commit is mostly waiting for a distant database, that halves their rate. So after such a
// commit the writer gives its callers a moment to come back.
const (
	// A commit counts as mostly waiting if it takes distantCommit for at most smallCommitBytes.
	distantCommit    = 2 * time.Millisecond
	smallCommitBytes = 32 << 10
	gatherFor        = time.Millisecond
)

// gathering counts the callers that an account's next commit waits for. The writer's mu guards it.
type gathering struct {
	missing  int
	complete chan struct{}
}

// arrive counts a caller that has come back. It does nothing if g is nil.
func (g *gathering) arrive() {
	if g == nil {
		return
	}
	g.missing--
	if g.missing == 0 {
		close(g.complete)
	}
}

// gather prepares to wait for a group's callers to call again. Call it before they are answered, and call the function that it returns
// afterwards. That waits until all are back, or for gatherFor at most.
func (w *writer) gather(g *group, took time.Duration) (wait func()) {
	callers, size := 0, 0
	for _, j := range g.jobs {
		size += j.size
		if j.hasCaller() {
			callers++
		}
	}
	// After a lone caller, the wait would only hold up the delivery of its event.
	if callers < 2 || len(g.accounts) > 1 || took < distantCommit || size > smallCommitBytes {
		return func() {}
	}
	account := g.accounts[0]
	waiting := &gathering{missing: callers, complete: make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gatherings[account] = waiting
	return func() {
		select {
		case <-waiting.complete:
		case <-time.After(gatherFor):
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.gatherings, account)
	}
}
