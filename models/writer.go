package models

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	// maxCommitBytes ends a group; what is left goes into the next one.
	maxCommitBytes = 4 << 20
	// maxQueuedBytes is how far publishers may be ahead of the database.
	maxQueuedBytes = 48 << 20
	// rowBytes is what a row counts for beyond its payload.
	rowBytes = 256
	// troubleFor is how long a failed commit counts as the database's state.
	troubleFor = 2 * time.Second
)

// ErrBehind says that the database has not kept up. What was asked may still happen.
var ErrBehind = errors.New("the database is behind")

var errClosed = errors.New("the database is closed")

// job is one caller's share of a group commit.
type job struct {
	account int64
	size    int
	// lane and keys name rows that are read for the whole group at once.
	lane LaneID
	keys []string
	// apply may run more than once. A RefusalError from it is its caller's alone.
	apply func(*txn, *Log) error
	done  func(error)
	// expires, where set, is when the caller gives up.
	expires time.Time
}

// writer takes all jobs that are waiting into one transaction. It never waits for more.
type writer struct {
	store   *Store
	routes  routes
	stopped chan struct{}

	mu       sync.Mutex
	wake     *sync.Cond
	queue    []*job
	queued   int
	closing  bool
	failure  error
	failedAt time.Time
}

func startWriter(store *Store) *writer {
	w := &writer{store: store, routes: routes{}, stopped: make(chan struct{})}
	w.wake = sync.NewCond(&w.mu)
	go func() {
		defer close(w.stopped)
		for group := w.take(); group != nil; group = w.take() {
			w.commit(group)
			// Callers who can run now join the next group. On an idle node this takes no time.
			runtime.Gosched()
		}
	}()
	return w
}

func (w *writer) stop() {
	w.mu.Lock()
	w.closing = true
	w.mu.Unlock()
	w.wake.Signal()
	<-w.stopped
}

// submit queues a job. Only those whose caller can give up are ever turned
// away for the queue's length: the lanes' own are what shortens a backlog.
func (w *writer) submit(j *job) {
	var refused error
	w.mu.Lock()
	switch {
	case w.closing:
		refused = errClosed
	case !j.expires.IsZero() && w.queued > maxQueuedBytes:
		refused = ErrBehind
	default:
		w.queue, w.queued = append(w.queue, j), w.queued+j.size
	}
	w.mu.Unlock()
	if refused != nil {
		j.done(refused)
		return
	}
	w.wake.Signal()
}

// await submits a job and waits until it is on disk.
func (w *writer) await(ctx context.Context, j *job) error {
	outcome := make(chan error, 1)
	j.done = func(err error) { outcome <- err }
	j.expires = time.Now().Add(patience)
	w.submit(j)
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	select {
	case err := <-outcome:
		return err
	case <-timeout.C:
		return ErrBehind
	case <-ctx.Done():
		return ctx.Err()
	}
}

// take returns the next group, or nil once the writer is stopped and has none.
func (w *writer) take() []*job {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) == 0 && !w.closing {
		w.wake.Wait()
	}
	var group []*job
	for size, now := 0, time.Now(); len(w.queue) > 0 && size < maxCommitBytes; {
		j := w.queue[0]
		w.queue[0], w.queue, w.queued = nil, w.queue[1:], w.queued-j.size
		// The last is kept even if it has expired, since an empty group means the end.
		if j.expires.IsZero() || now.Before(j.expires) || len(w.queue) == 0 {
			group, size = append(group, j), size+j.size
		}
	}
	return group
}

func (w *writer) commit(group []*job) {
	accounts := make([]int64, len(group))
	for i, j := range group {
		accounts[i] = j.account
	}
	refusals := make([]error, len(group))
	err := w.store.transact(context.Background(), accounts, func(t *txn) error { return t.applyAll(group, refusals) })
	if len(group) > 1 && w.store.dialect.rejected(err) {
		for _, j := range group {
			w.commit([]*job{j})
		}
		return
	}
	if err != nil {
		w.mu.Lock()
		w.failure, w.failedAt = err, time.Now()
		w.mu.Unlock()
	}
	for i, j := range group {
		if err != nil {
			refusals[i] = err
		}
		j.done(refusals[i])
	}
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

func (t *txn) applyAll(group []*job, refusals []error) error {
	var lanes []LaneID
	keys := map[int64][]string{}
	for _, j := range group {
		if j.lane != 0 {
			lanes = append(lanes, j.lane)
		}
		if len(j.keys) > 0 {
			keys[j.account] = append(keys[j.account], j.keys...)
		}
	}
	if err := errors.Join(t.readLanes(lanes...), t.readUsedKeys(keys)); err != nil {
		return err
	}
	for i, j := range group {
		log, err := t.log(j.account)
		if err == nil {
			err = j.apply(t, log)
		}
		if _, refused := errors.AsType[RefusalError](err); err != nil && !refused {
			return err
		}
		refusals[i] = err
	}
	return nil
}
