package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const (
	leaseFor   = 10 * time.Second
	renewEvery = 2 * time.Second
	// leaseMargin is how long before its lease ends a node stops sending.
	leaseMargin = time.Second
)

// errExpired ends a lease. The node then joins again under a new id.
var errExpired = errors.New("this node's lease ran out")

// runLease joins the cluster, and takes part until ctx ends or the lease does. No lane outlives the lease under which it was started. It
// returns the node's id under this lease; former is its id under the previous one, if any.
func (m *Membership) runLease(ctx context.Context, lanes Lanes, former models.ID) (node models.ID) {
	joined := m.persist(ctx, "join the cluster", func() (err error) {
		node, err = m.join(ctx, lanes, former)
		return err
	})
	if !joined {
		return node
	}

	leased, endLease := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { endLease(m.keepRenewing(leased, node)) })
	shares := balancer{Membership: m, lanes: lanes, node: node}
	endLease(shares.run(leased))
	renewing.Wait()

	if errors.Is(context.Cause(leased), errExpired) {
		m.log.Warn("this node's lease has ended; joining again")
		m.leaseEnds.Store(nil)
		shares.release(m.Owned(), false)
		// A database that keeps forgetting this node must not be asked in a tight loop.
		wait.For(ctx, balanceEvery)
		return node
	}
	shares.release(m.Owned(), m.MaySend(time.Now()))
	m.leave(context.WithoutCancel(ctx), node)
	return node
}

func (m *Membership) join(ctx context.Context, lanes Lanes, former models.ID) (node models.ID, err error) {
	if m.store.ServerChanged() {
		m.log.Warn("another database server has taken over; reading everything anew")
		lanes.Forget()
		m.store.AcceptServer()
	}
	// A new database server may still have the former lease. Without Leave, its shards would stay taken until it expired.
	if former != (models.ID{}) {
		if err := m.store.Leave(ctx, former); err != nil {
			return node, err
		}
	}
	err = m.extendLease(func() error {
		node, err = m.store.Join(ctx, leaseFor)
		return err
	})
	return node, err
}

// keepRenewing returns errExpired once the database has let the lease run out, and nil when ctx ends.
func (m *Membership) keepRenewing(ctx context.Context, node models.ID) error {
	pause := renewEvery
	for wait.For(ctx, pause) {
		err := m.extendLease(func() error { return m.store.Renew(ctx, node, leaseFor) })
		switch {
		case errors.Is(err, models.ErrNotFound):
			return errExpired
		case err != nil:
			m.trouble(ctx, "renew the lease", err)
			pause = retryAfter
		default:
			pause = renewEvery
		}
	}
	return nil
}

// extendLease counts the lease from before the database is asked, so that it ends on this node before it ends in the database.
func (m *Membership) extendLease(ask func() error) error {
	ends := time.Now().Add(leaseFor - leaseMargin)
	if err := ask(); err != nil {
		return err
	}
	m.leaseEnds.Store(&ends)
	return nil
}

// leave frees the node's shards at once. If it fails, they are free when the lease ends.
func (m *Membership) leave(ctx context.Context, node models.ID) {
	ctx, cancel := context.WithTimeout(ctx, HandOverFor)
	defer cancel()
	if err := m.store.Leave(ctx, node); err != nil {
		m.log.Warn("could not give up the shards; other nodes take them when the lease ends", "error", err)
	}
}
