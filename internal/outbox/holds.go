package outbox

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	firstWait   = 100 * time.Millisecond
	longestWait = 5 * time.Second
	// longestRetryAfter caps a Retry-After, so that an account continues soon after its limit was raised.
	longestRetryAfter = time.Minute
	// unhealthyAfter is how often in a row the gateway may fail for an account before that counts as more than a blip.
	unhealthyAfter = 3
)

// setback is why rows were not published, though nothing is wrong with them.
type setback struct {
	// status is 0 if there was no answer.
	status     int
	message    string
	retryAfter time.Duration
}

// wait returns how long to pause after this many setbacks in a row.
func (s setback) wait(failures int) time.Duration {
	if s.retryAfter > 0 {
		return min(s.retryAfter, longestRetryAfter)
	}
	return min(firstWait<<min(failures-1, 10), longestWait)
}

// hold keeps one account's rows out of the common stream, the calls that all other accounts share. Its rows are tried in calls of their own
// instead.
type hold struct {
	latest   setback
	failures int
	// failingSince is when the first of those failures was.
	failingSince time.Time
	due          time.Time
	// busy is set while the account has its turn.
	busy bool
}

// holds are the accounts that have had a setback. They are kept in memory only, since a restart finds them again.
type holds struct {
	mu        sync.Mutex
	byAccount map[string]*hold
}

// put records a setback for an account. It reports whether the hold is new or has another status than before.
func (h *holds) put(now time.Time, account string, cause setback) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	held, known := h.byAccount[account]
	if !known {
		held = &hold{}
		h.byAccount[account] = held
	}
	news := !known || held.latest.status != cause.status
	if held.failures == 0 {
		held.failingSince = now
	}
	held.failures++
	held.latest = cause
	held.due = now.Add(cause.wait(held.failures))
	return news
}

func (h *holds) accounts() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.byAccount))
}

// due returns the accounts whose turn has come, the longest overdue first, and marks them busy. The caller must call endTurn for each.
func (h *holds) due(now time.Time) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var accounts []string
	for account, held := range h.byAccount {
		if !held.busy && !held.due.After(now) {
			held.busy = true
			accounts = append(accounts, account)
		}
	}
	slices.SortFunc(accounts, func(a, b string) int { return h.byAccount[a].due.Compare(h.byAccount[b].due) })
	return accounts
}

// turn is how an account's own try went.
type turn int

const (
	failed turn = iota
	// advanced means that the rows went out, and more may wait.
	advanced
	caughtUp
)

// endTurn ends an account's turn, and reports whether the account is back in the common stream. An account that was over its limit stays out
// until it has caught up, because its backlog would otherwise delay the other accounts' rows again.
func (h *holds) endTurn(account string, outcome turn) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byAccount[account]
	held.busy = false
	if outcome == failed {
		return false
	}
	if outcome == advanced && held.latest.status == http.StatusTooManyRequests {
		held.failures = 0
		return false
	}
	delete(h.byAccount, account)
	return true
}

// gatewayFault returns an error if the gateway keeps failing for some account, and has stored nothing since that began.
func (h *holds) gatewayFault(lastSuccess time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range h.byAccount {
		ofGateway := held.latest.status == 0 || held.latest.status >= http.StatusInternalServerError
		if ofGateway && held.failures >= unhealthyAfter && lastSuccess.Before(held.failingSince) {
			return fmt.Errorf("the gateway stores nothing: %s", held.latest.message)
		}
	}
	return nil
}
