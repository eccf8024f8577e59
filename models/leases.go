package models

import (
	"context"
	"os"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Shards is the number of parts into which the lanes are divided. A node leases whole shards.
const Shards = 128

// Shard returns the shard whose node runs the lane.
func (id LaneID) Shard() int {
	// Fibonacci hashing spreads an account's neighbouring ids evenly.
	return int(uint64(id) * 0x9E3779B97F4A7C15 >> 57)
}

// databaseNow is the one clock that all nodes agree on. Only MySQL has nodes.
const databaseNow = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)"

// A shard is leased for as long as its node's row has not expired. A node that
// has expired never comes back under the same id. Each statement here commits
// by itself, so a frozen node holds no lock on these tables.
type lease struct {
	Shard  int `gorm:"column:slot;primaryKey;autoIncrement:false"`
	NodeID ID
}

// Join adds a node that is alive for ttl, and returns its id.
func (s *Store) Join(ctx context.Context, ttl time.Duration) (ID, error) {
	s.servers.guard()
	node := s.NewID()
	host, _ := os.Hostname() // The host's name is only displayed, so an error does not matter.
	return node, use(ctx, s.pulse, func(db *gorm.DB) error {
		leases := make([]lease, Shards)
		for shard := range leases {
			leases[shard].Shard = shard
		}
		if err := db.Clauses(clause.OnConflict{DoNothing: true}).Create(leases).Error; err != nil {
			return err
		}
		if err := db.Exec("DELETE FROM nodes WHERE alive_until < " + databaseNow).Error; err != nil {
			return err
		}
		return db.Exec("INSERT INTO nodes (id, host, key_checks, alive_until) VALUES (?, ?, ?, "+databaseNow+" + ?)",
			node, host, s.keyChecks(), ttl.Milliseconds()).Error
	})
}

// Renew keeps a node alive for ttl, or returns ErrNotFound if it has expired.
func (s *Store) Renew(ctx context.Context, node ID, ttl time.Duration) error {
	return use(ctx, s.pulse, func(db *gorm.DB) error {
		return mustAffect(db.Exec("UPDATE nodes SET alive_until = "+databaseNow+" + ? WHERE id = ? AND alive_until > "+databaseNow, ttl.Milliseconds(), node))
	})
}

// Leave ends a node, which frees its shards.
func (s *Store) Leave(ctx context.Context, node ID) error {
	return use(ctx, s.pulse, func(db *gorm.DB) error { return db.Exec("DELETE FROM nodes WHERE id = ?", node).Error })
}

// Cluster is who is alive and who has which shard.
type Cluster struct {
	// Nodes are alive, oldest first.
	Nodes []ID
	// Holders has each shard's latest node, which may have expired.
	Holders [Shards]ID
}

// Cluster returns the living nodes and the shards' holders. It reads the shards first, so that a holder that has just joined is not taken
// for dead.
func (s *Store) Cluster(ctx context.Context) (c Cluster, err error) {
	err = use(ctx, s.pulse, func(db *gorm.DB) error {
		var leases []lease
		if err := db.Find(&leases).Error; err != nil {
			return err
		}
		for _, l := range leases {
			c.Holders[l.Shard] = l.NodeID
		}
		var nodes []struct{ ID ID }
		err := db.Table("nodes").Select("id").Where("alive_until > " + databaseNow).Order("id").Find(&nodes).Error
		for _, node := range nodes {
			c.Nodes = append(c.Nodes, node.ID)
		}
		return err
	})
	return c, err
}

// MoveShards gives shards from one node to another, and skips those that the first no longer has. The zero id means no node.
func (s *Store) MoveShards(ctx context.Context, shards []int, from, to ID) error {
	return use(ctx, s.pulse, func(db *gorm.DB) error {
		return db.Exec("UPDATE leases SET node_id = ? WHERE node_id = ? AND slot IN ?", to, from, shards).Error
	})
}
