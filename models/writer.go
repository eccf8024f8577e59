package models

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// maxCommitBytes ends a group; what is left goes into the next one.
	maxCommitBytes = 4 << 20
	// maxChattyJobs is how many jobs that need round trips of their own one commit takes.
	maxChattyJobs = 4
	// maxQueuedBytes is how far publishers may be ahead of the database.
	maxQueuedBytes = 48 << 20
	// rowBytes is what a row counts for beyond its payload.
	rowBytes = 256
	// troubleFor is how long Probe goes on reporting a failed commit.
	troubleFor = 2 * time.Second
)

// ErrBehind says that the database has not kept up. What was asked may still happen.
var ErrBehind = errors.New("the database is behind")

var errClosed = errors.New("the database is closed")

// job is one caller's share of a group commit.
type job struct {
	account int64
	size    int
	needs
	// chatty is set on a job of the rare kinds that take round trips of their own.
	chatty bool
	// apply may run more than once. If it returns a RefusalError, the other jobs of its group still commit.
	apply func(*txn, *Log) error
	done  func(error)
	// expires, where set, is when the caller gives up.
	expires time.Time
}

// hasCaller reports whether a call waits for the job. Jobs without a caller store the progress of lanes.
func (j *job) hasCaller() bool { return !j.expires.IsZero() }

// writer takes the jobs that are waiting into one transaction.
// It may have several under way, but an account is in only one of them at a time. So an
// account's jobs commit in their order, and the node's commits do not wait for each other's locks.
type writer struct {
	store    *Store
	memory   memory
	routes   routes
	crowding crowding
	workers  sync.WaitGroup

	mu   sync.Mutex
	wake *sync.Cond
	// queues has an entry for each account that has jobs waiting or a commit under way.
	queues map[int64][]*job
	// ready are those of them with no commit under way, in the order of their turns.
	ready       []int64
	queuedBytes int
	// nextStart is the earliest time for the next commit. It is in the future only while the database is crowded.
	nextStart time.Time
	// gatherings has the accounts whose last commit waits for its callers to come back.
	gatherings map[int64]*gathering
	closing    bool
	failure    error
	failedAt   time.Time
}

func startWriter(store *Store) *writer {
	w := &writer{store: store, queues: map[int64][]*job{}, gatherings: map[int64]*gathering{}}
	w.wake = sync.NewCond(&w.mu)
	w.workers.Go(w.work)
	if store.dialect.shared {
		for range mysqlCommits - 1 {
			w.workers.Go(w.work)
		}
	}
	return w
}

func (w *writer) work() {
	for {
		accounts, jobs := w.take()
		if len(accounts) == 0 {
			return
		}
		w.commit(jobs)
		// Yielding lets the callers that were just answered submit their next jobs in time for the next group. On an idle node it takes no
		// time.
		runtime.Gosched()
		w.release(accounts)
	}
}

// stop returns once all jobs that were waiting are done.
func (w *writer) stop() {
	w.mu.Lock()
	w.closing = true
	w.mu.Unlock()
	w.wake.Broadcast()
	w.workers.Wait()
}

// submit queues jobs, all before the next commit takes any. If one is refused, submit calls its done with the error.
func (w *writer) submit(jobs ...*job) {
	refusals := map[*job]error{}
	w.mu.Lock()
	for _, j := range jobs {
		if err := w.enqueue(j); err != nil {
			refusals[j] = err
		}
	}
	w.mu.Unlock()
	for j, err := range refusals {
		j.done(err)
	}
}

// enqueue adds a job to its account's queue, while w.mu is held. A full queue refuses only the jobs of callers, since the lanes' jobs are
// what shortens a backlog.
func (w *writer) enqueue(j *job) error {
	switch {
	case w.closing:
		return errClosed
	case j.hasCaller() && w.queuedBytes > maxQueuedBytes:
		return ErrBehind
	}
	queue, known := w.queues[j.account]
	w.queues[j.account] = append(queue, j)
	w.queuedBytes += j.size
	if j.hasCaller() {
		w.gatherings[j.account].arrive()
	}
	if !known {
		w.ready = append(w.ready, j.account)
		w.wake.Signal()
	}
	return nil
}

// await submits a job and waits until it is on disk.
func (w *writer) await(ctx context.Context, j *job) error { return w.awaitAll(ctx, []*job{j})[0] }

// outcome is how the job at an index has ended.
type outcome struct {
	index int
	err   error
}

// awaitAll is await for several jobs, and returns the error of each. One that has not ended in time has ErrBehind.
func (w *writer) awaitAll(ctx context.Context, jobs []*job) []error {
	errs := make([]error, len(jobs))
	outcomes := make(chan outcome, len(jobs))
	expires := time.Now().Add(patience)
	for i, j := range jobs {
		errs[i] = ErrBehind
		j.done = func(err error) { outcomes <- outcome{i, err} }
		j.expires = expires
	}
	w.submit(jobs...)
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for range jobs {
		select {
		case ended := <-outcomes:
			errs[ended.index] = ended.err
		case <-timeout.C:
			return errs
		case <-ctx.Done():
			return slices.Repeat([]error{ctx.Err()}, len(jobs))
		}
	}
	return errs
}

// take returns the next group's jobs, and the accounts that its caller must release.
// It returns no accounts once the writer is stopped and has none ready.
func (w *writer) take() (accounts []int64, jobs []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waitForTurn()
	now := time.Now()
	w.nextStart = now.Add(w.crowding.gap(now))
	size := 0
	chatty := 0
	for len(w.ready) > 0 && size < maxCommitBytes {
		account := w.ready[0]
		w.ready = w.ready[1:]
		accounts = append(accounts, account)
		queue := w.queues[account]
		for len(queue) > 0 && size < maxCommitBytes {
			j := queue[0]
			if j.chatty {
				chatty++
			}
			if j.chatty && chatty > maxChattyJobs {
				break
			}
			queue[0] = nil
			queue = queue[1:]
			w.queuedBytes -= j.size
			if !j.hasCaller() || now.Before(j.expires) {
				jobs = append(jobs, j)
				size += j.size
			}
		}
		w.queues[account] = queue
	}
	if len(w.ready) > 0 {
		w.wake.Signal()
	}
	return accounts, jobs
}

// waitForTurn returns once an account is ready and the next commit may start, or the writer is stopped. w.mu is held.
func (w *writer) waitForTurn() {
	for !w.closing {
		early := time.Until(w.nextStart)
		switch {
		case len(w.ready) == 0:
			w.wake.Wait()
		case early > 0:
			w.mu.Unlock()
			time.Sleep(early)
			w.mu.Lock()
		default:
			return
		}
	}
}

// release lets the accounts' next jobs be taken. It wakes no other worker, since the calling worker goes on to take them itself.
func (w *writer) release(accounts []int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, account := range accounts {
		if len(w.queues[account]) == 0 {
			delete(w.queues, account)
		} else {
			w.ready = append(w.ready, account)
		}
	}
}

func (w *writer) noteFailure(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = err
	w.failedAt = time.Now()
}

// trouble returns why a commit failed just now, if one did.
func (w *writer) trouble() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.failedAt) < troubleFor {
		return w.failure
	}
	return nil
}
