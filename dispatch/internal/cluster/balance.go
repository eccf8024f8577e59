package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const balanceEvery = 300 * time.Millisecond

// balancer keeps a node at its fair share of the shards for as long as one lease lasts.
type balancer struct {
	*Membership
	lanes Lanes
	node  models.ID
	// adopted are the shards whose lanes have all been started.
	adopted []int
}

// run returns errExpired once the node is no longer among the living or another server has taken over, and nil when ctx ends.
func (b *balancer) run(ctx context.Context) error {
	for {
		err := b.balance(ctx)
		if errors.Is(err, errExpired) {
			return err
		}
		b.trouble(ctx, "lease shards", err)
		if !wait.For(ctx, balanceEvery) {
			return nil
		}
	}
}

func (b *balancer) balance(ctx context.Context) error {
	if b.store.ServerChanged() {
		return errExpired
	}
	cluster, err := b.store.Cluster(ctx)
	if err != nil {
		return err
	}
	rank := slices.Index(cluster.Nodes, b.node)
	if rank < 0 {
		return errExpired
	}
	b.hasPeers.Store(len(cluster.Nodes) > 1)
	share := fairShare(rank, len(cluster.Nodes))

	leased := b.leasedIn(cluster)
	b.release(without(b.Owned(), leased), false)
	if len(leased) > share {
		surplus := leased[share:]
		b.release(surplus, true)
		return b.store.MoveShards(ctx, surplus, b.node, models.ID{})
	}
	leased, err = b.claim(ctx, cluster, share-len(leased))
	if err != nil {
		return err
	}

	fresh := without(leased, b.adopted)
	if len(fresh) == 0 {
		return nil
	}
	b.setOwned(fresh, true)
	if err := b.lanes.Adopt(ctx, fresh); err != nil {
		return err
	}
	b.adopted = leased
	b.log.Info("took over shards", "shards", len(leased), "nodes", len(cluster.Nodes))
	return nil
}

// fairShare returns how many shards the node of this rank should hold. The oldest nodes get the shards that do not divide evenly.
func fairShare(rank, nodes int) int {
	share := models.Shards / nodes
	if rank < models.Shards%nodes {
		share++
	}
	return share
}

// claim tries to take up to wanted shards that no living node holds. It returns all the shards that this node then has.
func (b *balancer) claim(ctx context.Context, cluster models.Cluster, wanted int) ([]int, error) {
	freeByHolder := map[models.ID][]int{}
	for shard, holder := range cluster.Holders {
		if wanted > 0 && !slices.Contains(cluster.Nodes, holder) {
			freeByHolder[holder] = append(freeByHolder[holder], shard)
			wanted--
		}
	}
	if len(freeByHolder) == 0 {
		return b.leasedIn(cluster), nil
	}
	for holder, shards := range freeByHolder {
		if err := b.store.MoveShards(ctx, shards, holder, b.node); err != nil {
			return nil, err
		}
	}
	// Another node may have been quicker.
	cluster, err := b.store.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	return b.leasedIn(cluster), nil
}

func (b *balancer) release(shards []int, handOver bool) {
	if len(shards) == 0 {
		return
	}
	b.setOwned(shards, false)
	b.lanes.Release(shards, handOver)
	b.adopted = without(b.adopted, shards)
}

func (b *balancer) leasedIn(cluster models.Cluster) []int {
	var shards []int
	for shard, holder := range cluster.Holders {
		if holder == b.node {
			shards = append(shards, shard)
		}
	}
	return shards
}

func without(shards, others []int) []int {
	return slices.DeleteFunc(slices.Clone(shards), func(shard int) bool { return slices.Contains(others, shard) })
}
