package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// needs names what a job looks at beside its account's log. That is read for a
// whole group at once, so that a commit's round trips do not grow with its jobs.
type needs struct {
	lane LaneID
	// keys are idempotency keys.
	keys []string
	// deliveries are the deliveries of that lane that the job reads. With queue set, it may look at any of the lane's pending ones.
	deliveries []ID
	queue      bool
	// route is set by a job that counts the webhooks that an event goes to.
	route bool
}

// group is the jobs of one commit.
type group struct {
	jobs []*job
	// accounts are those of the jobs, sorted.
	accounts []int64
	// answers has each job's RefusalError, or nil. They are valid only if the transaction commits.
	answers []error
}

func newGroup(jobs []*job) *group {
	g := &group{jobs: jobs, answers: make([]error, len(jobs))}
	for _, j := range jobs {
		g.accounts = append(g.accounts, j.account)
	}
	slices.Sort(g.accounts)
	g.accounts = slices.Compact(g.accounts)
	return g
}

// accountsWithCallers counts the accounts for which a call waits. An account's jobs are neighbours in a group.
func (g *group) accountsWithCallers() (count int) {
	var last int64
	for _, j := range g.jobs {
		if j.hasCaller() && j.account != last {
			last = j.account
			count++
		}
	}
	return count
}

// commit stores some jobs in one transaction, and answers them.
func (w *writer) commit(jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	g := newGroup(jobs)
	began := time.Now()
	err := w.write(g)
	if len(jobs) > 1 && (w.store.dialect.rejected(err) || errors.Is(err, ErrDamaged)) {
		// One job is at fault. Halving finds it in few commits, and lets the others through.
		w.commit(jobs[:len(jobs)/2])
		w.commit(jobs[len(jobs)/2:])
		return
	}
	if err != nil {
		err = asRefusal(err)
		w.noteFailure(err)
	}
	took := time.Since(began)
	w.crowding.note(time.Now(), g.accountsWithCallers(), took)
	wait := w.gather(g, took)
	for i, j := range jobs {
		if err != nil {
			g.answers[i] = err
		}
		j.done(g.answers[i])
	}
	wait()
}

// write commits a group. If the node remembers all of the group's accounts, it builds the commit without reading, and assumes that every
// idempotency key is new. If the memory or that assumption is wrong, the database stops the transaction before its COMMIT, and write builds
// it again after a read.
func (w *writer) write(g *group) error {
	if remembered := w.memory.recall(g.accounts); remembered != nil {
		t, err := w.writeAfter(g, func(t *txn) error { return t.assume(remembered, g) })
		if t == nil || !wasMistaken(t.tx.Err()) {
			return err
		}
	}
	_, err := w.writeAfter(g, func(t *txn) error { return t.lock(g.accounts, append(t.keyQueries(g), t.rowQueries(g)...)...) })
	return err
}

// writeAfter runs a group's transaction. start must lock the accounts and bring in their logs.
func (w *writer) writeAfter(g *group, start func(*txn) error) (*txn, error) {
	var found map[int64]int64
	t, err := w.store.runTxn(context.Background(), w.store.commits, func(t *txn) error {
		if err := start(t); err != nil {
			return err
		}
		found = t.stamps()
		return g.apply(t)
	})
	if err != nil {
		return t, err
	}
	if w.store.dialect.shared {
		w.memory.remember(t, found)
	}
	t.committed()
	return t, nil
}

// apply runs the jobs on a transaction that has their logs.
func (g *group) apply(t *txn) error {
	// Most commits already have all that they need, and then this read sends no query.
	routes, keepRoutes := t.routeQueries(g)
	if err := t.tx.Read(append(routes, t.rowQueries(g)...)...); err != nil {
		return fmt.Errorf("read what a commit needs: %w", err)
	}
	keepRoutes()
	if err := t.unbundle(t.bundlesInTheWay(g)); err != nil {
		return err
	}
	for i, j := range g.jobs {
		log, err := t.log(j.account)
		if err == nil {
			err = j.apply(t, log)
		}
		if _, refused := errors.AsType[RefusalError](err); err != nil && !refused {
			return err
		}
		g.answers[i] = err
	}
	return nil
}

// rowQueries read the lanes and the deliveries that a group needs and the transaction does not have yet.
func (t *txn) rowQueries(g *group) []sqlbatch.Query {
	queries := []sqlbatch.Query{t.laneQuery(g.lanes())}
	for _, j := range g.jobs {
		if len(j.deliveries) > 0 {
			queries = append(queries, t.deliveryQuery(j.account, j.deliveries))
		}
	}
	return queries
}

// bundlesInTheWay returns the bundles of the lanes whose stored deliveries a job looks at.
func (t *txn) bundlesInTheWay(g *group) map[LaneID][]byte {
	bundles := map[LaneID][]byte{}
	for _, j := range g.jobs {
		lane := t.lanes[j.lane]
		if lane != nil && lane.bundle != nil && (len(j.deliveries) > 0 || j.queue) {
			bundles[lane.ID] = lane.bundle.bytes()
		}
	}
	return bundles
}

func (g *group) lanes() (lanes []LaneID) {
	for _, j := range g.jobs {
		if j.lane != 0 {
			lanes = append(lanes, j.lane)
		}
	}
	return lanes
}
