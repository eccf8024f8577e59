package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waggle/waggle/models"
)

const (
	leaseFor   = 10 * time.Second
	renewEvery = 2 * time.Second
	// leaseMargin is how long before its lease ends a node stops sending.
	leaseMargin  = time.Second
	balanceEvery = 300 * time.Millisecond
	// handOverFor bounds the wait for stopped lanes' writes. Past it, some requests may be repeated.
	handOverFor = 3 * time.Second
)

// member is a node's part in sharing the slots. There is no leader: each node
// works out its fair share, gives up what it has beyond that, and takes what is free.
type member struct {
	*Dispatcher
	node      models.ID
	renewedAt time.Time
	// running are the slots whose lanes have been started.
	running []int
}

func (m *member) run(ctx context.Context) {
	m.persist(ctx, "lease slots", m.pass)
	m.every(ctx, balanceEvery, "lease slots", m.pass)

	m.release(m.ownedSlots(), m.leased.holds(time.Now()))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverFor)
	defer cancel()
	m.trouble("give up slots", m.Store.Leave(ctx, m.node))
}

func (m *member) pass(ctx context.Context) error {
	if err := m.renew(ctx); err != nil {
		return err
	}
	cluster, err := m.Store.Cluster(ctx)
	if err != nil {
		return err
	}
	rank := slices.Index(cluster.Nodes, m.node)
	if rank < 0 {
		return m.expire()
	}
	m.alone.Store(len(cluster.Nodes) == 1)
	share := models.Shards / len(cluster.Nodes)
	if rank < models.Shards%len(cluster.Nodes) {
		share++
	}

	mine := m.slotsIn(cluster)
	m.drop(without(m.ownedSlots(), mine), false)
	if len(mine) > share {
		m.drop(mine[share:], true)
		return m.Store.MoveShards(ctx, mine[share:], m.node, models.ID{})
	}
	if mine, err = m.claim(ctx, cluster, mine, share); err != nil {
		return err
	}
	fresh := without(mine, m.running)
	if len(fresh) == 0 {
		return nil
	}
	if err := m.adopt(ctx, fresh, m.renew); err != nil {
		return err
	}
	m.running = mine
	m.Log.Info("took over slots", "slots", len(mine), "nodes", len(cluster.Nodes))
	return nil
}

// errExpired ends a pass. The next one joins again.
var errExpired = errors.New("this node's lease ran out")

// renew times the lease from before the database is asked, so it ends here first.
func (m *member) renew(ctx context.Context) (err error) {
	asked, node := time.Now(), m.node
	switch {
	case node == models.ID{}:
		node, err = m.Store.Join(ctx, leaseFor)
	case asked.Sub(m.renewedAt) < renewEvery:
		return nil
	default:
		err = m.Store.Renew(ctx, node, leaseFor)
	}
	if errors.Is(err, models.ErrNotFound) {
		return m.expire()
	}
	if err == nil {
		m.node, m.renewedAt = node, asked
		m.leased.extend(asked.Add(leaseFor - leaseMargin))
	}
	return err
}

func (m *member) expire() error {
	m.Log.Warn("this node's lease ran out; joining again")
	m.drop(m.ownedSlots(), false)
	m.node = models.ID{}
	return errExpired
}

func (m *member) drop(slots []int, handOver bool) {
	if len(slots) > 0 {
		m.release(slots, handOver)
		m.running = without(m.running, slots)
	}
}

// claim takes free slots up to the node's share, and returns those it then has.
func (m *member) claim(ctx context.Context, cluster models.Cluster, mine []int, share int) ([]int, error) {
	free := map[models.ID][]int{}
	for slot, missing := 0, share-len(mine); slot < models.Shards && missing > 0; slot++ {
		if holder := cluster.Holders[slot]; !slices.Contains(cluster.Nodes, holder) {
			free[holder] = append(free[holder], slot)
			missing--
		}
	}
	if len(free) == 0 {
		return mine, nil
	}
	for holder, slots := range free {
		if err := m.Store.MoveShards(ctx, slots, holder, m.node); err != nil {
			return nil, err
		}
	}
	cluster, err := m.Store.Cluster(ctx)
	return m.slotsIn(cluster), err
}

func (m *member) slotsIn(cluster models.Cluster) (slots []int) {
	for slot, holder := range cluster.Holders {
		if holder == m.node {
			slots = append(slots, slot)
		}
	}
	return slots
}

func without(slots, others []int) []int {
	return slices.DeleteFunc(slices.Clone(slots), func(slot int) bool { return slices.Contains(others, slot) })
}
